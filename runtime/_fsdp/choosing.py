"""Which module is the network, which of its modules are blocks, and which of its weights stay whole."""

from __future__ import annotations

import gc
import weakref
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import torch

from .._base.origin import RUNTIME
from .._cell.marks import is_block
from .._state.records import Record, marked, owners
from .._state.shards import is_distributed
from .standing_in import STANDS_FOR

__all__ = ["blocks", "whole_weights"]

Module = torch.nn.Module

_LISTS = (torch.nn.ModuleList, torch.nn.Sequential, torch.nn.ModuleDict)
_UNCALLABLE = (torch.nn.ModuleList, torch.nn.ModuleDict, torch.nn.ParameterList, torch.nn.ParameterDict)
# For a smaller layer, a collective of its own costs more time than it saves memory.
_LEAST_LAYER_ELEMENTS = 2**18

# The weights of which the ranks hold different values.
own_values: weakref.WeakSet[Record] = weakref.WeakSet()


def networks_of(weights: Sequence[torch.Tensor]) -> list[Module]:
    """The fewest and smallest modules that hold these weights. A gradient function may only close over them."""
    # No module knows its parents, and stock containers pass through nothing of ours.
    modules = {*owners(), *(each for each in gc.get_objects() if issubclass(type(each), Module))}
    built = [each for each in modules if "_modules" in vars(each) and not isinstance(each, _UNCALLABLE)]
    left = {id(weight): index for index, weight in enumerate(weights)}
    held = {module: ids for module in built if (ids := left.keys() & _use_counts(module).keys())}
    sizes = {module: len(inner) for module in held if not any(map(is_optimizer, inner := list(module.modules())))}
    found: list[Module] = []
    while candidates := [module for module in sizes if held[module] <= left.keys()]:
        found.append(min(candidates, key=lambda x: (-len(held[x]), sizes[x], min(map(left.__getitem__, held[x])))))
        left = {key: index for key, index in left.items() if key not in held[found[-1]]}
    return found


def is_optimizer(module: Module) -> bool:
    return hasattr(type(module), "_takes_gradients")


def blocks(model: Module, skip: Collection[str] = ()) -> list[Module]:
    """The `lazy_inline` cells of `model` and the repeated members of its lists, each before the one that holds it.

    `skip` names attributes as "Class.attribute". What they hold stays in its parent's unit.
    """
    uses = _use_counts(model)
    found = dict.fromkeys(_blocks_below(model, frozenset(skip)))
    # FSDP2 cannot give one weight to two units.
    return [block for block in found if all(uses[key] == count for key, count in _use_counts(block).items())]


def _blocks_below(module: Module, skip: frozenset[str]) -> Iterator[Module]:
    if hasattr(module, "bprop"):  # it reads all its weights at once
        return
    is_list = isinstance(module, _LISTS)
    counts = Counter(map(type, module.children()) if is_list else ())
    for name, child in module.named_children():
        if any(f"{cls.__name__}.{name}" in skip for cls in type(module).__mro__):
            continue
        yield from _blocks_below(child, skip)
        size = sum(weight.numel() for weight in child.parameters())
        is_layer = f"{type(child).__module__}.".startswith(("torch.", RUNTIME)) and not child._modules
        is_repeated = counts[type(child)] > 1 and not (is_layer and size < _LEAST_LAYER_ELEMENTS)
        if size and (is_repeated or is_block(child)) and not isinstance(child, _UNCALLABLE):
            yield child


def _use_counts(module: Module) -> Counter[int]:
    return Counter(id(weight) for _, weight in module.named_parameters(remove_duplicate=False))


def whole_weights(model: Module) -> set[torch.nn.Parameter]:
    """The parameters that FSDP2 is to leave alone. A unit's must have one dtype, and be the same on all ranks."""
    # cuDNN keeps a recurrent layer's weights in one block of its own.
    recurrent = {x for each in model.modules() if isinstance(each, torch.nn.RNNBase) for x in each.parameters()}
    splittable = [x for x in model.parameters() if can_split(x) and not (_device(x).type == "cuda" and x in recurrent)]
    sizes: Counter[object] = Counter()
    for weight in splittable:
        sizes[weight.dtype, _device(weight)] += weight.numel()
    usual = max(sizes, key=sizes.__getitem__, default=None)
    return set(model.parameters()) - {x for x in splittable if (x.dtype, _device(x)) == usual}


def _device(weight: torch.Tensor) -> torch.device:
    return getattr(weight, STANDS_FOR, weight).device


def can_split(weight: torch.Tensor) -> bool:
    record = marked(weight)
    is_plain = isinstance(weight, torch.nn.Parameter) and not is_distributed(weight) and _device(weight).type != "meta"
    is_own = record is not None and (record.layerwise_parallel or record in own_values)
    return is_plain and weight.requires_grad and weight.ndim > 0 and weight.numel() > 0 and not is_own
