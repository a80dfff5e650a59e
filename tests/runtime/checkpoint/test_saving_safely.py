"""A save exposes nothing and leaves nothing behind, and a load runs nothing."""

import os
import pickle
import signal
import subprocess
import sys

import pytest
import torch

import mstorch.runtime as mst
from mstorch.runtime._checkpoint.replacing import replacing, try_lock

from ...support import mstorch

KILLED = """
import os, signal, sys
from mstorch.runtime._checkpoint.replacing import replacing
with replacing(sys.argv[1]) as file:
    file.write(b"half")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def mode(path):
    return path.stat().st_mode & 0o777


def test_saving_over_a_private_checkpoint_keeps_it_private(tmp_path):
    net, first, second = mst.nn.Dense(2, 2), tmp_path / "a.ckpt", tmp_path / "b.safetensors"
    for path in (first, second):
        path.touch(mode=0o600)
    mst.save_checkpoint(net, str(first))
    assert mstorch("ckpt", "convert", first, "-o", second, "--force").returncode == 0
    assert (mode(first), mode(second)) == (0o600, 0o600) and second.stat().st_size


def test_saving_over_a_private_sharded_state_keeps_it_private(tmp_path):
    net, folder = mst.nn.Dense(2, 2), tmp_path / "state"
    mst.save_sharded(net, folder)
    for path in (*folder.iterdir(), folder):
        path.chmod(0o700 if path is folder else 0o600)
    mst.save_sharded(net, folder)
    assert (mode(folder), set(map(mode, folder.iterdir()))) == (0o700, {0o600})


def test_the_next_save_removes_what_a_killed_one_left_but_not_a_live_ones(tmp_path):
    path = tmp_path / "net.ckpt"
    assert subprocess.run([sys.executable, "-c", KILLED, path], timeout=120).returncode == -signal.SIGKILL
    (abandoned,) = tmp_path.iterdir()
    mst.save_checkpoint(mst.nn.Dense(2, 2), str(tmp_path / "other.ckpt"))
    assert abandoned.exists()
    with replacing(path) as live:
        live.write(b"whole")
        mst.save_checkpoint(mst.nn.Dense(2, 2), str(path))
    assert sorted(os.listdir(tmp_path)) == ["net.ckpt", "other.ckpt"] and path.read_bytes() == b"whole"


def test_a_sharded_save_leaves_a_live_one_alone(tmp_path):
    (partial := tmp_path / ".state.partial").mkdir()
    (partial / "__9_0.distcp").touch()
    descriptor = os.open(partial, os.O_RDONLY)
    assert try_lock(descriptor)
    with pytest.raises(mst.CheckpointError, match="another process is saving there"):
        mst.save_sharded(mst.nn.Dense(2, 2), tmp_path / "state")
    os.close(descriptor)
    mst.save_sharded(mst.nn.Dense(2, 2), tmp_path / "state")
    assert sorted(path.name for path in tmp_path.rglob("*")) == [".metadata", "__0_0.distcp", "state"]


def test_a_sharded_states_index_runs_no_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    net = mst.nn.Dense(2, 2)
    mst.save_sharded(net, tmp_path / "state")
    mst.load_sharded(twin := mst.nn.Dense(2, 2), tmp_path / "state")
    assert torch.equal(twin.weight, net.weight)
    (tmp_path / "state/.metadata").write_bytes(pickle.dumps(MakesFolder()))
    with pytest.raises(mst.CheckpointError, match=r"an index holds no posix\.mkdir"):
        mst.load_sharded(net, tmp_path / "state")
    assert not (tmp_path / "ran").exists()
