"""Checkpoints, against files that real MindSpore wrote."""

import contextlib
import random

import numpy as np
import pytest
import torch

import mstorch.runtime as mst
from mstorch.runtime._checkpoint import wire

from .support import FIXTURES

FILES = FIXTURES / "checkpoints"


def network():
    return mst.nn.SequentialCell([mst.nn.Conv1d(1, 2, 3), mst.nn.BatchNorm1d(2), torch.nn.Linear(2, 1)])


def test_every_dtype_and_appended_value_loads():
    loaded = mst.load_checkpoint(FILES / "dtypes.ckpt")
    assert [loaded.pop(key).item() for key in ("epoch", "rate", "done")] == [3, 0.5, True]
    assert loaded.pop("note") == "模型 ok"
    assert len(loaded) == 13
    for name, value in loaded.items():
        assert (type(value), value.dtype, mst.name_of(value)) == (torch.nn.Parameter, getattr(mst, name), name)
        assert value.tolist() == torch.arange(6).reshape(2, 3).to(value.dtype).tolist()


def test_weights_and_statistics_reach_torchs_keys():
    net = network()
    assert mst.load_param_into_net(net, mst.load_checkpoint(FILES / "network.ckpt", crc_check=True)) == ([], [])
    assert net.state_dict()["0.weight"].tolist() == [[[0, 1, 2]], [[3, 4, 5]]]
    assert [net.state_dict()[f"1.{key}"][0] for key in ("running_mean", "running_var", "weight", "bias")] == [
        10,
        20,
        30,
        40,
    ]


def test_a_network_is_saved_byte_for_byte_as_mindspore_saves_it(tmp_path):
    net = network()
    mst.load_checkpoint(FILES / "network.ckpt", net)
    mst.save_checkpoint(net, tmp_path / "net", crc_check=True)
    assert (tmp_path / "net.ckpt").read_bytes() == (FILES / "network.ckpt").read_bytes()


@pytest.mark.parametrize("name", ["dtypes", "sliced"])
def test_loaded_values_are_saved_byte_for_byte(name, tmp_path, monkeypatch):
    monkeypatch.setattr(wire, "SLICE_BYTES", 1024)
    mst.save_checkpoint(mst.load_checkpoint(FILES / f"{name}.ckpt"), tmp_path / "again.ckpt")
    assert (tmp_path / "again.ckpt").read_bytes() == (FILES / f"{name}.ckpt").read_bytes()


def test_slices_are_joined():
    assert (FILES / "sliced.ckpt").read_bytes().count(b"large") > 1
    assert mst.load_checkpoint(FILES / "sliced.ckpt")["large"].tolist() == list(range(512))


def test_checkpoints_load_onto_the_default_device():
    with torch.device("meta"):
        assert all(value.is_meta for value in mst.load_checkpoint(FILES / "network.ckpt").values())


def test_a_missing_weight_is_not_taken_from_an_optimizer_slot(caplog):
    loaded = mst.load_checkpoint(FILES / "network.ckpt")
    loaded["moments.2.bias"] = loaded.pop("2.bias")
    assert mst.load_param_into_net(network(), loaded) == (["2.bias"], ["moments.2.bias"])
    assert "2.bias" in caplog.text


def test_a_wrong_shape_names_the_parameter_and_changes_nothing():
    net, loaded = network(), mst.load_checkpoint(FILES / "network.ckpt")
    loaded["2.bias"] = torch.zeros(7)
    before = net[0].weight.clone()
    with pytest.raises(RuntimeError, match=r"2\.bias has the shape \(1,\) in the network, but \(7,\)"):
        mst.load_param_into_net(net, loaded)
    assert torch.equal(net[0].weight, before)


def flipped(data, index):
    return data[:index] + bytes([data[index] ^ 0xFF]) + data[index + 1 :]


def terabyte(path):
    with path.open("wb") as file:
        wire.write(file, [("w", "Float32", [1 << 38], memoryview(b"1234"))], with_crc=False)


GOOD = (FILES / "network.ckpt").read_bytes()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(GOOD[:-30]), "is truncated"),
        (lambda path: path.write_bytes(flipped(GOOD, 40)), "checksum does not match"),
        (lambda path: path.write_bytes((FILES / "encrypted.ckpt").read_bytes()), "is encrypted"),
        (lambda path: torch.save({"w": torch.ones(1)}, path), "PyTorch"),
        (lambda path: path.write_text("<html>"), "is not a MindSpore checkpoint"),
        (terabyte, "has 4 bytes"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(make, cause, tmp_path):
    make(tmp_path / "bad.ckpt")
    with pytest.raises(mst.CheckpointError, match=rf"bad\.ckpt .*{cause}"):
        mst.load_checkpoint(tmp_path / "bad.ckpt", crc_check=True)


def test_damage_never_escapes_as_another_error(tmp_path):
    rng, data, refused = random.Random(0), (FILES / "dtypes.ckpt").read_bytes(), 0
    for _ in range(400):
        damaged = flipped(data, rng.randrange(len(data)))[: rng.choice([len(data), rng.randrange(len(data))])]
        (tmp_path / "bad.ckpt").write_bytes(damaged)
        refused += 1
        with contextlib.suppress(mst.CheckpointError):
            mst.load_checkpoint(tmp_path / "bad.ckpt")
            refused -= 1
    assert refused > 200


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path = tmp_path / "net.ckpt"
    path.write_bytes(GOOD)
    with pytest.raises(TypeError):
        mst.save_checkpoint({"w": np.ones(2), "bad": object()}, path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [GOOD]
