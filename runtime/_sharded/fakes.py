"""Tensors with shapes but no values, and every other private torch name that the global modes need."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, cast

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import _resolve_process_group
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
    FakeTensor,
    FakeTensorMode,
    unset_fake_temporarily,
)
from torch.distributed import _functional_collectives as functional
from torch.distributed._composable_state import _module_state_mapping
from torch.distributed.tensor import DTensor
from torch.overrides import _get_current_function_mode_stack, _pop_mode, _push_mode
from torch.utils._python_dispatch import TorchDispatchMode as DispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from .._base.internals import is_faking
from .._state.shards import device_of

__all__ = ["NEEDS_VALUES", "DispatchMode", "tree_leaves", "tree_map_only"]

NEEDS_VALUES = (DataDependentOutputException, DynamicOutputShapeException)


@functools.cache
def faking() -> FakeTensorMode:
    """One mode for the process, since the fake tensors of two modes do not mix."""
    return FakeTensorMode(allow_non_fake_inputs=True)


class KeepRealTensors(DispatchMode):
    """Goes inside `faking`, which cannot read real tensors, yet does arithmetic on them for real, even in place."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if not all(issubclass(kind, FakeTensor) or kind is torch.Tensor for kind in types):
            return NotImplemented
        if func in (torch.ops.aten.equal.default, torch.ops.aten._local_scalar_dense.default) and is_faking():
            return read_on_host(func, args, kwargs or {})
        is_real = bool(args) and type(args[0]) in (torch.Tensor, torch.nn.Parameter)
        if is_real and func.overloadpacket.__name__.endswith("_") and is_faking():
            return args[0]
        return func(*args, **(kwargs or {}))


def read_on_host(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """A fake tensor reads as zeros, so that a trace or a dry run goes on down one branch."""

    def real(x: torch.Tensor) -> torch.Tensor:
        if not is_fake(x):
            return x
        constant = getattr(x, "constant", None)  # kept for small ones that were made from numbers
        return torch.zeros(x.shape, dtype=x.dtype, device="cpu") if constant is None else constant

    with for_real():
        return function(*tree_map_only(torch.Tensor, real, args), **kwargs)


def for_real() -> contextlib.AbstractContextManager[Any]:
    return unset_fake_temporarily()


def is_fake(x: torch.Tensor) -> bool:
    return isinstance(getattr(x, "_local_tensor", x), FakeTensor)


def fake_like(x: torch.Tensor, shape: Any = None) -> torch.Tensor:
    """A plain fake tensor with the dtype, device and, by default, the whole shape of `x`."""
    with faking():
        return torch.empty(x.shape if shape is None else shape, dtype=x.dtype, device=device_of(x))


def start_fake_group(rank: int, ranks: int) -> None:
    """A default process group whose collectives send nothing."""
    from torch.testing._internal.distributed.fake_pg import FakeStore

    dist.init_process_group("fake", store=FakeStore(), rank=rank, world_size=ranks)


def unguarded() -> contextlib.AbstractContextManager[Any]:
    """Let torch calls go straight to their kernels, whichever function modes are on."""
    return torch._C.DisableTorchFunction()


def layout_of(x: DTensor) -> Hashable:
    """Its mesh, placements, shape, strides and dtype."""
    return x._spec


def with_layout(part: torch.Tensor, layout: Any) -> DTensor:
    """`DTensor.from_local`, outside the graph and in a fifth of the time."""
    return DTensor(part.detach(), layout, requires_grad=False)


def all_to_all(x: torch.Tensor, group: Any) -> torch.Tensor:
    """A form that fake tensors and the compiler know."""
    received: torch.Tensor = functional.wait_tensor(functional.all_to_all_single(x, None, None, group))
    return received


def stored_part(x: DTensor) -> torch.Tensor:
    return x._local_tensor


@contextlib.contextmanager
def without_modes(kind: type) -> Iterator[None]:
    """Take the function modes of one class out of the stack, wherever they lie."""
    current, pop, push = cast(Any, (_get_current_function_mode_stack, _pop_mode, _push_mode))

    def become(stack: list[Any]) -> None:
        for _ in current():
            pop()
        for each in stack:
            push(each)

    before = current()
    become([each for each in before if not isinstance(each, kind)])
    try:
        yield
    finally:
        become(before)


def group_behind(args: Sequence[Any]) -> Any:
    """The process group among the arguments of a collective's operator."""
    for arg in reversed(args):
        if isinstance(arg, torch.ScriptObject) and "ProcessGroup" in str(arg._type()):
            return dist.ProcessGroup.unbox(arg)
        if isinstance(arg, str | dist.ProcessGroup):
            return _resolve_process_group(cast(Any, arg)) if isinstance(arg, str) else arg
    return None


def forget_fsdp(module: torch.nn.Module) -> None:
    """Let `fully_shard` take a module again, once all that it did to the module itself has been undone."""
    _module_state_mapping.pop(module, None)


def compiler_named(backend: Any) -> Any:
    return torch._dynamo.lookup_backend(backend)


def compiler_errors() -> tuple[type[Exception], ...]:
    return torch._dynamo.exc.TorchDynamoException, torch._dynamo.exc.FailOnRecompileLimitHit


def is_in_backward() -> bool:
    return torch._C._current_graph_task_id() != -1


def as_parameter(x: torch.Tensor, requires_grad: bool) -> torch.nn.Parameter:
    """`Parameter(x)` without its `detach`, which puts the empty part of another stage's DTensor on the CPU."""
    x.requires_grad_(requires_grad)._is_param = True
    return cast(torch.nn.Parameter, x)
