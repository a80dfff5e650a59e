"""`mindspore.communication`, on torch.distributed's default process group."""

from __future__ import annotations

import atexit
import datetime
import os

import torch
import torch.distributed as dist

from . import _devices
from ._context import get_context, set_context
from ._unsupported import missing_names as _missing_names
from ._unsupported import reject as _reject

__all__ = ["GlobalComm", "get_group_size", "get_local_rank", "get_rank", "init", "release"]
__getattr__ = _missing_names("mindspore.communication")

_TIMEOUT_SECONDS = "MSTORCH_TIMEOUT"


class GlobalComm:
    WORLD_COMM_GROUP = "world_group"
    INITED = False


class _Group:
    is_ours = False


def init(backend_name: str | None = None) -> None:
    """Join the ranks that the launcher started. Without a launcher, this process is the only rank."""
    if get_context("device_target") == "CPU" and backend_name in ("hccl", "nccl"):
        set_context(device_target="GPU")
    GlobalComm.INITED = True
    if dist.is_initialized():
        return
    device = _devices.current_device()
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    timeout = datetime.timedelta(seconds=float(os.environ.get(_TIMEOUT_SECONDS, "1800")))
    with torch.device("cpu"):
        if "RANK" in os.environ:
            dist.init_process_group(backend, timeout=timeout)
        else:
            dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1)  # type: ignore[attr-defined]
    _Group.is_ours = True
    atexit.register(release)


def release() -> None:
    """End the process group, if `init` started it."""
    if _Group.is_ours and dist.is_initialized():
        dist.destroy_process_group()
    _Group.is_ours = GlobalComm.INITED = False


def _check(group: str) -> None:
    if group != GlobalComm.WORLD_COMM_GROUP and not group.endswith("ccl_world_group"):
        _reject(f"The communication group {group!r}")
    if not dist.is_initialized():
        raise RuntimeError("Call communication.init() first")


def get_rank(group: str = GlobalComm.WORLD_COMM_GROUP) -> int:
    _check(group)
    return dist.get_rank()


def get_group_size(group: str = GlobalComm.WORLD_COMM_GROUP) -> int:
    _check(group)
    return dist.get_world_size()


def get_local_rank(group: str = GlobalComm.WORLD_COMM_GROUP) -> int:
    _check(group)
    return _devices.local_rank()
