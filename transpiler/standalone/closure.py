"""All the statements of the runtime that some names need."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ...rules.questions.nodes import walk
from .modules import ROOT, Place, RuntimeModule, chains, definition, joined, makers, module


@dataclass(frozen=True)
class Rules:
    """What the source of the runtime does not show."""

    replaced: Mapping[Place, Place] = field(default_factory=dict)
    implied: Mapping[Place, Sequence[str]] = field(default_factory=dict)  # modules that fill a table on import
    # By module and namespace: all that it can ask that namespace for.
    looked_up: Mapping[tuple[str | None, str], Collection[str]] = field(default_factory=dict)
    indivisible: Sequence[str] = ()  # packages
    is_idle: Callable[[RuntimeModule, ast.AST, ast.stmt], bool] = lambda owner, holder, statement: False


@dataclass
class Part:
    """What is copied of one module."""

    is_whole: bool = False
    statements: set[ast.stmt] = field(default_factory=set)
    skipped: set[ast.stmt] = field(default_factory=set)  # inside those
    imports: dict[str, Place] = field(default_factory=dict)
    foreign: set[str] = field(default_factory=set)
    stars: set[str] = field(default_factory=set)


def _has(owner: str | None, name: str) -> bool:
    return owner is not None and bool(definition(Place(owner, name)) or makers(Place(owner, name), or_all=False))


def is_further(place: Place) -> bool:
    """Whether a name that the package does not define may be among those that it loads on first use."""
    return bool(definition(Place(module(place.module).further or "", place.name))) or not makers(place, or_all=False)


class Closure:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.parts: defaultdict[str, Part] = defaultdict(Part)
        self.defined: set[Place] = set()
        self.loaded: set[str] = set()  # for their effects
        self._pending: list[tuple[RuntimeModule, ast.stmt]] = []

    def add(self, owner: str, chain: Sequence[str]) -> None:
        """Make `owner.a.b` work. A module that is used as a value must have everything."""
        self._follow(Place(owner), chain)
        while self._pending:
            self._read(*self._pending.pop())

    def _follow(self, place: Place | None, chain: Sequence[str], user: str | None = None) -> None:
        for name in chain:
            if place is None or place.name is not None:
                return
            place = self._bind(module(place.module), name)
        if place is None or place.name is not None:
            return
        if (user, place.module) not in self.rules.looked_up:
            self._whole(place.module)
        for name in sorted(self.rules.looked_up.get((user, place.module), ())):
            if _has(place.module, name) or _has(module(place.module).further, name):
                self._bind(module(place.module), name)

    def _bind(self, owner: RuntimeModule, name: str) -> Place | None:
        part, found = self._part(owner.name), definition(here := Place(owner.name, name))
        found = self.rules.replaced.get(found, found) if found else None
        if found is None and (source := owner.imports.get(name)) and source.name and source != here:
            part.imports[name] = source  # which binds it on first use, or through `globals()`
            return self._bind(module(source.module), source.name)
        if found is None and owner.further and is_further(here):
            self._bind(module(owner.further), name)
            if _has(owner.further, name):  # a name that neither spells out is looked for in both
                self._bind(owner, "__getattr__")
                return None
        if found is None:
            for maker in makers(here):
                self._whole(maker)
                part.stars |= {maker} - {owner.name}
            if "__getattr__" in owner.binders:  # which says that it is not supported
                self._bind(owner, "__getattr__")
            return None
        if found.name is None and "__getattr__" in owner.binders and f'"{name}"' in owner.text:  # loaded on first use
            self._bind(owner, "__getattr__")
        elif found != here:
            part.imports[name] = found
        self._define(found)
        return found

    def _part(self, name: str) -> Part:
        if name not in self.parts:
            self.parts[name] = Part()
            self._part(name.rpartition(".")[0])
            for package in (each for each in self.rules.indivisible if f"{name}.".startswith(f"{each}.")):
                for file in sorted((ROOT / package).rglob("*.py")):
                    self._whole(joined(*file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"))
        return self.parts[name]

    def _define(self, place: Place) -> None:
        part, owner = self._part(place.module), module(place.module)
        if place.name is None or place in self.defined:
            return
        self.defined.add(place)
        if place.name == "__getattr__" and owner.further:
            self._part(owner.further)
        if place.name in owner.foreign:
            part.foreign.add(place.name)
        elif owner.is_dynamic and place.name not in owner.binders:
            self._whole(owner.name)
        else:
            self._keep(owner, [*owner.binders[place.name], *owner.effects])
        for name in self.rules.implied.get(place, ()):
            self.loaded.add(name)
            self._keep(module(name), module(name).effects)

    def _whole(self, name: str) -> None:
        part, owner = self._part(name), module(name)
        if not part.is_whole:
            part.is_whole = True
            self._keep(owner, owner.tree.body)
            for bound in list(owner.binders):
                self._define(Place(name, bound))
            if owner.further:
                self._whole(owner.further)

    def _keep(self, owner: RuntimeModule, statements: Sequence[ast.stmt]) -> None:
        part = self._part(owner.name)
        for statement in statements:
            if statement not in part.statements and not self.rules.is_idle(owner, owner.tree, statement):
                part.statements.add(statement)
                self._pending.append((owner, statement))

    def _read(self, owner: RuntimeModule, statement: ast.stmt) -> None:
        part = self.parts[owner.name]
        if ast.unparse(getattr(statement, "test", ast.Pass())) == "TYPE_CHECKING":
            self._bind(owner, "TYPE_CHECKING")
            return
        for holder in (each for each in walk(statement) if isinstance(each, ast.ClassDef | ast.FunctionDef)):
            part.skipped.update(each for each in holder.body if self.rules.is_idle(owner, holder, each))
        for node in walk(statement):
            if isinstance(node, ast.ImportFrom) and node.level:
                self._import(owner, node, node is statement and not owner.is_package)
        for first, *rest in chains(statement, part.skipped):
            if first in owner.binders or first in owner.foreign or definition(Place(owner.name, first)):
                self._follow(Place(owner.name), [first, *rest], owner.name)

    def _import(self, owner: RuntimeModule, statement: ast.ImportFrom, is_followed: bool) -> None:
        """One that is copied as it stands. A module is needed whole, unless each use of it `is_followed`."""
        source = owner.source_of(statement)
        for alias in statement.names:
            found = Place(source) if alias.name == "*" else self._bind(module(source), alias.name)
            if found and found.name is None and (alias.name == "*" or not is_followed):
                self._follow(found, (), owner.name)
