"""Split weights on real ranks, and the state that they save."""

import shutil
from unittest import mock

import pytest
import torch

import mstorch.runtime as mst

from ...ranks.training import Run
from ...support import ROOT, mstorch


@pytest.fixture(autouse=True)
def clean_settings():
    yield
    mst.reset_auto_parallel_context()


@pytest.fixture(scope="module")
def four_ranks(tmp_path_factory):
    script, folder = ROOT / "tests" / "ranks" / "sharded.py", tmp_path_factory.mktemp("ranks")
    done = mstorch("run", "--device", "cpu", "--nproc", 4, script, folder, env={"MSTORCH_TIMEOUT": "100"}, timeout=400)
    assert done.returncode == 0, done.stderr
    return folder, done.stderr


@pytest.fixture
def saved(tmp_path):
    mst.save_sharded(Run().train().cell, tmp_path / "state")
    return tmp_path / "state"


def test_no_way_to_write_a_step_keeps_weights_whole(four_ranks):
    _, messages = four_ranks
    assert "FSDP2 splits the weights between 4 ranks" in messages
    assert "whole" not in messages


def test_one_process_resumes_what_four_ranks_saved(four_ranks):
    run = Run(seed=1)
    mst.load_sharded(run.cell, four_ranks[0] / "state")
    torch.testing.assert_close(run.train(2, 4).state(), Run().train(0, 4).state())


def test_weights_that_differ_between_ranks_need_as_many_ranks(four_ranks):
    cell = mst.Module()
    cell.grid = mst.parameter(torch.zeros(2, 4))
    mst.load_sharded(cell, four_ranks[0] / "mixed")
    assert cell.grid.flatten().tolist() == list(range(8))
    cell.own = mst.parameter(torch.zeros(2))
    with pytest.raises(mst.CheckpointError, match="a different 'own' for each of 4 ranks"):
        mst.load_sharded(cell, four_ranks[0] / "mixed")


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("message", "spoil"),
    [
        ("is not a folder that save_sharded wrote", lambda folder, net: shutil.rmtree(folder)),
        ("has a damaged .metadata", lambda folder, net: cut(folder / ".metadata")),
        ("could not be read", lambda folder, net: cut(next(folder.glob("*.distcp")))),
        ("does not hold 'extra'", lambda folder, net: setattr(net, "extra", mst.parameter(1.0, "extra"))),
        (r"'2.bias' with the shape \(2,\), not \(3,\)", lambda folder, net: mst.set_data(net[2].bias, torch.ones(3))),
    ],
)
def test_a_load_that_fails_changes_nothing(message, spoil, saved):
    run = Run(seed=1)
    spoil(saved, run.net)
    before = {name: value.clone() for name, value in run.state().items()}
    with pytest.raises(mst.CheckpointError, match=f"state .*{message}"):
        mst.load_sharded(run.cell, saved)
    torch.testing.assert_close(run.state(), before)


def test_a_save_that_fails_keeps_the_earlier_state(saved):
    run = Run(seed=1)
    full_disk = mock.patch("os.fsync", side_effect=OSError("No space left on device"))
    with full_disk, pytest.raises(mst.CheckpointError, match="No space left"):
        mst.save_sharded(run.cell, saved)
    mst.load_sharded(run.cell, saved)
    torch.testing.assert_close(run.state(), Run().train().state())
