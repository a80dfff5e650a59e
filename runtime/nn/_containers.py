"""Containers that name their members' parameters as MindSpore does."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import torch

from .._cell.cells import RUNNING, Sequences, keep_running, named_parameters, rename_parameters
from .._cell.modes import adopt
from .._cell.module import Module
from .._state.parameters import name_of

__all__ = ["Cell", "CellDict", "CellList", "SequentialCell"]

Cell = Module


class _Container(Module):
    """A new member takes the prefix that the earlier members' names show. The first member gets none."""

    def _prefix(self) -> str:
        """What precedes the first member's key in its names. If the key occurs twice, the second member decides."""
        firsts = (
            (key, next(named_parameters(member), None)) for key, member in self._modules.items() if member is not None
        )
        samples = [
            (key, name_of(first[1]).split("."))
            for key, first in itertools.islice((pair for pair in firsts if pair[1]), 2)
            if first
        ]
        if not samples:
            return ""
        (key, parts), *second = samples
        places = [index for index, part in enumerate(parts) if part == key]
        confirmed = [index for index in places for other, names in second if names[index : index + 1] == [other]]
        return "".join(f"{part}." for part in parts[: (confirmed[:1] or places[-1:] or [0])[0]])

    def _put(self, key: str, member: torch.nn.Module, prefix: str | None = None) -> None:
        if not isinstance(member, torch.nn.Module):
            raise TypeError(f"{type(self).__name__} holds cells, not {type(member).__name__}")
        if self.auto_prefix:
            rename_parameters(member, f"{self._prefix() if prefix is None else prefix}{key}.")
        adopt(self, member)
        self._modules[key] = member
        self.__dict__.pop(RUNNING, None)

    def _renumber(self, members: list[Any]) -> None:
        prefix = self._prefix()
        self._modules.clear()
        for index, member in enumerate(members):
            adopt(self, member)
            self._modules[str(index)] = member
            if self.auto_prefix:
                rename_parameters(member, f"{prefix}{index}.")

    def _without(self, index: int | slice) -> list[Any]:
        members = list(self._modules.values())
        del members[index]
        return members

    def _fill(self, members: Iterable[tuple[Any, torch.nn.Module]]) -> None:
        """Name the first members without looking for a prefix, which their old names could suggest."""
        for key, member in members:
            self._put(str(key), member, prefix="")


class SequentialCell(torch.nn.Sequential, _Container):
    def __init__(self, *args: Any) -> None:
        super().__init__()
        members = args[0] if len(args) == 1 and not isinstance(args[0], torch.nn.Module) else args
        self._fill(members.items() if isinstance(members, Mapping) else enumerate(members))

    @property
    def cell_list(self) -> list[torch.nn.Module]:
        """The cells that run. A child that is inserted or assigned by name joins them only at the next renewal."""
        running: list[torch.nn.Module] = self.__dict__.get(RUNNING, list(self))
        return running

    @cell_list.setter
    def cell_list(self, cells: Iterable[torch.nn.Module]) -> None:
        self.__dict__[RUNNING] = list(cells)
        if self.cell_list == list(self):
            del self.__dict__[RUNNING]

    def forward(self, input_data: Any) -> Any:
        for cell in self.__dict__.get(RUNNING, self):
            input_data = cell(input_data)
        return input_data

    def __setattr__(self, name: str, value: Any) -> None:
        # PyTorch's tools replace children by assignment, and expect the new one to run.
        if isinstance(value, torch.nn.Module) and name not in self._modules:
            keep_running(self)
        super().__setattr__(name, value)

    def append(self, cell: torch.nn.Module) -> SequentialCell:
        self._put(str(len(self)), cell)
        return self

    def __setitem__(self, index: int, cell: torch.nn.Module) -> None:
        self._put(list(self._modules)[index], cell)

    def __delitem__(self, index: int | slice) -> None:
        self.__dict__.pop(RUNNING, None)
        if all(key.isdigit() for key in self._modules):
            self._renumber(self._without(index))
            return
        keys = list(self._modules)
        for key in keys[index] if isinstance(index, slice) else [keys[index]]:
            del self._modules[key]


class CellList(torch.nn.ModuleList, _Container):
    def __init__(self, *args: Iterable[torch.nn.Module], auto_prefix: bool = True) -> None:
        super().__init__()
        self.auto_prefix = auto_prefix
        if len(args) > 1:
            raise TypeError("CellList takes one list of cells")
        self._fill(enumerate(args[0] if args else ()))

    def append(self, cell: torch.nn.Module) -> CellList:
        self._put(str(len(self)), cell)
        return self

    def extend(self, cells: Iterable[torch.nn.Module]) -> CellList:
        prefix = self._prefix()
        for cell in cells:
            self._put(str(len(self)), cell, prefix)
        return self

    def insert(self, index: int, cell: torch.nn.Module) -> None:
        members = list(self)
        members.insert(index, cell)
        self._renumber(members)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return super().__getitem__(index)
        # MindSpore renumbers the parameters of a slice, which corrupts later checkpoints. That is not imitated.
        return CellList(list(self)[index], auto_prefix=False)

    def __setitem__(self, index: int, cell: torch.nn.Module) -> None:
        self._put(list(self._modules)[index], cell)

    def __delitem__(self, index: int | slice) -> None:
        self._renumber(self._without(index))


class CellDict(torch.nn.ModuleDict, _Container):
    def __init__(self, *args: Any, auto_prefix: bool = True) -> None:
        super().__init__()
        self.auto_prefix = auto_prefix
        self._fill(dict(*args).items())

    def __setitem__(self, key: str, cell: torch.nn.Module) -> None:
        self._put(key, cell)


Sequences.cell_class = SequentialCell
