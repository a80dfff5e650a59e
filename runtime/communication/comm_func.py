"""`mindspore.communication.comm_func`: collectives that return new tensors. A rank is a rank of the world."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .._base.unsupported import missing_names as _missing_names
from . import _differentiable as _collective
from . import _transfers
from ._groups import WORLD, get_group_rank_from_world_rank, get_group_size, process_group

__all__ = [
    "P2POp", "all_gather_into_tensor", "all_reduce", "all_to_all_single_with_output_shape",
    "all_to_all_with_output_shape", "barrier", "batch_isend_irecv", "broadcast", "gather_into_tensor", "irecv", "isend",
    "recv", "reduce", "reduce_scatter_tensor", "scatter_tensor", "send",
]  # fmt: skip
__getattr__ = _missing_names("mindspore.communication.comm_func")


class _Finished:
    """The handle of a collective that was carried out at once."""

    def wait(self) -> None:
        return None


_Result = tuple[Tensor, _Finished | None]


def _handle(async_op: bool) -> _Finished | None:
    return _Finished() if async_op else None


def _shape(value: Tensor | Sequence[int]) -> tuple[int, ...]:
    return tuple(value.shape if isinstance(value, Tensor) else value)


def all_reduce(tensor: Tensor, op: str = "sum", group: str = WORLD, async_op: bool = False) -> _Result:
    return _collective.all_reduce(tensor, op, group), _handle(async_op)


def all_gather_into_tensor(tensor: Tensor, group: str = WORLD, async_op: bool = False) -> _Result:
    return _collective.all_gather(tensor, group), _handle(async_op)


def reduce_scatter_tensor(tensor: Tensor, op: str = "sum", group: str = WORLD, async_op: bool = False) -> _Result:
    return _collective.reduce_scatter(tensor, op, group), _handle(async_op)


def reduce(tensor: Tensor, dst: int, op: str = "sum", group: str = WORLD) -> Tensor:
    return _collective.reduce(tensor, get_group_rank_from_world_rank(dst, group), op, group)


def broadcast(tensor: Tensor, src: int = 0, group: str = WORLD) -> Tensor:
    return _collective.broadcast(tensor, get_group_rank_from_world_rank(src, group), group)


def scatter_tensor(tensor: Tensor, src: int = 0, group: str = WORLD) -> Tensor:
    return _collective.scatter(tensor, get_group_rank_from_world_rank(src, group), group)


def gather_into_tensor(tensor: Tensor, dst: int = 0, group: str = WORLD) -> Tensor:
    return _collective.gather(tensor, get_group_rank_from_world_rank(dst, group), group)


def barrier(group: str = WORLD) -> None:
    _collective.barrier(group)


def isend(tensor: Tensor, dst: int = 0, group: str = WORLD, tag: int = 0) -> Any:
    x = _collective.operand(tensor).detach().contiguous()
    return _Finished() if x.is_meta else _transfers.isend(x, dst, process_group(group), tag)


def irecv(tensor: Tensor, src: int = 0, group: str = WORLD, tag: int = 0) -> tuple[Tensor, Any]:
    result = _collective.operand(tensor).new_empty(tensor.shape)
    return result, _Finished() if result.is_meta else _transfers.irecv(result, src, process_group(group), tag)


def send(tensor: Tensor, dst: int = 0, group: str = WORLD, tag: int = 0) -> None:
    isend(tensor, dst, group, tag).wait()


def recv(tensor: Tensor, src: int = 0, group: str = WORLD, tag: int = 0) -> Tensor:
    result, handle = irecv(tensor, src, group, tag)
    handle.wait()
    return result


@dataclass
class P2POp:
    op: Any
    tensor: Any
    peer: int
    group: str | None = None
    tag: int = 0
    recv_dtype: torch.dtype | None = None

    def __post_init__(self) -> None:
        if getattr(self.op, "__name__", self.op) not in ("isend", "irecv"):
            raise ValueError(f"`op` is isend or irecv, not {self.op!r}")
        if self.tag != 0:
            raise NotImplementedError("A batched transfer cannot have a tag")
        if not isinstance(self.tensor, Tensor) and self.recv_dtype is None:
            raise ValueError("`tensor` is a shape, so `recv_dtype` is needed")

    @property
    def sends(self) -> bool:
        return bool(getattr(self.op, "__name__", self.op) == "isend")


def batch_isend_irecv(p2p_op_list: list[P2POp]) -> tuple[Tensor, ...]:
    """One result for each transfer: the tensor received, or a zero for one sent."""
    if not p2p_op_list or not all(isinstance(each, P2POp) for each in p2p_op_list):
        raise TypeError("`p2p_op_list` must be a list of at least one P2POp")
    group = p2p_op_list[0].group or WORLD
    pairs = [(get_group_rank_from_world_rank(each.peer, group), each) for each in p2p_op_list]
    sent = [(peer, each.tensor) for peer, each in pairs if each.sends]
    wanted: list[Any] = [
        (peer, _shape(each.tensor), getattr(each.tensor, "dtype", each.recv_dtype))
        for peer, each in pairs
        if not each.sends
    ]
    received = iter(_collective.exchange(sent, wanted, group))
    return tuple(each.tensor.new_zeros(()) if each.sends else next(received) for each in p2p_op_list)


def all_to_all_with_output_shape(
    output_shape_list: Sequence[Tensor | Sequence[int]],
    input_tensor_list: Sequence[Tensor],
    group: str | None = None,
    async_op: bool = False,
) -> tuple[tuple[Tensor, ...], _Finished | None]:
    inputs, shapes = [_collective.operand(x).flatten() for x in input_tensor_list], list(map(_shape, output_shape_list))
    if len({x.dtype for x in inputs}) > 1:
        raise TypeError("The tensors of an all-to-all must have one dtype")
    counts = list(map(math.prod, shapes))
    flat = _collective.all_to_all_flat(torch.cat(inputs), list(map(len, inputs)), counts, group or WORLD)
    return tuple(map(torch.reshape, flat.split_with_sizes(counts), shapes)), _handle(async_op)


def all_to_all_single_with_output_shape(
    output_shape: Tensor | Sequence[int],
    tensor: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: str | None = None,
    async_op: bool = False,
) -> _Result:
    x, shape, ranks = _collective.operand(tensor), _shape(output_shape), get_group_size(group or WORLD)

    def counts(shape: Sequence[int], rows: Sequence[int] | None) -> list[int]:
        if not rows and shape[0] % ranks:
            raise ValueError(f"{shape[0]} rows cannot be split evenly between {ranks} ranks")
        return [each * math.prod(shape[1:]) for each in rows or [shape[0] // ranks] * ranks]

    sent, received = counts(x.shape, input_split_sizes), counts(shape, output_split_sizes)
    flat = _collective.all_to_all_flat(x.flatten(), sent, received, group or WORLD)
    return flat.reshape(-1, *shape[1:]), _handle(async_op)
