"""What a torch function needs in order to run on parts of its operands.

DTensor's own rules are silently wrong for several losses and norms, and slow on meshes of many axes. So each function
here names the dimensions of its operands and results, as `einsum` does, and one piece of code runs them all.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import torch

from .cuts import Label, Labels
from .fakes import tree_map_only


class Operand:
    """One occurrence of a tensor among a call's arguments. A rule sets its `labels`, or else it is gathered."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor, self.shape = tensor, tuple(tensor.shape)
        self.ndim = len(self.shape)
        self.labels: Labels = (None,) * self.ndim

    def name(self, labels: Iterable[Label]) -> Labels:
        """Set and return the labels. A dimension of one element may broadcast, so it keeps none."""
        labels = tuple(labels)
        self.labels = tuple(None if size == 1 else label for size, label in zip(self.shape, labels, strict=True))
        return labels

    def name_all_but(self, dims: Iterable[int] = ()) -> Labels:
        whole = {dim % max(self.ndim, 1) for dim in dims}
        return self.name(None if dim in whole else dim for dim in range(self.ndim))

    def broadcast_to(self, labels: Labels) -> None:
        self.name(((None,) * self.ndim + labels)[len(labels) :])


class Part(Protocol):
    """This rank's part of a call."""

    def __call__(self, operand: Operand) -> torch.Tensor: ...
    def plainly(self) -> Any: ...
    def count(self, *labels: Label) -> int: ...
    def index(self, label: Label) -> int: ...


@dataclass
class Signature:
    """Labels that the result lacks are reduced: the ranks' results are combined with `combine`."""

    result: Labels | None = None  # None: all results are whole
    combine: str = "sum"
    # Stands in for the plain call on parts, where an argument holds a size or must count only once.
    local: Callable[[Part], Any] | None = None
    # If a `coupled` label is split, `composed` runs instead on whole tensors, and is made of simpler functions.
    composed: Callable[[], Any] | None = None
    coupled: Sequence[Label] = ()
    limits: dict[Label, int] = field(default_factory=dict)
    is_heavy: bool = False
    is_random: bool = False


Rule = Callable[..., Signature | None]
_Rule = TypeVar("_Rule", bound=Rule)
RULES: dict[str, Rule] = {}


def rule(names: str) -> Callable[[_Rule], _Rule]:
    """A rule takes the function's own arguments, with operands for tensors. It returns None to have them gathered."""

    def register(function: _Rule) -> _Rule:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


class Call:
    def __init__(
        self, name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], rule: Rule | None
    ) -> None:
        self.name, self.function = name, function
        self.operands: list[Operand] = []
        self.args, self.kwargs = tree_map_only(torch.Tensor, self._operand, (tuple(args), kwargs))
        self._places = [index for index, arg in enumerate(self.args) if isinstance(arg, Operand)]
        found = rule and self._by(rule)
        self.has_rule, self.signature = found is not None, found or Signature()
        if found is None:
            for operand in self.operands:
                operand.name((None,) * operand.ndim)

    def _operand(self, tensor: torch.Tensor) -> Operand:
        self.operands.append(Operand(tensor))
        return self.operands[-1]

    def _by(self, rule: Rule) -> Signature | None:
        try:
            return rule(*self.args, **self.kwargs)
        except (TypeError, ValueError, AttributeError, IndexError):
            return None  # an overload that the rule does not know, or wrong arguments that torch will explain

    def with_operands(self, value_of: Callable[[Operand], torch.Tensor]) -> Any:
        args, kwargs = tree_map_only(Operand, value_of, (self.args, self.kwargs))
        return self.function(*args, **kwargs)

    def with_tensors(self, tensors: Sequence[torch.Tensor]) -> Any:
        """With one tensor for each operand."""
        if len(self._places) < len(tensors):
            return self.with_operands(dict(zip(self.operands, tensors, strict=True)).__getitem__)
        args = list(self.args)
        for index, x in zip(self._places, tensors, strict=True):
            args[index] = x
        return self.function(*args, **self.kwargs)

    @property
    def tensors(self) -> list[torch.Tensor]:
        return [operand.tensor for operand in self.operands]

    @property
    def extents(self) -> dict[Label, int]:
        """For each label, the number that a count of parts must divide."""
        found = dict(self.signature.limits)
        for operand in self.operands:
            for label, size in zip(operand.labels, operand.shape, strict=True):
                if label is not None:
                    found[label] = math.gcd(found.get(label, size), size) if size else 1
        return found


def dims_of(dim: Any, ndim: int) -> list[int]:
    """A `dim` argument as a list. None and an empty list mean all."""
    dims = [] if dim is None else list(dim) if isinstance(dim, tuple | list) else [dim]
    return [each % max(ndim, 1) for each in dims] or list(range(ndim))


def sizes_in(args: Sequence[Any]) -> list[int]:
    """The numbers of `f(2, 3)` or `f((2, 3))`."""
    return [size.__index__() for size in (args[0] if len(args) == 1 and isinstance(args[0], tuple | list) else args)]
