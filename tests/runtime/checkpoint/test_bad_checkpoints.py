"""Files that are damaged, foreign or dishonest."""

import json
import pickle
import tracemalloc

import pytest
import torch

import mstorch.runtime as mst
from mstorch.runtime._checkpoint.protobuf import field, opening

from ... import fuzz_checkpoints
from ...support import FIXTURES

FILES = FIXTURES / "checkpoints"
GOOD, SAFE = ((FILES / f"network.{format}").read_bytes() for format in ("ckpt", "safetensors"))
TERABYTE = 1 << 40


def flipped(data, index):
    return data[:index] + bytes([data[index] ^ 0xFF]) + data[index + 1 :]


def ckpt(dims, content=b"1234", type_name=b"Float32"):
    tensor = b"".join(field(1, dim) for dim in dims) + field(2, type_name) + field(3, content)
    return field(1, field(1, b"w") + field(2, tensor))


def safetensors(content=b"1234", **entries):
    header = {name: {"dtype": "F32", "shape": shape, "data_offsets": span} for name, (shape, span) in entries.items()}
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + content


BAD_FILES = {
    "empty": (b"", "is empty"),
    "cut": (GOOD[:-30], "is truncated"),
    "flipped": (flipped(GOOD, 40), "checksum does not match"),
    "encrypted": ((FILES / "encrypted.ckpt").read_bytes(), "is encrypted"),
    "pickle": (pickle.dumps({"w": 1}), "is a pickle"),
    "page": (b"<html>", "is not a MindSpore checkpoint"),
    "strategy": ((FILES / "ranks" / "strategy.ckpt").read_bytes(), "may be a strategy file"),
    "int4": (ckpt([4], type_name=b"Int4"), "'Int4', which is not supported"),
    "huge shape": (ckpt([TERABYTE]), "has 4 bytes"),
    "huge record": (opening(1, TERABYTE), "is truncated"),
    "many axes": (ckpt([1] * 33), "more than 32 axes"),
    "safetensors cut": (SAFE[:-3], "is truncated"),
    "safetensors cut in the header": (SAFE[:50], "is truncated"),
    "safetensors flipped": (flipped(SAFE, len(SAFE) - 1), "checksum does not match"),
    "safetensors huge header": (TERABYTE.to_bytes(8, "little") + b"{}", "claims a header"),
    "safetensors huge shape": (safetensors(w=([TERABYTE], [0, 4])), "has 4 bytes"),
    "safetensors huge span": (safetensors(w=([TERABYTE // 4], [0, TERABYTE])), "is truncated"),
    "safetensors huge and empty": (safetensors(b"", w=([0, 1 << 62, 1 << 62], [0, 0])), "over the limit"),
    "safetensors overlap": (safetensors(a=([1], [0, 4]), b=([1], [0, 4])), "overlap"),
    "safetensors negative": (safetensors(w=([-1, -1], [0, 4])), "malformed"),
}


@pytest.mark.parametrize(("data", "cause"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_named_with_its_cause_and_takes_no_memory(data, cause, tmp_path):
    (tmp_path / "bad.ckpt").write_bytes(data)
    tracemalloc.start()
    try:
        with pytest.raises(mst.CheckpointError, match=rf"bad\.ckpt .*{cause}"):
            mst.load_checkpoint(tmp_path / "bad.ckpt", crc_check=True)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def test_a_missing_file_and_a_pytorch_file(tmp_path):
    with pytest.raises(mst.CheckpointError, match=r"a\.ckpt does not exist"):
        mst.load_checkpoint(tmp_path / "a.ckpt")
    torch.save({"w": torch.ones(1)}, tmp_path / "a.ckpt")
    with pytest.raises(mst.CheckpointError, match=r"a\.ckpt .*PyTorch"):
        mst.load_checkpoint(tmp_path / "a.ckpt")


def test_a_sparse_file_of_a_terabyte_is_over_the_limit(tmp_path):
    with (tmp_path / "a.safetensors").open("wb") as file:
        file.truncate(file.write(safetensors(b"", w=([TERABYTE // 4], [0, TERABYTE]))) + TERABYTE)
    with pytest.raises(mst.CheckpointError, match="over the limit of 256 GiB"):
        mst.load_checkpoint(tmp_path / "a.safetensors")
    (tmp_path / "a.safetensors").unlink()


def test_random_damage_never_escapes_as_another_error():
    assert 50 < sum(map(fuzz_checkpoints.is_accepted, range(1500))) < 750
