"""Write the copied statements as a package."""

from __future__ import annotations

import ast
import sys
import textwrap
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

from .choices import closure_of
from .closure import Closure, Part
from .modules import ROOT, RuntimeModule, module
from .needs import Needs

_WIDTH = 120
# `ckpt convert` knows a copy by these words.
NOTICE = '''"""MindSpore's meanings on plain PyTorch: the part of mstorch's runtime that this project uses.

Copied from mstorch. Licensed under the Apache License, Version 2.0: https://www.apache.org/licenses/LICENSE-2.0
Distributed on an "AS IS" BASIS, WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND. Definitions have been left out.
"""
'''


@dataclass
class Package:
    files: dict[PurePosixPath, str]  # from the package's folder
    names: list[str]  # that the project uses

    @property
    def lines(self) -> int:
        return sum(text.count("\n") for text in self.files.values())


def package_for(needs: Needs) -> Package:
    closure = closure_of(needs)
    owners = [module(name) for name in sorted(closure.parts)]
    files = {PurePosixPath(owner.file.relative_to(ROOT).as_posix()): _text(owner, closure) for owner in owners}
    return Package(files, sorted({_api(chain) for chain in needs.chains}))


def _api(chain: tuple[str, ...]) -> str:
    """Without the attributes of what it names."""
    count = next((index + 1 for index in range(len(chain)) if not _is_module(chain[: index + 1])), len(chain))
    return ".".join(chain[:count])


def _is_module(chain: tuple[str, ...]) -> bool:
    return (
        ROOT.joinpath(*chain).is_dir() or ROOT.joinpath(*chain).with_suffix(".py").is_file() or chain == ("operators",)
    )


def _text(owner: RuntimeModule, closure: Closure) -> str:
    part = closure.parts[owner.name]
    if part.is_whole and owner.name and not part.skipped:
        return owner.text
    kept = [each for each in owner.tree.body if each in part.statements and not _is_docstring(each)]
    stars = [*part.stars, *(owner.stars if part.is_whole else ())]
    code = [each for each in kept if not isinstance(each, ast.Import | ast.ImportFrom)]
    head = (
        NOTICE if not owner.name else _source(owner, owner.tree.body[0], part) if code and not owner.is_package else ""
    )
    loaded = sorted(closure.loaded) if not owner.name else []
    own = _own_imports(owner, part, stars) + [
        _relative(owner, *name.rsplit(".", 1)) + "  # noqa: F401" for name in loaded
    ]
    groups = [*_foreign_imports(owner, part, bool(code)), own]
    text = "\n".join([head] * bool(head) + ["".join(f"{line}\n" for line in group) for group in groups if group])
    for previous, statement in zip([None, *code], code, strict=False):
        is_apart = any(isinstance(each, ast.FunctionDef | ast.ClassDef) for each in (previous, statement))
        text += "\n" * (2 if is_apart else previous is None) + _source(owner, statement, part)
    return text.lstrip("\n")


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _rows(owner: RuntimeModule, statement: ast.stmt) -> range:
    """With its decorators, and the comments above it."""
    start = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ()))) - 1
    while start and owner.lines[start - 1].lstrip().startswith("#"):
        start -= 1
    return range(start, statement.end_lineno or 0)


def _source(owner: RuntimeModule, statement: ast.stmt, part: Part) -> str:
    rows = _rows(owner, statement)
    skipped = {row for each in part.skipped for row in _rows(owner, each)}
    skipped |= {row - 1 for row in skipped if not owner.lines[row - 1].strip()}
    text = "".join(owner.lines[row] for row in rows if row not in skipped)
    if isinstance(statement, ast.ClassDef) and part.skipped.issuperset(statement.body):
        return f"{text.rstrip()} ...\n"
    return text.replace(":\n\n    def ", ":\n    def ", 1) if isinstance(statement, ast.ClassDef) else text


def _foreign_imports(owner: RuntimeModule, part: Part, has_code: bool) -> list[list[str]]:
    groups: list[defaultdict[str, list[str]]] = [defaultdict(list) for _ in range(3)]
    for name, (source, alias) in owner.foreign.items():
        if name in part.foreign or (source == "__future__" and has_code):
            top = (source or alias.name).partition(".")[0]
            groups[0 if top == "__future__" else 1 if top in sys.stdlib_module_names else 2][source].append(
                ast.unparse(alias)
            )
    return [
        [
            line
            for source, names in group.items()
            for line in ([_from(source, names)] if source else [f"import {each}" for each in names])
        ]
        for group in groups
    ]


def _own_imports(owner: RuntimeModule, part: Part, stars: list[str]) -> list[str]:
    by_source: defaultdict[str, list[str]] = defaultdict(list)
    for bound, (source, name) in sorted(part.imports.items()):
        source, name = (source, name) if name else source.rpartition(".")[::2]
        by_source[source].append(name if name == bound else f"{name} as {bound}")
    lines = [_relative(owner, source, "*") for source in sorted(set(stars))]
    lines += [_relative(owner, source, *names) for source, names in sorted(by_source.items())]
    return lines


def _relative(owner: RuntimeModule, source: str, *names: str) -> str:
    here, there = [*filter(None, owner.name.split("."))][: None if owner.is_package else -1], source.split(".")
    shared = next((count for count in range(len(here), -1, -1) if here[:count] == there[:count]), 0)
    return _from("." * (len(here) - shared + 1) + ".".join(there[shared:]), list(names))


def _from(source: str, names: list[str]) -> str:
    line = f"from {source} import {', '.join(names)}"
    listed = textwrap.fill(
        ", ".join(x.replace(" ", "\0") for x in names), _WIDTH - 1, initial_indent="    ", subsequent_indent="    "
    )
    return line if len(line) <= _WIDTH else f"from {source} import (\n{listed.replace(chr(0), ' ')},\n)"
