"""The runtime's source files: what each statement binds and uses, and where each name is defined."""

from __future__ import annotations

import ast
import functools
import keyword
import re
from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from ...rules.questions.nodes import children, walk
from ..sources.source import split_lines

ROOT = Path(__file__).parents[2] / "runtime"
# A definition under one of these enters a table, so that nothing need name it.
_REGISTERS = re.compile(r"_hint|_method|carry_into_\w+|form|rule|_register")


class Place(NamedTuple):
    module: str  # dotted, from the runtime's top, which is ""
    name: str | None = None  # None: the module itself


def joined(*parts: str) -> str:
    return ".".join(filter(None, parts))


def file_of(name: str) -> Path | None:
    folder = ROOT.joinpath(*filter(None, name.split(".")))
    return next((path for path in (folder / "__init__.py", folder.with_suffix(".py")) if path.is_file()), None)


def chains(node: ast.AST, skipped: Container[ast.AST] = (), local: frozenset[str] = frozenset()) -> Iterator[list[str]]:
    """Each global name that `node` reads, with the attributes that follow it."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield from [[node.id, *attributes]] if node.id not in local and not isinstance(node.ctx, ast.Store) else []
    elif node not in skipped:
        inner = local | _locals(node) if isinstance(node, ast.FunctionDef) else local
        for child in children(node):
            yield from chains(child, skipped, inner if isinstance(child, ast.stmt) else local)


def _locals(function: ast.FunctionDef) -> frozenset[str]:
    spec = function.args
    names = {each.arg for each in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)}
    stored = [target for each in function.body if isinstance(each, ast.Assign) for target in each.targets]
    is_global = any(isinstance(each, ast.Global) for each in function.body)
    return frozenset(names | {each.id for each in stored if isinstance(each, ast.Name) and not is_global})


class RuntimeModule:
    def __init__(self, name: str, file: Path) -> None:
        self.name, self.file, self.is_package = name, file, file.stem == "__init__"
        self.text = file.read_text(encoding="utf-8")
        self.lines, self.tree = split_lines(self.text), ast.parse(self.text)
        self.is_dynamic = "globals()" in self.text  # it binds names that its text need not show
        self.binders: defaultdict[str, list[ast.stmt]] = defaultdict(list)
        self.imports: dict[str, Place] = {}
        self.foreign: dict[str, tuple[str, ast.alias]] = {}  # what it is imported from, if anything
        self.stars: list[str] = []
        self.effects: list[ast.stmt] = []  # statements that matter although they bind nothing that is used
        for statement in self.tree.body:
            self._read(statement)

    def source_of(self, statement: ast.ImportFrom) -> str:
        parts = [*filter(None, self.name.split("."))]
        return joined(*parts[: len(parts) + self.is_package - statement.level], statement.module or "")

    def _read(self, statement: ast.stmt) -> None:
        match statement:
            case ast.ImportFrom(level=level, names=aliases) if level:
                source = self.source_of(statement)
                self.stars += [source for each in aliases if each.name == "*"]
                self.imports |= {x.asname or x.name: Place(source, x.name) for x in aliases if x.name != "*"}
            case ast.ImportFrom(names=aliases) | ast.Import(names=aliases):
                source = getattr(statement, "module", "")
                self.foreign |= {x.asname or x.name.partition(".")[0]: (source, x) for x in aliases}
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                self.binders[name].append(statement)
                marks = (ast.unparse(getattr(each, "func", each)) for each in statement.decorator_list)
                self.effects += [statement] if any(map(_REGISTERS.fullmatch, marks)) else []
            case ast.Expr(value=ast.Constant()):
                pass
            case _:
                self._read_other(statement)

    def _read_other(self, statement: ast.stmt) -> None:
        """An assignment, a call, or a compound statement."""
        targets = getattr(statement, "targets", None) or [getattr(statement, "target", statement)]
        nodes = [node for target in targets for node in walk(target)]
        names = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
        names += [node.asname or node.name for node in nodes if isinstance(node, ast.alias)]
        for name in names:
            self.binders[name].append(statement)
        is_plain = isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign) and bool(names)
        is_plain = is_plain and not any(_REGISTERS.fullmatch(chain[0]) for chain in chains(statement))
        is_namespace = ast.unparse(statement).startswith(("globals().update(", "if TYPE_CHECKING:"))
        if not (is_plain or is_namespace):
            self.effects.append(statement)

    @property
    def further(self) -> str | None:
        """The module that this package's `__getattr__` imports, and looks names up in."""
        name = joined(self.name, "_further")
        return name if self.is_package and file_of(name) else None

    @functools.cached_property
    def spelled(self) -> set[str]:
        """The words of its strings that are no sentences."""
        texts = [x.value for x in walk(self.tree) if isinstance(x, ast.Constant) and isinstance(x.value, str)]
        words = {word for text in texts if not text.rstrip().endswith(".") for word in re.findall(r"\w+", text)}
        return words.difference(keyword.kwlist)

    @functools.cached_property
    def listed(self) -> set[str] | None:
        """The names that `__all__` spells out."""
        statements = self.binders.get("__all__")
        constants = [node for each in statements or () for node in walk(each) if isinstance(node, ast.Constant)]
        return {str(each.value) for each in constants} if statements else None


@functools.cache
def module(name: str) -> RuntimeModule:
    file = file_of(name)
    assert file is not None, name
    return RuntimeModule(name, file)


def definition(place: Place) -> Place | None:
    """Where a name that a module has comes from, through any imports."""
    owner, name = module(place.module), place.name
    if name is None or name in owner.binders or name in owner.foreign:
        return place
    source = owner.imports.get(name)
    if source and source != place:
        return definition(source)
    if owner.is_package and file_of(joined(owner.name, name)):
        return Place(joined(owner.name, name))
    for star in map(module, reversed(owner.stars)):
        is_public = name in star.listed if star.listed is not None else not name.startswith("_")
        if is_public and (found := definition(Place(star.name, name))):
            return found
    return place if owner.is_dynamic and name in (owner.listed or ()) else None


def makers(place: Place, or_all: bool = True) -> list[str]:
    """The modules that may bind a name through `globals()`: those that mention it, or else all."""

    def dynamic(owner: RuntimeModule) -> Iterator[RuntimeModule]:
        yield from [owner] if owner.is_dynamic else []
        yield from (each for star in owner.stars for each in dynamic(module(star)))

    found = list(dynamic(module(place.module)))
    likely = [each for each in found if place.name in each.spelled]
    return [each.name for each in likely or (found if or_all else ())]
