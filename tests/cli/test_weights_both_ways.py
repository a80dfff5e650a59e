"""PyTorch's weights go back to MindSpore, and MindSpore's names load into a converted model."""

import argparse
import json
import runpy
import sys
from pathlib import Path

import pytest
import safetensors.torch
import torch

import mstorch.runtime as mst
from scripts.check_round_trip import SOURCE, train

from .test_ckpt_command import ckpt

pytestmark = pytest.mark.usefixtures("in_tmp_path")

RECORDED = json.loads(SOURCE.with_suffix(".json").read_text())


class Trained:
    def __init__(self, folder):
        self.folder, (_, self.output) = folder, train(folder)
        self.module = runpy.run_path(str(folder / "model.py"))
        self.state = torch.load(folder / "trained.pth")["model"]

    def back(self, source, *options, status=0):
        model = ["--model", "model:Net()", "--root", self.folder]
        return ckpt("convert", source, "-o", "back.ckpt", *model, *options, status=status)

    def check(self, load):
        net = self.module["Net"]()
        assert not any(load(net))
        torch.testing.assert_close(net(self.module["batch"]()), torch.from_numpy(self.output), rtol=0, atol=0)


@pytest.fixture(scope="module")
def trained_once(tmp_path_factory):
    with torch.enable_grad():
        return Trained(tmp_path_factory.mktemp("trained") / "converted")


@pytest.fixture
def trained(trained_once, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", list(sys.argv))
    yield trained_once
    sys.modules.pop("model", None)


def key_map(entries):
    Path("map.json").write_text(entries if isinstance(entries, str) else json.dumps(entries), encoding="utf-8-sig")
    return "--key-map", "map.json"


@pytest.mark.parametrize("form", ["with the optimizer", "old format", "safetensors", "wrapped"])
def test_trained_weights_get_the_names_and_shapes_that_mindspore_saves(trained, form):
    source, options = "weights", ()
    if form == "with the optimizer":
        source = trained.folder / "trained.pth"
    elif form == "old format":
        torch.save(trained.state, source, _use_new_zipfile_serialization=False)
    elif form == "safetensors":
        safetensors.torch.save_file({key: value.clone() for key, value in trained.state.items()}, source)
    else:
        wrapped = {f"module.{key}": value for key, value in trained.state.items()} | {"module.aux": torch.ones(1)}
        torch.save({"ema": wrapped, "model": {"other": torch.ones(1)}}, source)
        assert "'ema', 'model'; choose with --entry" in trained.back(source, status=2)
        options = "--entry", "ema", *key_map({"module.*": "*", "module.aux": None})
    trained.back(source, *options)
    saved = mst.load_checkpoint("back.ckpt")
    assert {name: list(value.shape) for name, value in saved.items()} == RECORDED["checkpoint"]
    trained.check(lambda net: mst.load_param_into_net(net, saved))


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"head.weight": torch.ones(1), "head.bias": torch.ones(1)}, "no place for head.weight, head.bias"),
        ({"embed.embedding_table": torch.ones(10, 4)}, "embed.weight and embed.embedding_table both mean"),
        ({"second.weight": torch.ones(4, 4)}, "first.weight and second.weight differ"),
        ({"first.bias": torch.ones(5)}, "first.bias has the shape (4,)"),
        ({"eval_.weight": None}, "lacks 1 of the model's weights: eval.gamma"),
    ],
)
def test_weights_that_do_not_fit_are_named_and_nothing_is_written(trained, changes, named):
    torch.save({key: value for key, value in {**trained.state, **changes}.items() if value is not None}, "a.pth")
    assert named in trained.back("a.pth", status=1) and not Path("back.ckpt").exists()


def test_load_state_dict_takes_either_frameworks_names(trained):
    trained.back(trained.folder / "trained.pth")
    by_name = mst.load_checkpoint("back.ckpt")
    by_path = {
        key: by_name[{"scale": "gain", "second.weight": "first.weight"}.get(key, key)] for key in RECORDED["state_dict"]
    }
    for state in (trained.state, by_name, by_path):
        keys = list(state)
        trained.check(lambda net: net.load_state_dict(state))  # noqa: B023 (called at once)
        assert list(state) == keys
    net = trained.module["Net"]()
    assert net.load_state_dict({"other.gamma": torch.ones(4)}, strict=False).unexpected_keys == ["other.gamma"]
    with pytest.raises(RuntimeError, match=r"scale and gain both mean scale"):
        net.load_state_dict({**trained.state, "gain": torch.ones(4)})


@pytest.fixture
def weights():
    values = {"a.0.norm.weight": torch.arange(6.0).reshape(2, 3).T, "a.0.norm.bias": torch.ones(2).bfloat16()}
    torch.save(values | {"steps": torch.tensor(3)}, "a.pth")
    return values


def test_a_key_map_alone_renames_and_keeps_the_rest(weights):
    assert "3 tensors" in ckpt("inspect", "a.pth")
    assert "still torch's" in ckpt("convert", "a.pth", "-o", "plain.ckpt")
    ckpt("convert", "a.pth", "-o", "b.ckpt", *key_map({"a.*.norm.*": "b.*.*", "a.0.norm.weight": "gamma"}))
    saved = {name: value.data for name, value in mst.load_checkpoint("b.ckpt").items()}
    expected = {"gamma": weights["a.0.norm.weight"], "b.0.bias": weights["a.0.norm.bias"], "steps": torch.tensor(3)}
    torch.testing.assert_close(saved, expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("entries", "status", "named"),
    [
        ({"b.weight": "x", "c.*": None}, 1, "b.weight matches no key; c.* matches no key"),
        ({"a.*": "x"}, 1, "a.0.norm.weight and a.0.norm.bias both become x"),
        ({"a.0.norm.bias": "steps"}, 1, "a.0.norm.bias and steps both become steps"),
        ('{"steps": "x", "steps": "y"}', 2, "it has steps twice"),
        ({"steps": "*"}, 2, "as many *"),
        ({"steps": 1}, 2, "steps needs null"),
        ("steps: x", 2, "not a key map in JSON"),
        ("[]", 2, "must be one JSON object"),
    ],
)
def test_a_key_map_that_does_not_fit(weights, entries, status, named):
    assert named in ckpt("convert", "a.pth", "-o", "b.ckpt", *key_map(entries), status=status)
    assert not Path("b.ckpt").exists()


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("touched"),)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (Touches(), "unsafe to load"),
        ({"model": {"a": torch.ones(1)}, "args": argparse.Namespace()}, "holds argparse.Namespace"),
        (torch.nn.ReLU(), "save only the state_dict"),
        ([torch.ones(1)], "has no state_dict"),
        ({"a": torch.ones(1, device="meta")}, "save it dense and whole"),
    ],
)
def test_a_file_of_more_than_weights_is_refused_and_runs_nothing(value, cause):
    torch.save(value, "a.pth")
    assert cause in ckpt("convert", "a.pth", "-o", "b.ckpt", status=2)
    assert [path.name for path in Path().iterdir()] == ["a.pth"]


def test_a_truncated_file(weights):
    Path("a.pth").write_bytes(Path("a.pth").read_bytes()[:-100])
    assert "a.pth is truncated, corrupt" in ckpt("inspect", "a.pth", status=2)
