"""Join and leave the ranks that a launcher started."""

from __future__ import annotations

import atexit
import os
import sys
import time
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.rendezvous import rendezvous

from .._context import get_context, set_context
from .._devices import current_device
from . import _failures
from ._groups import GlobalComm, timeout

__all__ = ["init", "release"]

# MindSpore programs read the first name, and torch's launcher sets the second.
RANK_VARIABLES = {"RANK_ID": "RANK", "RANK_SIZE": "WORLD_SIZE", "DEVICE_ID": "LOCAL_RANK"}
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
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    with torch.device("cpu"):
        if "RANK" in os.environ:
            dist.init_process_group(backend, timeout=timeout(), **_after_restart())
            _failures.watch()
        else:
            dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1)  # type: ignore[attr-defined]
    _Group.is_ours = True
    atexit.register(_at_exit)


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


def _at_exit() -> None:
    # After an error NCCL would wait here for the other ranks, which are waiting for this one.
    if not (hasattr(sys, "last_value") and dist.is_initialized() and "nccl" in dist.get_backend()):
        release()
    if "RANK" in os.environ:
        # A gloo thread needs the GIL to free its last tensors, and asking for it during finalization aborts.
        time.sleep(_SETTLE_SECONDS)


# On import, because scripts read these before they call `init`.
if "TORCHELASTIC_RUN_ID" in os.environ:
    os.environ.update({name: os.environ[source] for name, source in RANK_VARIABLES.items() if source in os.environ})
