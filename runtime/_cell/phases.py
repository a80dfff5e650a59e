"""A cell with `set_inputs` has one graph for each `phase`, which keeps the attributes of its first call.

Programs count on that: they set their flags for a prompt and for the later tokens once, and then change only `phase`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

_CONSTANTS = (bool, int, float, str, type(None))
_OWN = ("_mstorch", "_is_full_backward_hook", "_compiled_call_impl")
_OF_SET_TRAIN = ("train", "predict")

Attributes = list[tuple[torch.nn.Module, dict[str, Any]]]


def has_named_phase(cell: torch.nn.Module) -> bool:
    phase = vars(cell).get("phase")
    return isinstance(phase, str) and phase not in _OF_SET_TRAIN


def _constants(cell: torch.nn.Module) -> dict[str, Any]:
    """But for torch's and the runtime's own."""
    found = ((name, x) for name, x in vars(cell).items() if isinstance(x, _CONSTANTS))
    return {name: x for name, x in found if name != "training" and not name.startswith(_OWN)}


class Phases:
    def __init__(self) -> None:
        self._graphs: dict[Any, Attributes] = {}

    def call(self, cell: torch.nn.Module, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        inputs = (*enumerate(args), *kwargs.items())
        key = cell.phase, *((place, x) for place, x in inputs if isinstance(x, _CONSTANTS))
        if key not in self._graphs:
            before = [(each, _constants(each)) for each in cell.modules()]
            result = function(*args, **kwargs)
            # What the call itself assigns is no constant.
            self._graphs[key] = [(each, dict(kept.items() & _constants(each).items())) for each, kept in before]
            return result
        changed = [
            (attributes, name, value, attributes[name])
            for each, kept in self._graphs[key]
            for attributes in [vars(each)]
            for name, value in kept.items()
            if attributes.get(name, value) is not value
        ]
        for attributes, name, first, _ in changed:
            attributes[name] = first
        try:
            return function(*args, **kwargs)
        finally:
            for attributes, name, _, latest in changed:
                attributes[name] = latest
