"""What converted files use of the runtime, and their imports of the copy."""

from __future__ import annotations

import ast
import contextlib
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ...rules.questions.nodes import walk
from ..sources.source import parse
from .modules import chains

_RUNTIME = "mstorch.runtime"
_IMPORT = re.compile(r"\b(?:import mstorch\.runtime as (\w+)|from mstorch\.runtime([\w.]*) import)\b")


@dataclass
class Needs:
    chains: set[tuple[str, ...]] = field(default_factory=set)  # such as ("nn", "Conv2d")
    members: set[str] = field(default_factory=set)  # attributes that are read, and that the class at hand lacks
    inherited: set[str] = field(default_factory=set)  # those among them that a built-in layer's subclass reads
    words: set[str] = field(default_factory=set)  # keywords and short strings

    def read(self, text: str) -> None:
        tree = parse(text)
        nodes, roots = list(walk(tree)), dict(_roots(tree))
        annotations = [getattr(each, name, None) for each in nodes for name in ("annotation", "returns")]
        quoted = [x.value for each in annotations if each for x in walk(each) if isinstance(x, ast.Constant)]
        found = [*chains(tree), *(x.split(".") for each in quoted for x in re.findall(r"[\w.]+", str(each)))]
        self.chains |= {(*roots[first], *rest) for first, *rest in found if first in roots}
        self.chains |= {path for name, path in roots.items() if path and all(name != each[0] for each in found)}
        own: set[ast.AST] = set()
        plain = {"Module"}
        for cls in sorted((each for each in nodes if isinstance(each, ast.ClassDef)), key=lambda each: each.lineno):
            on_self = [x for x in walk(cls) if isinstance(x, ast.Attribute) and getattr(x.value, "id", "") == "self"]
            assigned = {each.attr for each in on_self if isinstance(each.ctx, ast.Store)}
            is_layer = any(ast.unparse(base).rpartition(".")[2] not in plain for base in cls.bases)
            plain = plain - {cls.name} if is_layer else plain | {cls.name}
            own |= {each for each in on_self if each.attr in assigned and not (is_layer and each.attr == "cell_list")}
            self.inherited |= {each.attr for each in on_self if is_layer} - assigned
            self.members |= {"bprop" for each in cls.body if getattr(each, "name", "") == "bprop"}
        self.members |= {each.attr for each in nodes if isinstance(each, ast.Attribute) and each not in own}
        self.words |= {each.arg for each in nodes if isinstance(each, ast.keyword) and each.arg}
        self.words |= {x.value for x in nodes if isinstance(x, ast.Constant) and isinstance(x.value, str)}
        self.members |= {"flags"} & {each.arg for each in nodes if isinstance(each, ast.keyword)}


def _roots(tree: ast.Module) -> list[tuple[str, tuple[str, ...]]]:
    """The names that stand for the runtime or a part of it."""
    found: list[tuple[str, tuple[str, ...]]] = []
    for node in walk(tree):
        if isinstance(node, ast.Import):
            found += [(each.asname, ()) for each in node.names if each.name == _RUNTIME and each.asname]
        elif isinstance(node, ast.ImportFrom) and f"{node.module}.".startswith(f"{_RUNTIME}."):
            path = str(node.module).split(".")[2:]
            found += [(each.asname or each.name, (*path, each.name)) for each in node.names]
    return found


@dataclass
class Standalone:
    package: str
    is_relative: bool  # in a tree that is itself a package, the copy is imported from within
    needs: Needs = field(default_factory=Needs)

    @property
    def folder(self) -> PurePosixPath:
        return PurePosixPath(self.package)

    def keep_for(self, code: bytes) -> None:
        """Note what the user's own code takes from the copy, on either side of a conflict."""
        text = re.sub(rf"\bfrom \.*{self.package}\b", f"from {_RUNTIME}", code.decode(errors="replace"))
        text = re.sub(
            rf"\b(from \.+ )?import {self.package}\b(?! as|\.)", f"import {self.package} as {self.package}", text
        )
        text = re.sub(rf"\b(from \.+ )?import {self.package} as\b", f"import {_RUNTIME} as", text)
        for other_side in (
            (r"^<{7}.*?^={7}|^>{7}[^\n]*", r"^={7}.*?^>{7}[^\n]*|^<{7}[^\n]*") if _RUNTIME in text else ()
        ):
            with contextlib.suppress(SyntaxError):
                self.needs.read(re.sub(other_side, "", text.removeprefix("\ufeff"), flags=re.M | re.S))

    def adopt(self, path: PurePosixPath, text: str) -> str:
        """Note what a converted file uses, and have it import the copy."""
        dots = "." * len(path.parts) if self.is_relative else ""

        def rewritten(found: re.Match[str]) -> str:
            if found[1] is None:
                return f"from {dots}{self.package}{found[2]} import"
            alias = "" if found[1] == self.package else f" as {found[1]}"
            return f"from {dots} import {self.package}{alias}" if dots else f"import {self.package}{alias}"

        with contextlib.suppress(SyntaxError):  # it is copied as it is, and reported
            self.needs.read(text)
        return _IMPORT.sub(rewritten, text)
