"""`mstorch ckpt`, on files that real MindSpore wrote."""

import json
import shutil
import sys

import pytest
import safetensors.torch
import torch
from click.testing import CliRunner

import mstorch.runtime as mst
from mstorch.main import main

from ..support import FIXTURES, write_tree

FILES = FIXTURES / "checkpoints"
RANKS = FILES / "ranks"
MODEL = """
    import torch
    import mstorch.runtime as mst

    def network(outputs=1, reads_values=False, extra=False):
        net = mst.nn.SequentialCell([mst.nn.Conv1d(1, 2, 3), mst.nn.BatchNorm1d(2), torch.nn.Linear(2, outputs)])
        net.tied = net[2]
        mst.update_parameters_name(net)
        if reads_values:
            net.scale = torch.ones(1).item()
        if extra:
            net.gain = mst.parameter([5.0])
        return net
"""


def ckpt(*args, status=0):
    result = CliRunner().invoke(main, ["ckpt", *map(str, args)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def convert(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", list(sys.argv))
    root = write_tree(tmp_path, {"saved_net.py": MODEL})

    def run(call, *args, status=0):
        options = "--model", f"saved_net:{call}", "--root", root, "-o", tmp_path / "state.safetensors"
        return ckpt("convert", FILES / "network.ckpt", *options, *args, status=status)

    yield run
    sys.modules.pop("saved_net", None)


def test_inspect():
    lines = [" ".join(line.split()) for line in ckpt("inspect", FILES / "dtypes.ckpt").splitlines()]
    assert {"bfloat16 bfloat16 [2, 3]", "epoch int64 [] = 3", "note str '模型 ok'"} <= set(lines)
    listed = json.loads(ckpt("inspect", FILES / "network.safetensors", "--format", "json"))
    assert listed["tensors"][0] == {"name": "0.weight", "dtype": "float32", "shape": [2, 1, 1, 3]}
    assert (listed["elements"], listed["bytes"]) == (17, 68)
    assert "encrypted.ckpt is encrypted" in ckpt("inspect", FILES / "encrypted.ckpt", status=2)


def test_names_stay_text(tmp_path):
    mst.save_checkpoint({"\x1b[2Jw": torch.ones(2)}, tmp_path / "a.ckpt")
    assert "\\x1b[2Jw" in ckpt("inspect", tmp_path / "a.ckpt")


def test_formats_convert_both_ways(tmp_path):
    ckpt("convert", FILES / "dtypes.ckpt", "-o", tmp_path / "a.safetensors")
    ckpt("convert", tmp_path / "a.safetensors", "-o", tmp_path / "a.ckpt")
    before, after = mst.load_checkpoint(FILES / "dtypes.ckpt"), mst.load_checkpoint(tmp_path / "a.ckpt")
    assert before.pop("note") == after.pop("note")
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    assert "--force" in ckpt("convert", FILES / "dtypes.ckpt", "-o", tmp_path / "a.ckpt", status=2)
    assert "inputs" in ckpt("convert", tmp_path / "a.ckpt", "-o", tmp_path / "a.ckpt", "--force", status=2)


@pytest.mark.parametrize("call", ["network", "network(reads_values=True)"])
def test_a_state_dict_loads_strictly(call, convert, tmp_path):
    convert(call)
    net, expected = (sys.modules["saved_net"].network() for _ in range(2))
    net.load_state_dict(safetensors.torch.load_file(tmp_path / "state.safetensors"), strict=True)
    mst.load_checkpoint(FILES / "network.ckpt", expected)
    torch.testing.assert_close(net.state_dict(), expected.state_dict(), rtol=0, atol=0)


def test_a_checkpoint_that_does_not_fit_writes_nothing(convert, tmp_path):
    assert "2.weight has the shape (3, 2)" in convert("network(3)", status=1)
    assert "lacks 1 of the model's weights: gain" in convert("network(extra=True)", status=1)
    assert "NameError" in convert("Other()", status=2)
    assert not (tmp_path / "state.safetensors").exists()
    convert("network(extra=True)", "--allow-missing")
    assert safetensors.torch.load_file(tmp_path / "state.safetensors")["gain"].tolist() == [5.0]


def merge(folder, output, *args, strategy=RANKS / "strategy.ckpt", status=0):
    return ckpt("merge", folder, "--strategy", strategy, "-o", output, *args, status=status)


def test_merge_undoes_mindspores_split(tmp_path):
    merge(RANKS, tmp_path / "whole.ckpt")
    assert (tmp_path / "whole.ckpt").read_bytes() == (RANKS / "whole.ckpt").read_bytes()


def test_protobuf_strategies_merge_as_in_mindspore(tmp_path):
    mst.merge_pipeline_strategys(RANKS / "stages", tmp_path / "strategy.ckpt")
    ours, theirs = (folder / "strategy.ckpt" for folder in (tmp_path, RANKS))
    assert mst.build_searched_strategy(ours) == mst.build_searched_strategy(theirs)
    assert sorted(ours.read_bytes()) == sorted(theirs.read_bytes())  # MindSpore takes the stages in any order


@pytest.mark.parametrize(
    ("removed", "cause"), [([2], "should be in the checkpoint of rank 2"), ([4, 5, 6, 7], "pipeline stage 1")]
)
def test_merge_names_a_missing_rank(removed, cause, tmp_path):
    folder = shutil.copytree(RANKS, tmp_path / "ranks")
    for rank in removed:
        shutil.rmtree(folder / f"rank_{rank}")
    assert cause in merge(folder, tmp_path / "whole.ckpt", status=2)
    assert not (tmp_path / "whole.ckpt").exists()


def test_merge_does_not_guess_among_several_files(tmp_path):
    folder = shutil.copytree(RANKS, tmp_path / "ranks")
    shutil.copy(FILES / "network.ckpt", folder / "rank_0" / "older.ckpt")
    assert "--pattern" in merge(folder, tmp_path / "whole.ckpt", status=2)
    assert "is not a strategy file" in merge(RANKS, tmp_path / "whole.ckpt", strategy=RANKS / "whole.ckpt", status=2)
    merge(folder, tmp_path / "whole.ckpt", "--pattern", "net*")


def test_merge_warns_of_whole_tensors_and_of_unlisted_ones_that_differ(tmp_path, caplog):
    layouts = {"w": {"dev_matrix": [2], "tensor_map": [0]}}
    (tmp_path / "s.json").write_text(json.dumps({"parallel_layout_item": layouts}))
    for rank in range(2):
        mst.save_checkpoint({"w": torch.arange(2.0), "other": torch.tensor(rank)}, tmp_path / f"{rank}.ckpt")
    merge(tmp_path / "0.ckpt", tmp_path / "whole.ckpt", tmp_path / "1.ckpt", strategy=tmp_path / "s.json")
    assert "same part of 'w'" in caplog.text
    assert "'other' is not in the strategy" in caplog.text
