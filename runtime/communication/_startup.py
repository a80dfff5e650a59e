"""Join and leave the ranks that a launcher started."""

from __future__ import annotations

import atexit
import os
import socket
import sys
import time
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.rendezvous import rendezvous

from .._base.context import get_context, set_context
from .._base.devices import current_device
from .._base.launchers import TORCHRUN, Launch, current_launch
from . import _failures
from ._groups import GlobalComm, connect, timeout

__all__ = ["init", "release"]

_BACKENDS = {"Ascend": "hccl", "Davinci": "hccl", "GPU": "nccl", "CPU": "mccl"}
_SETTLE_SECONDS = 0.2


class _Group:
    is_ours = False


def init(backend_name: str | None = None) -> None:
    """Join the ranks that the launcher started. Without a launcher, this process is the only rank."""
    if not isinstance(backend_name, str | None):
        raise TypeError(f"`backend_name` must be a string, not {type(backend_name).__name__}")
    if backend_name not in (None, *_BACKENDS.values()):
        raise RuntimeError(f"`backend_name` is 'hccl', 'nccl' or 'mccl', not {backend_name!r}")
    if get_context("device_target") == "CPU" and backend_name in ("hccl", "nccl"):
        set_context(device_target="GPU")
    GlobalComm.BACKEND = backend_name or _BACKENDS[get_context("device_target")]
    GlobalComm.INITED = True
    start(current_device())


def start(device: torch.device) -> None:
    """Start the default process group for tensors on `device`, unless there is one."""
    if dist.is_initialized():
        return
    backend, launch = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo", current_launch()
    if launch.is_scheduler:
        sys.exit(0)  # rank 0 does its work
    with torch.device("cpu"):
        if launch.launcher == TORCHRUN:
            dist.init_process_group(backend, timeout=timeout(), **_after_restart())
        else:
            place: dict[str, Any] = {"rank": launch.rank, "world_size": launch.size}
            dist.init_process_group(backend, timeout=timeout(), store=_meeting_place(launch), **place)
    if launch.size > 1:
        _failures.watch()
        connect(dist.group.WORLD)
    _Group.is_ours = True
    atexit.register(_at_exit)


def _meeting_place(launch: Launch) -> Any:
    if launch.size == 1:
        return dist.HashStore()  # type: ignore[attr-defined]
    if launch.unset:
        raise RuntimeError(
            f"This is one of {launch.size} ranks that {launch.launcher} started, but they cannot meet: set "
            f"{' and '.join(launch.unset)} for each, or start them with `mstorch run --nproc {launch.size}`. "
            "The address is that of rank 0's machine, and the port a free one there."
        )
    if launch.rank >= launch.size:
        raise RuntimeError(f"{launch.launcher} gives this process the rank {launch.rank}, of only {launch.size} ranks")
    store: Any = dist.TCPStore  # type: ignore[attr-defined]
    store = store(launch.address, launch.port, launch.size, is_master=launch.rank == 0, timeout=timeout())
    store.set(f"machine of {launch.rank}", socket.gethostname())
    GlobalComm._meeting_place = store
    return store


def _after_restart() -> dict[str, Any]:
    """A store that the launcher keeps between attempts still holds the addresses of the ranks that failed."""
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    if attempt == "0" or os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":
        return {}
    store, rank, size = next(rendezvous("env://", timeout=timeout()))
    fresh = dist.PrefixStore(f"attempt {attempt}", store)  # type: ignore[attr-defined]
    return {"store": fresh, "rank": rank, "world_size": size}


def release() -> None:
    """End the process group, if `init` started it. As in MindSpore, the names of groups stay."""
    if _Group.is_ours and dist.is_initialized():
        dist.destroy_process_group()
    _Group.is_ours = GlobalComm.INITED = False
    GlobalComm._meeting_place = None


def _at_exit() -> None:
    # After an error NCCL would wait here for the other ranks, which are waiting for this one.
    if not (hasattr(sys, "last_value") and dist.is_initialized() and "nccl" in dist.get_backend()):
        release()
    if current_launch().size > 1:
        # A gloo thread needs the GIL to free its last tensors, and asking for it during finalization aborts.
        time.sleep(_SETTLE_SECONDS)


def _set_rank_variables() -> None:
    """MindSpore programs read these, whatever started them."""
    launch = current_launch()
    card = launch.local_rank if launch.device_id is None else launch.device_id
    os.environ.update(RANK_ID=str(launch.rank), RANK_SIZE=str(launch.size), DEVICE_ID=str(card))


# On import, because scripts read them before they call `init`.
if (_launch := current_launch()).launcher == TORCHRUN or (_launch.size > 1 and _launch.knows_rank):
    _set_rank_variables()
