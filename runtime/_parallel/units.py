"""Decide which modules FSDP2 wraps, and watch one step to learn whether wrapping would change the program.

FSDP2 shows a weight in full only while its unit's `forward` runs, and only through the module's attributes. The trial
imitates that with stand-ins: a gradient that reaches an original shows that the program used it in some other way.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

from .._marks import is_block
from .._records import mark, marked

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


def _places(unit: Module, weights: Sequence[torch.Tensor]) -> Iterator[tuple[dict[str, Any], str]]:
    wanted = set(map(id, weights))
    for module in unit.modules():
        yield from ((module._parameters, key) for key, weight in module._parameters.items() if id(weight) in wanted)


class Trial:
    def __init__(self, weights: Sequence[torch.Tensor]) -> None:
        candidates = [weight for weight in weights if _can_be_sharded(weight)]
        usual_dtype = Counter(weight.dtype for weight in candidates).most_common(1)
        self._unplanned = {id(weight) for weight in candidates if weight.dtype == usual_dtype[0][0]}
        self.units: dict[Module, list[torch.nn.Parameter]] = {}
        self.stand_ins: dict[int, torch.nn.Parameter] = {}
        self.obstacle: str | None = None
        self.left_out: dict[int, str] = {}  # why FSDP2 cannot take a weight, by its id
        self._depth = 0
        self._swapped: dict[Module, list[tuple[dict[str, Any], str, torch.Tensor]]] = {}
        self._versions = [(weight, weight._version) for weight in candidates]
        self._hooks = [
            register_module_forward_pre_hook(self._enter),
            register_module_forward_hook(self._leave, always_call=True),
        ]

    def _enter(self, module: Module, args: Any) -> None:
        if self._depth == 0:
            fresh = plan_units(module, self._unplanned)
            self._unplanned -= {id(weight) for weights in fresh.values() for weight in weights}
            self.units |= fresh
        self._depth += 1
        if module in self.units and module not in self._swapped:
            places = list(_places(module, self.units[module]))
            self._swapped[module] = [(store, key, store[key]) for store, key in places]
            for store, key in places:
                store[key] = self._stand_in(store[key])

    def _stand_in(self, weight: torch.Tensor) -> torch.nn.Parameter:
        if id(weight) not in self.stand_ins:
            stand_in = self.stand_ins[id(weight)] = torch.nn.Parameter(weight.detach())
            if record := marked(weight):
                mark(stand_in, record)
        return self.stand_ins[id(weight)]

    def _leave(self, module: Module, args: Any, output: Any) -> None:
        self._depth -= 1
        for store, key, weight in self._swapped.pop(module, ()):
            store[key] = weight

    def end(self, obstacle: str | None = None) -> None:
        """Stop watching, and put the originals back."""
        for hook in self._hooks:
            hook.remove()
        for module in list(self._swapped):
            self._leave(module, (), None)
        for weight, version in self._versions:
            if weight._version != version:
                self.left_out[id(weight)] = "it assigns to a trainable weight during the forward pass"
        self._versions = []
        self.obstacle = self.obstacle or obstacle


def _can_be_sharded(weight: torch.Tensor) -> bool:
    record = marked(weight)
    is_plain = type(weight) is torch.nn.Parameter and weight.requires_grad and weight.ndim > 0
    return is_plain and not (record and record.layerwise_parallel)
