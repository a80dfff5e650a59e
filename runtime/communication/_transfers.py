"""Sends and receives that keep their tags. NCCL ignores tags, so a tagged tensor goes through the host and gloo."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor


def _needs_host(x: Tensor, tag: int) -> bool:
    return tag != 0 and not x.is_cpu


@dataclass
class _Arrival:
    work: Any
    on_host: Tensor
    result: Tensor

    def wait(self) -> None:
        if self.work is not None:
            self.work.wait()
            self.result.copy_(self.on_host)
            self.work = None


def isend(x: Tensor, peer: int, group: Any, tag: int) -> Any:
    return dist.isend(x.cpu() if _needs_host(x, tag) else x, peer, group, tag)


def irecv(result: Tensor, peer: int, group: Any, tag: int) -> Any:
    if not _needs_host(result, tag):
        return dist.irecv(result, peer, group, tag)
    on_host = torch.empty(result.shape, dtype=result.dtype, device="cpu")
    return _Arrival(dist.irecv(on_host, peer, group, tag), on_host, result)


def send(x: Tensor, peer: int, group: Any, tag: int) -> None:
    isend(x, peer, group, tag).wait()


def recv(result: Tensor, peer: int, group: Any, tag: int) -> None:
    irecv(result, peer, group, tag).wait()
