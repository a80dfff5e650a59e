"""`mindspore.mint.distributed`: torch.distributed's in-place functions, with groups and reductions named by strings."""

from __future__ import annotations

import datetime
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from .. import communication
from .._base.unsupported import missing_names as _missing_names
from .._base.unsupported import reject as _reject
from .._state.parameters import is_parameter, write
from ..communication import _transfers, comm_func
from ..communication._differentiable import announce
from ..communication._groups import WORLD, is_world, process_group

__all__ = [
    "P2POp", "all_gather", "all_gather_into_tensor", "all_gather_into_tensor_uneven", "all_gather_object", "all_reduce",
    "all_to_all", "all_to_all_single", "barrier", "batch_isend_irecv", "broadcast", "broadcast_object_list",
    "destroy_process_group", "gather", "gather_object", "get_backend", "get_global_rank", "get_group_rank",
    "get_process_group_ranks", "get_rank", "get_world_size", "init_process_group", "irecv", "is_available",
    "is_initialized", "isend", "new_group", "recv", "recv_object_list", "reduce", "reduce_scatter",
    "reduce_scatter_tensor", "reduce_scatter_tensor_uneven", "scatter", "scatter_object_list", "send",
    "send_object_list",
]  # fmt: skip
__getattr__ = _missing_names("mindspore.mint.distributed")

Group = str | None
Sizes = Sequence[int] | None

is_available, is_initialized = dist.is_available, dist.is_initialized


def init_process_group(
    backend: str = "hccl",
    init_method: str | None = None,
    timeout: datetime.timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: Any = None,
    group_name: str = "",
    pg_options: Any = None,
    device_id: Any = None,
) -> None:
    """MindSpore ignores `pg_options` and `device_id` too."""
    if init_method or store or group_name:
        _reject("init_process_group with `init_method`, `store` or `group_name`")
    if timeout:
        os.environ.setdefault("MSTORCH_TIMEOUT", str(timeout.total_seconds()))
    communication.init(backend)
    if world_size not in (-1, get_world_size()) or rank not in (-1, get_rank()):
        raise ValueError(f"This is rank {get_rank()} of {get_world_size()}, not rank {rank} of {world_size}")


def destroy_process_group(group: Group = None) -> None:
    if group is None or is_world(group):
        communication.release()
        communication._ExistingGroup.ITEMS.clear()
    else:
        communication.destroy_group(group)


def new_group(
    ranks: list[int] | None = None,
    timeout: Any = None,
    backend: str | None = None,
    pg_options: Any = None,
    use_local_synchronization: bool = False,
    group_desc: str | None = None,
) -> str:
    if ranks is None:
        return WORLD
    name = "_".join([backend or "hccl", *map(str, sorted(ranks))])
    communication.create_group(name, sorted(ranks), pg_options)
    return name


def get_backend(group: Group = None) -> str:
    return "mccl" if group and "mccl" in group else "hccl"


def get_rank(group: Group = None) -> int:
    is_member = communication.get_rank() in get_process_group_ranks(group)
    return communication.get_rank(group or WORLD) if is_member else -1


def get_world_size(group: Group = None) -> int:
    return communication.get_group_size(group or WORLD)


def get_process_group_ranks(group: Group = None) -> list[int]:
    return communication.get_process_group_ranks(group or WORLD)


def get_global_rank(group: Group, group_rank: int) -> int:
    return communication.get_world_rank_from_group_rank(group or WORLD, group_rank)


def get_group_rank(group: Group, global_rank: int) -> int:
    return communication.get_group_rank_from_world_rank(global_rank, group or WORLD)


def _store(targets: Sequence[Tensor], values: Sequence[Tensor], async_op: bool) -> Any:
    for target, value in zip(targets, values, strict=True):
        if torch.is_grad_enabled() and (target.grad_fn or value.requires_grad) and not is_parameter(target):
            target.copy_(value.reshape(target.shape))  # so that gradients follow the values
        else:
            write(target, value.reshape(target.shape))
    return comm_func._handle(async_op)


def all_reduce(tensor: Tensor, op: str = "sum", group: Group = None, async_op: bool = False) -> Any:
    total, _ = comm_func.all_reduce(tensor, "sum" if op == "avg" else op, group or WORLD)
    return _store([tensor], [total / get_world_size(group) if op == "avg" else total], async_op)


def reduce(tensor: Tensor, dst: int, op: str = "sum", group: Group = None, async_op: bool = False) -> Any:
    total = comm_func.reduce(tensor, dst, op, group or WORLD)
    return _store([tensor], [total if get_rank() == dst else tensor], async_op)


def broadcast(tensor: Tensor, src: int, group: Group = None, async_op: bool = False) -> Any:
    return _store([tensor], [comm_func.broadcast(tensor, src, group or WORLD)], async_op)


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Group = None, async_op: bool = False
) -> Any:
    joined, _ = comm_func.all_gather_into_tensor(input_tensor[None], group or WORLD)
    return _store([output_tensor], [joined], async_op)


def all_gather(tensor_list: list[Tensor], tensor: Tensor, group: Group = None, async_op: bool = False) -> Any:
    if any(each.shape != tensor.shape for each in tensor_list):
        return all_to_all(tensor_list, [tensor] * len(tensor_list), group, async_op)
    return _store(tensor_list, comm_func.all_gather_into_tensor(tensor[None], group or WORLD)[0].unbind(), async_op)


