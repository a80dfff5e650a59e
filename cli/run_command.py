"""`mstorch run`."""

from __future__ import annotations

import os
import socket
import sys

import click

from .settings import require_torch

_BOOTSTRAP = "mstorch.runtime._launch"
_LOOPBACK = "127.0.0.1"


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--nproc", metavar="N", type=click.IntRange(min=1), default=1, help="The number of ranks on this machine."
)
@click.option(
    "--device", type=click.Choice(["cuda", "cpu", "meta"]), help="Use this device whatever the program asks for."
)
@click.option("--shard-weights", is_flag=True, help="Split a data-parallel program's weights between the ranks.")
@click.option("--compile", "compiles", is_flag=True, help="Compile blocks and jit functions with torch.compile.")
@click.option("--compile-backend", metavar="NAME", help="Compile with this backend instead of inductor.")
@click.argument("script", type=click.Path(exists=True, dir_okay=False))
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def run(
    nproc: int,
    device: str | None,
    shard_weights: bool,
    compiles: bool,
    compile_backend: str | None,
    script: str,
    args: tuple[str, ...],
) -> None:
    """Start a converted program, with RANK_ID, RANK_SIZE and DEVICE_ID set for each rank.

    Exits with the program's status.
    """
    require_torch("running")
    if device:
        os.environ["MSTORCH_DEVICE"] = device
    if shard_weights:
        os.environ["MSTORCH_SHARD_WEIGHTS"] = "1"
    if compiles or compile_backend:
        os.environ["MSTORCH_COMPILE"] = compile_backend or "inductor"
    if nproc == 1:
        os.execv(sys.executable, [sys.executable, "-m", _BOOTSTRAP, script, *args])
    sys.exit(_launch(nproc, [script, *args]))


def _launch(nproc: int, command: list[str]) -> int:
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher.api import LaunchConfig, elastic_launch

    os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // nproc, 1)))
    if any(name == "lo" for _, name in socket.if_nameindex()):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    config = LaunchConfig(
        1,
        1,
        nproc,
        run_id="mstorch",
        rdzv_backend="c10d",
        rdzv_endpoint=f"{_LOOPBACK}:0",
        local_addr=_LOOPBACK,
        max_restarts=0,
    )
    try:
        elastic_launch(config, sys.executable)("-u", "-m", _BOOTSTRAP, *command)
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        click.echo(f"mstorch: rank {rank} ended with status {failure.exitcode}", err=True)
        return failure.exitcode if failure.exitcode > 0 else 128 - failure.exitcode
    except SignalException as error:
        return 128 + error.sigval
    return 0
