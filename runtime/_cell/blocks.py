"""Compile a network block by block. Equal blocks share one graph, and each passes its own weights to it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeVar

import torch

from .._base import settings
from .._base.deferred import realized
from .._state.compiling import Backend, eagerly, requested_backend
from .cells import settle_names
from .forward import can_wrap_forward, forward_options, has_own_forward
from .marks import is_block, is_jit

__all__ = ["compile_blocks"]

Module = torch.nn.Module
_Net = TypeVar("_Net", bound=Module)


def compile_blocks(net: _Net, backend: Backend = "inductor") -> _Net:
    """Compile the `lazy_inline` cells of `net` in place, or if it has none, the repeated members of its lists.

    Cells whose `forward` is a `jit` function are compiled too. Names and `state_dict` keys do not change.
    """
    if not isinstance(net, Module):
        raise TypeError(f"compile_blocks takes a cell, not {type(net).__name__}")
    if not _compile(net, backend):
        raise ValueError(
            f"{type(net).__name__} has no lazy_inline cell, no jit cell and no list of repeated cells. "
            "Use torch.compile to compile it as a whole."
        )
    return net


def _compile(net: Module, backend: Backend) -> list[Module]:
    blocks = blocks_of(net)
    inside = {module for block in blocks for module in block.modules()}
    jit_cells = [each for each in net.modules() if each not in inside and is_jit(type(each).forward)]
    for module in net.modules():
        _stop_waiting(module)
        settle_names(module)  # a graph cannot do that for its layers
    for weight in () if settings.splits_weights() else Module.parameters(net):  # an optimizer hides the method
        realized(weight)
    blocks = [block for block in blocks + jit_cells if can_wrap_forward(block)]
    for block in blocks:
        forward_options(block).backend = backend
    return blocks


def blocks_of(net: Module) -> list[Module]:
    marked = list(_marked_blocks(net))
    if len(marked) > 1:
        return marked
    # A lone mark is often on the whole model, for the sake of MindSpore's pipelines.
    return list(_repeated_members(marked[0] if marked else net)) or marked


def _marked_blocks(module: Module) -> Iterator[Module]:
    """The innermost, since an outer graph would hold a copy of each inner one."""
    inner = [block for child in module.children() for block in _marked_blocks(child)]
    yield from inner or ([module] if is_block(module) else [])


def _repeated_members(module: Module) -> Iterator[Module]:
    is_list = isinstance(module, torch.nn.ModuleList | torch.nn.Sequential | torch.nn.ModuleDict)
    counts = Counter(type(child) for child in module.children() if is_list and has_own_forward(child))
    for child in module.children():
        yield from [child] if counts[type(child)] > 1 else _repeated_members(child)


def compile_if_requested(cell: Module) -> None:
    """Under `mstorch run --compile`, the outermost cell of a network finds its blocks when it is first called."""
    if requested_backend():
        cell.register_forward_pre_hook(_at_first_call)
        if is_block(cell):  # its `forward` is looked up before its hooks run
            forward_options(cell)


def _at_first_call(cell: Module, args: Any) -> None:
    if torch.compiler.is_compiling():
        eagerly(_at_first_call, cell, args)
    elif backend := requested_backend():
        _compile(cell, backend)


def _stop_waiting(cell: Module) -> None:
    hooks = cell._forward_pre_hooks
    for key in [key for key, hook in hooks.items() if hook is _at_first_call]:
        del hooks[key]