def all_gather_into_tensor_uneven(
    output: Tensor, input: Tensor, output_split_sizes: Sizes = None, group: Group = None, async_op: bool = False
) -> Any:
    if output_split_sizes is None:
        return all_gather_into_tensor(output, input, group, async_op)
    ranks = get_world_size(group)
    sent = torch.cat([input] * ranks)
    return all_to_all_single(output, sent, output_split_sizes, [len(input)] * ranks, group, async_op)


def reduce_scatter_tensor_uneven(
    output: Tensor,
    input: Tensor,
    input_split_sizes: Sizes = None,
    op: str = "sum",
    group: Group = None,
    async_op: bool = False,
) -> Any:
    if input_split_sizes is None:
        return reduce_scatter_tensor(output, input, op, group, async_op)
    total = input.clone()
    all_reduce(total, op, group)
    return _store([output], [total.split(list(input_split_sizes))[get_rank(group)]], async_op)


def reduce_scatter_tensor(
    output: Tensor, input: Tensor, op: str = "sum", group: Group = None, async_op: bool = False
) -> Any:
    part, _ = comm_func.reduce_scatter_tensor(input, "sum" if op == "avg" else op, group or WORLD)
    return _store([output], [part / get_world_size(group) if op == "avg" else part], async_op)


def reduce_scatter(
    output: Tensor, input_list: list[Tensor], op: str = "sum", group: Group = None, async_op: bool = False
) -> Any:
    return reduce_scatter_tensor(output, torch.stack(input_list), op, group, async_op)


def gather(tensor: Tensor, gather_list: list[Tensor], dst: int = 0, group: Group = None, async_op: bool = False) -> Any:
    joined = comm_func.gather_into_tensor(tensor[None], dst, group or WORLD)
    return _store(gather_list, joined.unbind(), async_op) if get_rank() == dst else comm_func._handle(async_op)


def scatter(
    tensor: Tensor, scatter_list: list[Tensor], src: int = 0, group: Group = None, async_op: bool = False
) -> Any:
    parts = torch.stack(scatter_list if get_rank() == src else [tensor] * get_world_size(group))
    return _store([tensor], [comm_func.scatter_tensor(parts, src, group or WORLD)], async_op)


def all_to_all(
    output_tensor_list: list[Tensor], input_tensor_list: list[Tensor], group: Group = None, async_op: bool = False
) -> Any:
    parts, _ = comm_func.all_to_all_with_output_shape(output_tensor_list, input_tensor_list, group)
    return _store(output_tensor_list, parts, async_op)


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sizes = None,
    input_split_sizes: Sizes = None,
    group: Group = None,
    async_op: bool = False,
) -> Any:
    joined, _ = comm_func.all_to_all_single_with_output_shape(
        output, input, output_split_sizes, input_split_sizes, group
    )
    return _store([output], [joined], async_op)


def barrier(group: Group = None, async_op: bool = False, device_ids: Any = None) -> Any:
    comm_func.barrier(group or WORLD)
    return comm_func._handle(async_op)


def send(tensor: Tensor, dst: int = 0, group: Group = None, tag: int = 0) -> None:
    comm_func.send(tensor, dst, group or WORLD, tag)


def recv(tensor: Tensor, src: int = 0, group: Group = None, tag: int = 0) -> int:
    write(tensor, comm_func.recv(tensor, src, group or WORLD, tag))
    return 0


def isend(tensor: Tensor, dst: int = 0, group: Group = None, tag: int = 0) -> Any:
    return comm_func.isend(tensor, dst, group or WORLD, tag)


def irecv(tensor: Tensor, src: int = 0, group: Group = None, tag: int = 0) -> Any:
    return _transfers.irecv(tensor.detach(), src, process_group(group or WORLD), tag)


@dataclass
class P2POp:
    op: Any
    tensor: Tensor
    peer: int
    group: Group = None
    tag: int = 0


def batch_isend_irecv(p2p_op_list: list[P2POp]) -> list[Any]:
    transfers = [comm_func.P2POp(each.op, each.tensor, each.peer, each.group, each.tag) for each in p2p_op_list]
    for transfer, result in zip(transfers, comm_func.batch_isend_irecv(transfers), strict=True):
        if not transfer.sends:
            write(transfer.tensor, result)
    return [comm_func._handle(True)]


def all_gather_object(object_list: list[Any], obj: Any, group: Group = None) -> None:
    announce(group or WORLD)
    dist.all_gather_object(object_list, obj, process_group(group or WORLD))


def broadcast_object_list(object_list: list[Any], src: int = 0, group: Group = None, device: Any = None) -> None:
    announce(group or WORLD)
    dist.broadcast_object_list(object_list, src, process_group(group or WORLD))


def gather_object(obj: Any, object_gather_list: list[Any] | None = None, dst: int = 0, group: Group = None) -> None:
    announce(group or WORLD)
    dist.gather_object(obj, object_gather_list if get_rank() == dst else None, dst, process_group(group or WORLD))


def scatter_object_list(
    scatter_object_output_list: list[Any], scatter_object_input_list: list[Any], src: int = 0, group: Group = None
) -> None:
    announce(group or WORLD)
    dist.scatter_object_list(scatter_object_output_list, scatter_object_input_list, src, process_group(group or WORLD))


def send_object_list(object_list: list[Any], dst: int, group: Group = None, device: Any = None) -> None:
    dist.send_object_list(object_list, dst, process_group(group or WORLD))


def recv_object_list(object_list: list[Any], src: int = 0, group: Group = None, device: Any = None) -> int:
    dist.recv_object_list(object_list, src, process_group(group or WORLD))
    return 0
