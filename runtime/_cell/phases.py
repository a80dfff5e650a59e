"""A serving `phase`, or any named one after `set_inputs`, is one graph, which keeps its first call's attributes.

Programs count on that: they set their flags for a prompt and for the later tokens once, and then change only `phase`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .._base.running import running

SERVING_PHASES = ("prefill", "increment")  # these have one graph each even without `set_inputs`
_GRAPHS = "_mstorch_graphs"
_CONSTANTS = (bool, int, float, str, type(None))
_NOT_THE_PROGRAMS = ("_mstorch", "_is_full_backward_hook", "_compiled_call_impl")
_OF_SET_TRAIN = ("train", "predict")


def keep_phases(cell: torch.nn.Module) -> None:
    vars(cell).setdefault(_GRAPHS, {})


def has_named_phase(cell: object) -> bool:
    """Inside a gradient function, the graph is that function's."""
    if not (isinstance(cell, torch.nn.Module) and hasattr(cell, _GRAPHS)) or running.gradient_depth:
        return False
    phase = vars(cell).get("phase")
    return isinstance(phase, str) and phase not in _OF_SET_TRAIN


def _constants(cell: torch.nn.Module) -> dict[str, Any]:
    found = ((name, x) for name, x in vars(cell).items() if isinstance(x, _CONSTANTS))
    return {name: x for name, x in found if name != "training" and not name.startswith(_NOT_THE_PROGRAMS)}


def call_in_phase(cell: torch.nn.Module, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    graphs, inputs = vars(cell)[_GRAPHS], (*enumerate(args), *kwargs.items())
    key = cell.phase, *((place, x) for place, x in inputs if isinstance(x, _CONSTANTS))
    if key not in graphs:
        before = [(each, _constants(each)) for each in cell.modules()]
        result = function(*args, **kwargs)
        # What the call itself assigns is no constant.
        graphs[key] = [(each, dict(kept.items() & _constants(each).items())) for each, kept in before]
        return result
    changed = [
        (attributes, name, value, attributes[name])
        for each, kept in graphs[key]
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
