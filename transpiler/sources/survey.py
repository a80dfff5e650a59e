"""A first, cheap look at every file: what it imports, and what it shows of the dialect."""

from __future__ import annotations

import ast
import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ...rules.checks.imports import IMPORTERS, MINDSPORE_LIBRARIES, imported_by_name, importer_calls
from ...rules.interface.dialect import REMOVED_APIS, Dialect, Mode
from ...rules.questions import names
from ...rules.questions.nodes import callee_name, children, is_main_guard, walk
from ...rules.questions.splitting import SETTER, may_ask_to_split
from .layout import FOREIGN_LIBRARIES, TORCH_LIBRARIES, Layout, Parts
from .notebook import is_notebook
from .source import Source, split_lines

_FALLBACK_TEST = re.compile(r"hasattr|version|signature", re.IGNORECASE)
_DIALECT_WORDS = {"GRAPH_MODE", "PYNATIVE_MODE", "mint", *(api.rpartition(".")[2] for api in REMOVED_APIS)}
_QUOTED_PACKAGE = re.compile(rf"""["'](mindspore|{"|".join(MINDSPORE_LIBRARIES)})[."']""")
_WITHOUT_TENSORS = FOREIGN_LIBRARIES | {
    "addict", "click", "colorama", "loguru", "omegaconf", "packaging", "psutil", "rich", "ruamel", "setuptools",
    "tabulate", "tensorboardX", "termcolor", "typing_extensions", "wandb", "yacs",
}  # fmt: skip
_OLD_VERSION = (2, 0)
# One stale file does not date a large library: this share of its MindSpore files must use removed APIs.
_OLD_SHARE = 0.05


@dataclass
class Survey:
    characters: int = 0
    imports: set[PurePosixPath] = field(default_factory=set)
    packages: set[PurePosixPath] = field(default_factory=set)  # the `__init__.py` files that those imports run
    uses_mindspore: bool = False
    names_mindspore: bool = False  # it imports MindSpore by a string
    libraries: set[str] = field(default_factory=set)  # those on MindSpore that it imports from outside the tree
    uses_torch: bool = False
    uses_deepspeed: bool = False
    imports_unseen: bool = False  # code from outside the tree that may make tensors
    modes: Counter[Mode] = field(default_factory=Counter)
    script_modes: Counter[Mode] = field(default_factory=Counter)  # those of them under its `__main__` guard
    uses_new_api: bool = False
    guards_imports: bool = False  # an import stands directly under a `try` or a `with`
    may_split: bool = False
    removed_api: tuple[str, int] | None = None

    @property
    def needs_mindspore(self) -> bool:
        return self.uses_mindspore or self.names_mindspore or bool(self.libraries)


def survey(source: Source, tree: ast.Module, layout: Layout) -> Survey:
    found = Survey(len(source.text))
    aliases: dict[str, str] = {}
    for statement in statements(tree):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            _note_import(found, aliases, statement, source.path, layout)
        elif isinstance(statement, ast.Try | ast.With):
            found.guards_imports |= any(isinstance(each, ast.Import | ast.ImportFrom) for each in statement.body)
    if any(word in source.text for word in IMPORTERS) and _QUOTED_PACKAGE.search(source.text):
        _note_imports_by_name(found, tree, source.path, layout)
    found.may_split = SETTER in source.text and any(map(may_ask_to_split, statements(tree)))
    if aliases and any(word in source.text for word in _DIALECT_WORDS):
        spellings = _DIALECT_WORDS | {name for name, api in aliases.items() if _DIALECT_WORDS & {*api.split(".")}}
        lines = enumerate(split_lines(source.text), 1)
        telling = re.compile("|".join(spellings))
        _note_dialect(found, aliases, tree, [number for number, line in lines if telling.search(line)])
    return found


def statements(node: ast.AST) -> Iterator[ast.AST]:
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if hasattr(node, "body") or isinstance(node, ast.Match):
            for block in ("body", "orelse", "handlers", "finalbody", "cases"):
                pending += getattr(node, block, ())


