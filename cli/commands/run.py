"""`mstorch run`."""

from __future__ import annotations

import logging
import os
import socket
import sys

import click

from ..settings import Failure, require_torch

_BOOTSTRAP = "mstorch.runtime._launch"
_LOOPBACK = "127.0.0.1"
_COUNT, _INDEX = click.IntRange(min=1), click.IntRange(min=0)


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--nproc", metavar="N", type=_COUNT, default=1, help="The number of ranks on this machine.")
@click.option(
    "--device", type=click.Choice(["cuda", "cpu", "meta"]), help="Use this device whatever the program asks for."
)
@click.option("--shard-weights", is_flag=True, help="Split a data-parallel program's weights between the ranks.")
@click.option("--compile", "compiles", is_flag=True, help="Compile blocks and jit functions with torch.compile.")
@click.option("--compile-backend", metavar="NAME", help="Compile with this backend instead of inductor.")
@click.option("--nnodes", metavar="N", type=_COUNT, help="The number of machines, each of which runs this command.")
@click.option("--node-rank", metavar="I", type=_INDEX, help="This machine's number; machine 0 is the master.")
@click.option("--master-addr", metavar="HOST", help="The address of machine 0.")
@click.option("--master-port", metavar="PORT", type=click.IntRange(1, 65535), help="A free port there (29500).")
@click.option("--rdzv-endpoint", metavar="HOST:PORT", help="Where the machines meet, in place of --master-addr.")
@click.option("--rdzv-backend", metavar="NAME", help="How they meet: static with --node-rank, otherwise c10d.")
@click.option("--rdzv-id", metavar="NAME", help="The job's name, if several share an endpoint.")
@click.option("--max-restarts", metavar="N", type=_INDEX, help="Start all ranks again up to N times when one fails.")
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
    **cluster: int | str | None,
) -> None:
    """Start a converted program, with RANK_ID, RANK_SIZE and DEVICE_ID set for each rank.

    The options from --nnodes on are torchrun's. Exits with the program's status.
    """
    require_torch("running")
    if device:
        os.environ["MSTORCH_DEVICE"] = device
    if shard_weights:
        os.environ["MSTORCH_SHARD_WEIGHTS"] = "1"
    if compiles or compile_backend:
        os.environ["MSTORCH_COMPILE"] = compile_backend or "inductor"
    given = {name.replace("_", "-"): str(value) for name, value in cluster.items() if value is not None}
    if nproc == 1 and not given:
        os.execv(sys.executable, [sys.executable, "-m", _BOOTSTRAP, script, *args])
    sys.exit(_launch(nproc, _completed(given), [script, *args]))


def _completed(given: dict[str, str]) -> dict[str, str]:
    """torchrun's options, without the combinations that it would ignore or wait on for ever."""
    nodes, has_master = int(given.get("nnodes", 1)), not given.keys().isdisjoint({"master-addr", "master-port"})
    is_static = has_master or ("node-rank" in given and "rdzv-endpoint" in given)
    options = {"rdzv-backend": "static" if is_static else "c10d", **given}
    if has_master and ("rdzv-endpoint" in given or options["rdzv-backend"] != "static"):
        raise click.UsageError("--master-addr and --master-port go without --rdzv-endpoint and --rdzv-backend")
    if nodes > 1 and given.keys().isdisjoint({"master-addr", "rdzv-endpoint"}):
        raise click.UsageError("several machines need --master-addr or --rdzv-endpoint")
    if nodes > 1 and (options["rdzv-backend"] == "static") != ("node-rank" in given):
        raise click.UsageError("--node-rank is needed with the static backend, and has no meaning with another")
    if int(given.get("node-rank", 0)) >= nodes:
        raise click.UsageError(f"--node-rank must be below --nnodes, which is {nodes}")
    if options["rdzv-backend"] != "static":
        options.setdefault("rdzv-endpoint", f"{_LOOPBACK}:0")
    address = options.get("rdzv-endpoint") or options.get("master-addr", _LOOPBACK)
    if address.partition(":")[0] in (_LOOPBACK, "localhost"):
        options["local-addr"] = _LOOPBACK
    return options


def _launch(nproc: int, options: dict[str, str], command: list[str]) -> int:
    from torch.distributed import DistError
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.elastic.rendezvous import RendezvousError
    from torch.distributed.launcher.api import elastic_launch
    from torch.distributed.run import config_from_args, parse_args

    os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // nproc, 1)))
    if "local-addr" in options and any(name == "lo" for _, name in socket.if_nameindex()):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    if int(options.get("max-restarts", 0)):  # a shared store would still hold the addresses of the failed attempt
        os.environ.setdefault("TORCH_DISABLE_SHARE_RDZV_TCP_STORE", "1")
    # Its lines about ending the other ranks would bury the traceback of the one that failed.
    logging.getLogger("torch.distributed.elastic.multiprocessing.api").setLevel(logging.CRITICAL)
    flags = [f"--{name}={value}" for name, value in {**options, "nproc-per-node": nproc}.items()]
    try:
        config, _, _ = config_from_args(parse_args([*flags, _BOOTSTRAP]))
        elastic_launch(config, sys.executable)("-u", "-m", _BOOTSTRAP, *command)
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        click.echo(f"mstorch: rank {rank} ended with status {failure.exitcode}", err=True)
        return failure.exitcode if failure.exitcode > 0 else 128 - failure.exitcode
    except SignalException as error:
        return 128 + error.sigval
    except (DistError, RendezvousError, ValueError) as error:
        raise Failure(f"the machines could not meet, or lost each other: {error}") from None
    return 0
