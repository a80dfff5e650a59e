"""Cells and primitives without MindSpore's parameter names."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, ValuesView
from typing import Any

import torch

from .._cell.core import Core
from .._cell.modes import adopt
from .._state.records import authored_name


class Module(Core):
    def set_train(self, mode: bool = True) -> Module:
        return self.train(bool(mode))

    def cells_and_names(self, cells: Any = None, name_prefix: str = "") -> Iterator[tuple[str, torch.nn.Module]]:
        for path, module in self.named_modules(cells, name_prefix):
            yield ".".join(map(authored_name, path.split("."))), module

    def name_cells(self) -> dict[str, torch.nn.Module]:
        return {authored_name(name): child for name, child in self.named_children()}

    def cells(self) -> ValuesView[torch.nn.Module]:
        return dict(self.named_children()).values()


class _Container(Module):
    def add_module(self, name: str, module: torch.nn.Module | None) -> None:
        super().add_module(name, module)
        self.__dict__.pop("_running", None)
        if module is not None:
            adopt(self, module)


class SequentialCell(torch.nn.Sequential, _Container):
    def __init__(self, *args: Any) -> None:
        super().__init__()
        members = args[0] if len(args) == 1 and not isinstance(args[0], torch.nn.Module) else args
        for key, member in members.items() if isinstance(members, Mapping) else enumerate(members):
            adopt(self, member)
            self._modules[str(key)] = member

    def __setattr__(self, name: str, value: Any) -> None:
        """As in MindSpore, a child that is assigned under a new name does not run."""
        if isinstance(value, torch.nn.Module) and name not in self._modules:
            self.__dict__.setdefault("_running", len(self))
        super().__setattr__(name, value)

    def forward(self, input_data: Any) -> Any:
        for cell in list(self)[: self.__dict__.get("_running")]:
            input_data = cell(input_data)
        return input_data


class CellList(torch.nn.ModuleList, _Container):
    def __init__(self, cells: Any = None, *, auto_prefix: bool = True) -> None:
        super().__init__(cells)


class Primitive:
    forward: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)
