"""The index's answers to the further questions that lint rules ask."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable, Sequence

from ...rules.interface.facts import Function
from ...rules.interface.linting import Assigned, Comment
from ...rules.interface.values import Value, Values
from ..index.facts import FileFacts
from ..index.scopes import Binding, Bound
from ..sources.survey import is_fallback
from .comments import comments

_MOST_REEXPORTS = 5


class FileLintFacts(FileFacts):
    """Implements `rules.linting.LintFacts`."""

    @property
    def text(self) -> str:
        return self._module.source.text

    @property
    def lines(self) -> Sequence[str]:
        return self._module.lines

    @functools.cached_property
    def comments(self) -> Sequence[Comment]:
        return comments(self.lines)

    def text_between(self, first: ast.expr, second: ast.expr) -> str:
        data = "".join(self.lines[(first.end_lineno or 1) - 1 : second.lineno]).encode()
        after_second = len(self.lines[second.lineno - 1].encode()) - second.col_offset
        return data[first.end_col_offset : len(data) - after_second].decode(errors="replace")

    def symbol(self, node: ast.expr) -> Values:
        return self._symbols.symbol(node)

    def may_be_alias(self, name: str) -> bool:
        return name in self._symbols.leading_names[self._module]

    def assigned(self, node: ast.Name) -> Sequence[Assigned]:
        return self._assigned(self._symbols.name_bindings(node), _MOST_REEXPORTS)

    def _assigned(self, bindings: Iterable[Binding | Value], hops: int) -> list[Assigned]:
        found = []
        for each in bindings:
            if isinstance(each, Binding) and each.how is Bound.VALUE:
                found.append(Assigned(each.source, each.path))
            elif isinstance(each, Binding) and isinstance(each.source, ast.ImportFrom) and hops:
                key = self._symbols.import_target(each.source, each.source.module or "").detail
                there = self._symbols.module_variable(key, each.node.name) if isinstance(key, tuple) else []
                found += self._assigned(there, hops - 1) or [Assigned(None)]
            else:
                found.append(Assigned(None))
        return found

    def sole_import(self, node: ast.Name) -> ast.alias | None:
        bound = [each.node for each in self._project.all_bindings(node)]
        if not all(isinstance(each, ast.alias) for each in bound):
            return None
        # `import a.b` and `import a.c` both bind `a`.
        is_package = all(isinstance(self.parent(each), ast.Import) and not each.asname for each in bound)
        return bound[0] if len(bound) == 1 or (bound and is_package) else None

    def uses(self, name: str) -> Sequence[ast.Name]:
        return self._module.names.get(name, ())

    def calls(self, name: str) -> Sequence[ast.Call]:
        mentions = [(each, self.parent(each)) for each in (*self._project.names.get(name, ()), *self.attributes(name))]
        return [call for each, call in mentions if isinstance(call, ast.Call) and call.func is each]

    def is_in_file(self, node: ast.AST) -> bool:
        return self._project.module_of(node) is self._module

    def lineage(self, cls: ast.ClassDef) -> Sequence[ast.ClassDef]:
        return self._classes.lineage(cls)

    def calls_in(self, function: Function) -> Sequence[ast.Call]:
        return self._project.body_nodes(function, ast.Call)

    def is_guarded(self, node: ast.AST) -> bool:
        return any(is_fallback(parent) for parent, _ in self._project.ancestors(node))
