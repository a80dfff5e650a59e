"""What an expression may evaluate to, as far as the source shows."""

from __future__ import annotations

import enum
import itertools
import operator
from collections.abc import Hashable, Iterable
from typing import NamedTuple


class Kind(enum.Enum):
    TENSOR = enum.auto()
    NUMPY = enum.auto()
    NUMBER = enum.auto()
    STRING = enum.auto()
    NONE = enum.auto()
    LIST = enum.auto()
    TUPLE = enum.auto()
    DICT = enum.auto()
    DTYPE = enum.auto()
    API = enum.auto()  # a MindSpore module, class or function; `detail` is its name
    OBJECT = enum.auto()  # an instance of a MindSpore class, named by `detail`
    INSTANCE = enum.auto()  # an instance of a class of the tree
    CLASS = enum.auto()
    FUNCTION = enum.auto()
    MODULE = enum.auto()
    EXTERNAL = enum.auto()  # a name from another library; `detail` is its dotted path
    TORCH = enum.auto()  # a value that the source itself made with torch
    FOREIGN = enum.auto()  # untraced, but no MindSpore value can have reached it
    UNKNOWN = enum.auto()

    __hash__ = object.__hash__  # Enum's own is written in Python, and values are hashed all the time


class Value(NamedTuple):
    kind: Kind
    detail: Hashable = None


class Values(frozenset[Value]):
    """Everything that an expression may be. The empty set is a value not worked out yet."""

    __slots__ = ()

    @classmethod
    def of(cls, kind: Kind, detail: Hashable = None) -> Values:
        return _PLAIN[kind] if detail is None else cls([Value(kind, detail)])

    @classmethod
    def join(cls, parts: Iterable[Iterable[Value]]) -> Values:
        found = list(parts)
        return found[0] if len(found) == 1 and type(found[0]) is cls else cls(itertools.chain(*found))

    def are(self, *kinds: Kind, or_none: bool = True) -> bool:
        """Whether every possibility is of these kinds. `None` has no methods, so it usually does not count."""
        found = set(map(_KIND, self))
        if or_none:
            found.discard(Kind.NONE)
        return bool(found) and found.issubset(kinds)

    def include(self, *kinds: Kind) -> bool:
        for value in self:  # noqa: SIM110 (a hot loop, where `any` would cost a generator)
            if value[0] in kinds:
                return True
        return False

    def may_be(self, *kinds: Kind) -> bool:
        return not self or self.include(Kind.UNKNOWN, *kinds)

    def details(self, kind: Kind) -> list[Hashable]:
        return [value.detail for value in self if value.kind is kind]


_KIND = operator.itemgetter(0)
_PLAIN = {kind: Values([Value(kind)]) for kind in Kind}


class Items(NamedTuple):
    """The `detail` of a container: what any item may be, and each item of a tuple that is written out."""

    any: Values
    each: tuple[Values, ...] | None = None


class Shown(NamedTuple):
    """One thing that a tensor, an array or a number may be."""

    dtype: str  # empty if it was not traced
    is_scalar: bool = False
    kind: Kind = Kind.TENSOR
    extreme: str = ""  # "large" or "small", for a number that half precision cannot hold
