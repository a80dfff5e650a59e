"""Starting ranks: on several machines, under torchrun, and when one fails. Everything stays on loopback."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from click.testing import CliRunner

import mstorch.runtime as mst
from mstorch.commands.run import run
from mstorch.runtime.communication._startup import start

from ..support import mstorch, write_tree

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


ADDRESS = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "{port}"}
LAUNCHERS = {
    "Open MPI": {
        "OMPI_COMM_WORLD_RANK": "{rank}", "OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_LOCAL_RANK": "{rank}",
        "OMPI_COMM_WORLD_LOCAL_SIZE": "2", **ADDRESS,
    },
    "MPICH": {"PMI_RANK": "{rank}", "PMI_SIZE": "2", "MPI_LOCALRANKID": "{rank}", "MPI_LOCALNRANKS": "2", **ADDRESS},
    "Slurm": {
        "SLURM_PROCID": "{rank}", "SLURM_NTASKS": "2", "SLURM_STEP_NUM_TASKS": "2", "SLURM_LOCALID": "{rank}", **ADDRESS
    },
    "msrun": {
        "MS_ROLE": "MS_WORKER", "MS_NODE_ID": "{rank}", "MS_WORKER_NUM": "2", "MS_SCHED_HOST": "127.0.0.1",
        "MS_SCHED_PORT": "{port}",
    },
    "rank table": {"RANK_ID": "{rank}", "RANK_SIZE": "2", "DEVICE_ID": "{rank}", **ADDRESS},
    "by hand": {"RANK": "{rank}", "WORLD_SIZE": "2", "LOCAL_RANK": "{rank}", **ADDRESS},
}  # fmt: skip


def as_rank(script, variables, rank=0, port=0):
    given = {name: value.format(rank=rank, port=port) for name, value in variables.items()}
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "MSTORCH_DEVICE": "cpu", "MSTORCH_TIMEOUT": "90", **given}
    return subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120, env=environment)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_two_ranks_meet_under_each_launcher(launcher, tmp_path):
    script, port = write_tree(tmp_path, {"main.py": REPORT}) / "main.py", free_port()
    with ThreadPoolExecutor() as pool:
        done = list(pool.map(lambda rank: as_rank(script, LAUNCHERS[launcher], rank, port), range(2)))
    assert [each.stdout for each in done] == ["0 2 0 2 3\n", "1 2 1 2 3\n"], [each.stderr for each in done]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_ranks_without_an_address_are_told_what_to_set(launcher, monkeypatch):
    for name, value in LAUNCHERS[launcher].items():
        if not name.endswith(("ADDR", "HOST", "PORT")):
            monkeypatch.setenv(name, value.format(rank=1))
    names = "MS_SCHED_HOST and MS_SCHED_PORT" if launcher == "msrun" else "MASTER_ADDR and MASTER_PORT"
    with pytest.raises(RuntimeError, match=f"set {names} .* `mstorch run --nproc 2`"):
        start(torch.device("cpu"))


def test_a_batch_job_that_starts_one_process_is_one_rank(monkeypatch):
    for name, value in {"SLURM_PROCID": "0", "SLURM_NTASKS": "8", "SLURM_LOCALID": "0"}.items():
        monkeypatch.setenv(name, value)
    mst.communication.init()
    try:
        assert (mst.communication.get_rank(), mst.communication.get_group_size()) == (0, 1)
    finally:
        mst.communication.release()


def test_the_scheduler_of_msrun_ends_at_init(tmp_path):
    script = write_tree(tmp_path, {"main.py": "import mstorch.runtime as mst\nmst.communication.init()\nprint('on')"})
    done = as_rank(script / "main.py", {**LAUNCHERS["msrun"], "MS_ROLE": "MS_SCHED"})
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
