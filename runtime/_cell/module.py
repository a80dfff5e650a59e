"""The base class of converted cells."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch

from .._base import settings
from .._base.programs import call_cell
from .._base.running import running
from .._state.keys import with_torch_keys
from .._state.parameters import ParameterTuple
from .._state.records import authored_name, claim, is_new, marked, record_of
from . import cells, inquiries
from .blocks import compile_if_requested
from .core import Core
from .core import alias as alias
from .forward import forward_options
from .phases import SERVING_PHASES
from .recompute.holders import Markable, note_holder


class Module(Core):
    """A `torch.nn.Module` with what a Cell does differently.

    It starts in inference mode, keeps tensor attributes as buffers outside the `state_dict`, treats assignment to a
    parameter as an update, and knows its parameters' MindSpore names. `device` is where its constants belong.

    A runtime layer lists the stock class first, `class Dense(torch.nn.Linear, Module)`, and may set
    `_mindspore_names`, which maps torch's keys to MindSpore's. The MindSpore names then work as attributes too.
    """

    # What subclasses read, and may set. None of it changes what a call computes.
    phase = "train"
    param_prefix = ""
    bprop_debug = False
    requires_grad = False

    def __init__(self, auto_prefix: bool = True, flags: Mapping[str, Any] | None = None) -> None:
        super().__init__(auto_prefix)
        if flags:
            cells.add_flags(self, **flags)
        if hasattr(type(self), "bprop"):
            forward_options(self)
        compile_if_requested(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        for part in (*state.values(), *self._modules.values()):
            note_holder(self, part)

    @property
    def parameter_layout_dict(self) -> dict[str, tuple[Any, ...]]:
        return cells.parameter_layouts(self)

    @property
    def _auto_prefix(self) -> bool:
        return self.auto_prefix

    def _get_attr_from_cell(self, network: Any) -> None:
        """MindSpore hands compiler options on from a wrapped cell here."""

    @property
    def _primitives(self) -> dict[str, Markable]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Markable)}

    def _set_parameter(self, name: str, value: torch.nn.Parameter) -> None:
        super()._set_parameter(name, value)
        if is_new(self, name, value):
            claim(self)

    def _set_object(self, name: str, value: Any) -> None:
        super()._set_object(name, value)
        note_holder(self, value)
        if name == "phase" and isinstance(value, str) and value in SERVING_PHASES:
            cells.follow_phases(self)
        elif isinstance(value, ParameterTuple):
            self._hold(name, value)
        elif isinstance(value, torch.nn.Module):
            if self.auto_prefix:
                cells.rename_parameters(value, f"{authored_name(name)}.")
            else:
                for module in value.modules():
                    claim(module)
            # Members that join an empty container later get no prefix.
            is_container = isinstance(value, torch.nn.Sequential | torch.nn.ModuleList | torch.nn.ModuleDict)
            if not self.auto_prefix or (is_container and next(value.parameters(), None) is None):
                cells.check_names_at_first_call(self)

    def _hold(self, attribute: str, members: ParameterTuple) -> None:
        """List the members under their own names. Those that no module stores yet are stored here."""
        held = self.__dict__.setdefault(cells.HELD, {})
        for index, member in enumerate(members):
            record = marked(member) or record_of(member)
            if record is None:
                continue
            if record.name is None:
                record.name = f"Parameter${sum(key.startswith('Parameter$') for key in held) + 1}"
            held[record.name] = len(self._parameters), ParameterTuple([member])
            if record.module() is None and isinstance(member, torch.nn.Parameter):
                self.register_parameter(f"{attribute}_{index}", member)
        claim(self)

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        """A weight may have torch's key or MindSpore's name."""
        return super().load_state_dict(with_torch_keys(self, state_dict), strict, assign)


def watch_cells() -> None:
    """Only the global modes pay for seeing where a program begins: the method exists while it is needed."""
    if settings._get_parallel_mode() in settings.GLOBAL_MODES or running.instead_of_programs:
        Module.__call__ = call_cell  # type: ignore[method-assign]
    elif "__call__" in vars(Module):
        del Module.__call__


settings.followers.append(watch_cells)

for _name, _function in inquiries.METHODS.items():
    setattr(Module, _name, _function)