def _note_import(
    found: Survey, aliases: dict[str, str], statement: ast.Import | ast.ImportFrom, path: PurePosixPath, layout: Layout
) -> None:
    for alias in statement.names:
        is_from = isinstance(statement, ast.ImportFrom)
        module = getattr(statement, "module", None) or "" if is_from else alias.name
        level = getattr(statement, "level", 0)
        if not level:
            _note_library(found, module, path, layout)
        if (key := layout.find(path, module, level)) is not None:
            _note_modules(found, layout, key, (*key, alias.name) if is_from else key)
        elif not level and (api := names.module(module)) is not None:
            found.uses_mindspore = True
            api = names.member(api, alias.name) if is_from else api if alias.asname else names.ROOT
            aliases[alias.asname or alias.name.partition(".")[0]] = api
        else:
            top = "" if level else module.partition(".")[0]
            found.uses_torch |= top in TORCH_LIBRARIES
            found.uses_deepspeed |= top == "deepspeed"
            found.imports_unseen |= top not in _WITHOUT_TENSORS


def _note_library(found: Survey, module: str, path: PurePosixPath, layout: Layout) -> None:
    if (name := module.partition(".")[0]) in MINDSPORE_LIBRARIES and not layout.holds(path, module):
        found.libraries.add(name)


def _note_imports_by_name(found: Survey, tree: ast.Module, path: PurePosixPath, layout: Layout) -> None:
    nodes = list(walk(tree))
    aliases, calls = [x for x in nodes if isinstance(x, ast.alias)], [x for x in nodes if isinstance(x, ast.Call)]
    for module in map(imported_by_name, importer_calls(aliases, calls)):
        found.names_mindspore |= module.partition(".")[0] == "mindspore"
        _note_library(found, module.rstrip("."), path, layout)


def _note_modules(found: Survey, layout: Layout, *keys: Parts) -> None:
    found.imports.update(layout.files[key] for key in keys if key in layout.files)
    parents = [keys[0][:end] for end in range(len(keys[0]))]
    found.packages.update(layout.files[key] for key in parents if key in layout.files)


def _note_dialect(found: Survey, aliases: Mapping[str, str], tree: ast.Module, lines: list[int]) -> None:
    """`lines` are those that spell a name which can show the dialect."""

    def api_of(node: ast.AST) -> str | None:
        if isinstance(node, ast.Attribute):
            base = api_of(node.value) if isinstance(node.value, ast.Name | ast.Attribute) else None
            return None if base is None else names.member(base, node.attr)
        return aliases.get(node.id) if isinstance(node, ast.Name) else None

    guarded_names = {
        alias.asname or alias.name
        for statement in statements(tree)
        if is_fallback(statement)
        for inner in statements(statement)
        if isinstance(inner, ast.ImportFrom)
        for alias in inner.names
    }
    script = [range(each.lineno, (each.end_lineno or 0) + 1) for each in tree.body if is_main_guard(each)]
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]
    while pending:
        node, guarded = pending.pop()
        if isinstance(node, ast.stmt) and not _touches(node, lines):
            continue
        if isinstance(node, ast.Compare):
            continue  # asking for the mode does not set it
        if (api := api_of(node)) is None:
            guarded = guarded or is_fallback(node)
            pending += [(child, guarded) for child in children(node)]
        elif api in ("GRAPH_MODE", "PYNATIVE_MODE"):
            mode: Mode = "graph" if api == "GRAPH_MODE" else "pynative"
            found.modes[mode] += 1
            found.script_modes[mode] += any(getattr(node, "lineno", 0) in span for span in script)
        elif api.startswith("mint.") and not guarded:
            found.uses_new_api = True
        elif api in REMOVED_APIS and not guarded and getattr(node, "id", None) not in guarded_names:
            found.removed_api = (api, getattr(node, "lineno", 1))


def _touches(statement: ast.stmt, lines: list[int]) -> bool:
    first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
    return bisect.bisect_left(lines, first) < bisect.bisect_right(lines, statement.end_lineno or first)


