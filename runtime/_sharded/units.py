"""Decide which modules FSDP2 wraps in the semi-automatic and automatic modes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

import torch

from .._cell.marks import is_block

Module = torch.nn.Module


def _weights_in(module: Module, wanted: set[int]) -> list[torch.nn.Parameter]:
    return [weight for weight in module.parameters() if id(weight) in wanted]


def plan_units(
    called: Module, wanted: set[int], blocks: Collection[Module] = ()
) -> dict[Module, list[torch.nn.Parameter]]:
    """The units inside a module that the step calls, innermost first, each with the weights that it gathers.

    They are its `lazy_inline` cells, the given `blocks`, and the network itself.
    """
    weights = _weights_in(called, wanted)
    if not weights:
        return {}
    root = called
    # Wrappers such as a loss cell stay outside, so that the network alone is what evaluation calls.
    while inner := next((child for child in root.children() if len(_weights_in(child, wanted)) == len(weights)), None):
        if type(inner).forward is Module.forward or any(id(weight) in wanted for weight in root.parameters(False)):
            break
        root = inner
    uses = _use_counts(root)
    units: dict[Module, list[torch.nn.Parameter]] = {}
    inner_units = [each for each in root.modules() if each is not root and (is_block(each) or each in blocks)]
    for module in [*reversed(inner_units), root]:
        taken = {id(weight) for unit in units.values() for weight in unit}
        own = _weights_in(module, wanted - taken)
        is_tied_outside = any(count != uses[key] for key, count in _use_counts(module).items())
        if module is root or (own and not is_tied_outside):
            units[module] = own
    return units


def _use_counts(module: Module) -> Counter[int]:
    return Counter(id(weight) for _, weight in module.named_parameters(remove_duplicate=False))
