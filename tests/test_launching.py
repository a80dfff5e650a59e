"""Starting ranks: on several machines, under torchrun, and when one fails. Everything stays on loopback."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from mstorch.run_command import run

from .support import mstorch, write_tree

REPORT = """
    import os
    import torch
    import mstorch.runtime as mst

    variables = [os.environ[name] for name in ("RANK_ID", "RANK_SIZE", "DEVICE_ID")]
    mst.communication.init()
    total = mst.ops.AllReduce()(torch.tensor(mst.communication.get_rank() + 1))
    print(*variables, mst.communication.get_local_rank_size(), int(total))
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_two_machines_one_of_them_under_plain_torchrun(tmp_path):
    script = write_tree(tmp_path, {"main.py": REPORT}) / "main.py"
    options = ["--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", *options, "--node-rank=1", script]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "MSTORCH_DEVICE": "cpu"}
    with ThreadPoolExecutor() as pool:
        first = pool.submit(mstorch, "run", "--device=cpu", *options, "--node-rank=0", script)
        second = subprocess.run(torchrun, capture_output=True, text=True, timeout=240, env=environment)
    assert (first.result().stdout, second.stdout) == ("0 2 0 1 3\n", "1 2 0 1 3\n"), (
        first.result().stderr + second.stderr
    )


def test_the_rank_that_fails_has_the_only_traceback_in_each_attempt(tmp_path):
    script = """
        import torch
        import mstorch.runtime as mst

        mst.communication.init()
        mst.ops.Barrier()()
        if mst.communication.get_rank() == 1:
            raise KeyError("the real fault")
        mst.ops.AllReduce()(torch.ones(1))
    """
    options = ["--device=cpu", "--nproc=2", "--max-restarts=1", f"--master-port={free_port()}"]
    done = mstorch("run", *options, write_tree(tmp_path, {"main.py": script}) / "main.py")
    assert done.stderr.count("Traceback") == done.stderr.count("KeyError: 'the real fault'") == 2, done.stderr
    assert done.stderr.endswith("KeyError: 'the real fault'\nmstorch: rank 1 ended with status 1\n"), done.stderr
    assert done.returncode == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--nnodes=2", "need --master-addr or --rdzv-endpoint"),
        ("--nnodes=2 --master-addr=127.0.0.1", "--node-rank is needed"),
        ("--nnodes=2 --master-addr=127.0.0.1 --node-rank=2", "must be below"),
        ("--master-port=1 --rdzv-endpoint=127.0.0.1:1", "go without"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    result = CliRunner().invoke(run, [*options.split(), __file__])
    assert result.exit_code == 2 and message in result.output