def is_fallback(node: ast.AST) -> bool:
    if isinstance(node, ast.With):
        return any(
            isinstance(x.context_expr, ast.Call) and callee_name(x.context_expr) == "suppress" for x in node.items
        )
    is_check = isinstance(node, ast.If | ast.IfExp) and not isinstance(node.test, ast.BinOp)
    return isinstance(node, ast.Try) or (is_check and any(map(_names_a_version, ast.walk(getattr(node, "test", node)))))


def _names_a_version(node: ast.AST) -> bool:
    return bool(_FALLBACK_TEST.search(getattr(node, "id", None) or getattr(node, "attr", "")))


def infer_dialect(
    surveys: Mapping[PurePosixPath, Survey], version: tuple[int, int] | None, mode: Mode | None
) -> tuple[Dialect, list[str]]:
    """The dialect, with the evidence for each part that was not given."""
    reasons = []
    old = [(path, each.removed_api) for path, each in surveys.items() if each.removed_api]
    if version is None and old:
        path, (api, line) = old[0]
        is_typical = len(old) >= _OLD_SHARE * sum(each.uses_mindspore for each in surveys.values())
        is_old = is_typical and not any(each.uses_new_api for each in surveys.values())
        version = _OLD_VERSION if is_old else None
        place = path if is_notebook(path) else f"{path}:{line}"
        reasons.append(f"{'' if is_old else 'although '}{place} uses {api}, which 2.10 lacks")
    named = _modes_in_use(surveys)
    modes = sum(named.values(), Counter[Mode]())
    if mode is None and modes["graph"] and modes["graph"] >= modes["pynative"]:
        mode = "graph"
        reasons.append(f"{next(path for path, each in named.items() if each['graph'])} sets GRAPH_MODE")
    default = Dialect()
    return Dialect(version or default.version, mode or default.mode), reasons


def _modes_in_use(surveys: Mapping[PurePosixPath, Survey]) -> dict[PurePosixPath, Counter[Mode]]:
    """A module's own demo does not run for those who import it, and counts only where nothing else names a mode."""
    imported = {path for each in surveys.values() for path in each.imports}
    in_use = {
        path: each.modes - each.script_modes if path in imported else each.modes for path, each in surveys.items()
    }
    return in_use if any(in_use.values()) else {path: each.modes for path, each in surveys.items()}


def projects(surveys: Mapping[PurePosixPath, Survey]) -> list[list[PurePosixPath]]:
    """Group the files that imports connect, so that each group can be indexed by itself."""
    neighbours: defaultdict[PurePosixPath, set[PurePosixPath]] = defaultdict(set)
    for path, each in surveys.items():
        # An `__init__.py` that imports nothing connects nothing.
        packages = {package for package in each.packages if package in surveys and _imports_any(surveys[package])}
        for other in (each.imports | packages) & surveys.keys():
            neighbours[path].add(other)
            neighbours[other].add(path)
    groups, seen = [], set()
    for start in surveys:
        if start not in seen:
            group = _reachable({start}, neighbours)
            seen |= group
            groups.append(sorted(group))
    return groups


def _imports_any(each: Survey) -> bool:
    return bool(each.imports) or each.needs_mindspore


def reaching_mindspore(surveys: Mapping[PurePosixPath, Survey]) -> set[PurePosixPath]:
    importers: defaultdict[PurePosixPath, set[PurePosixPath]] = defaultdict(set)
    for path, each in surveys.items():
        for other in each.imports:
            importers[other].add(path)
    return _reachable({path for path, each in surveys.items() if each.needs_mindspore}, importers)


def _reachable(starts: set[PurePosixPath], edges: Mapping[PurePosixPath, set[PurePosixPath]]) -> set[PurePosixPath]:
    found, pending = set(starts), list(starts)
    while pending:
        fresh = edges.get(pending.pop(), set()) - found
        found |= fresh
        pending += fresh
    return found
