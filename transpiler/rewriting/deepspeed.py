"""Convert `deepspeed.zero.Init`, and mark every other use of DeepSpeed.

Such files are PyTorch already, so no other rule may touch them. Only the names themselves are replaced, by position.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...rules.interface.findings import Code, Finding
from ..sources.source import parse, split_lines
from ..sources.survey import statements

PACKAGE = "deepspeed"
ZERO_INIT = "deepspeed.zero.Init"
_ZERO_INIT_PATHS = (ZERO_INIT, "deepspeed.runtime.zero.Init", "deepspeed.runtime.zero.partition_parameters.Init")
_DTYPE_ARGUMENTS = {"dtype", "config", "config_dict_or_path", None}
_DEFAULT_DTYPE = "Without a `dtype`, DeepSpeed builds float16 weights; here they keep torch's default dtype"
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)

_Import = ast.Import | ast.ImportFrom
_Position = tuple[int, int]  # a line from 0, and a column in bytes as `ast` counts them


def _bindings(statement: _Import) -> Iterator[tuple[ast.alias, str, str]]:
    """Each name that the statement takes from DeepSpeed, and its dotted path."""
    for alias in statement.names:
        if isinstance(statement, ast.Import):
            name, path = (alias.asname, alias.name) if alias.asname else (alias.name.partition(".")[0],) * 2
        else:
            name, path = alias.asname or alias.name, f"{'.' * statement.level}{statement.module}.{alias.name}"
        if path.partition(".")[0] == PACKAGE:
            yield alias, name, path


def _own_names(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> set[str]:
    inside = list(ast.walk(function))
    assigned = {node.id for node in inside if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    imported = {name for node in inside if isinstance(node, _Import) for _, name, _ in _bindings(node)}
    return ({node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)} | assigned) - imported


@dataclass
class Rewritten:
    text: str
    findings: list[Finding] = field(default_factory=list)
    apis: list[str] = field(default_factory=list)


class _Rewriter:
    def __init__(self, text: str) -> None:
        self._tree, self._lines = parse(text), [line.encode() for line in split_lines(text)]
        self._newline = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
        self._edits: list[tuple[_Position, _Position, str]] = []
        self._comments: set[tuple[int, str]] = set()
        self._result = Rewritten(text)
        self._used: set[str] = set()
        imports = [node for node in statements(self._tree) if isinstance(node, _Import)]
        self._imports = sorted((node for node in imports if any(_bindings(node))), key=lambda node: node.lineno)
        self._paths = {name: path for node in self._imports for _, name, path in _bindings(node)}
        runtime = re.search(r"^import mstorch\.runtime as (\w+)", text, re.M)
        self._mst = runtime[1] if runtime else "mst_" if re.search(r"\bmst\b", text) else "mst"
        self._imported_at = len(split_lines(text[: runtime.end()])) if runtime else len(self._lines) + 1

    def run(self) -> Rewritten:
        self._visit(self._tree, self._paths, 1)
        for node in self._imports:
            self._replace_import(node)
        for line, comment in self._comments:
            indent = self._lines[line - 1][: -len(self._lines[line - 1].lstrip())].decode()
            self._edits.append(((line - 1, 0), (line - 1, 0), f"{indent}# TODO(mstorch): {comment}{self._newline}"))
        lines = [*self._lines, b""]
        for (first, start), (last, end), text in sorted(self._edits, reverse=True):
            lines[first : last + 1] = [lines[first][:start] + text.encode() + lines[last][end:]]
        self._result.text = b"".join(lines).decode()
        return self._result

    def _starts_line(self, node: ast.stmt) -> bool:
        return not self._lines[node.lineno - 1][: node.col_offset].strip()

    def _visit(self, node: ast.AST, paths: dict[str, str], line: int) -> None:
        """`line` is the one that a comment goes above."""
        if isinstance(node, ast.stmt) and self._starts_line(node):
            line = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        if isinstance(node, ast.Call) and self._path(node.func, paths) in _ZERO_INIT_PATHS:
            if not node.args and _DTYPE_ARGUMENTS.isdisjoint(keyword.arg for keyword in node.keywords):
                self._report(node, Code.DIFFERENCE, _DEFAULT_DTYPE, ZERO_INIT)
        elif isinstance(node, ast.expr) and (path := self._path(node, paths)):
            self._used |= {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
            self._replace(node, self._expression(path, node, line))
            return
        hidden = _own_names(node) if isinstance(node, _FUNCTIONS) else set()
        inner = {name: path for name, path in paths.items() if name not in hidden}
        for child in ast.iter_child_nodes(node):
            is_header = isinstance(child, ast.arguments) or child in getattr(node, "decorator_list", ())
            self._visit(child, paths if is_header else inner, line)

    def _path(self, node: ast.AST, paths: dict[str, str]) -> str | None:
        if not isinstance(getattr(node, "ctx", None), ast.Load):
            return None
        if isinstance(node, ast.Attribute):
            return (base := self._path(node.value, paths)) and f"{base}.{node.attr}"
        return paths.get(node.id) if isinstance(node, ast.Name) else None

    def _expression(self, path: str, site: ast.expr | ast.alias, line: int) -> str:
        if path in _ZERO_INIT_PATHS:
            self._result.apis.append(ZERO_INIT)
            return f"{self._mst}.zero_init"
        message = f"{path} is not supported; of DeepSpeed, only zero.Init converts"
        self._result.apis.append(path)
        self._report(site, Code.UNSUPPORTED_API, message, path)
        self._comments.add((line, f"{Code.UNSUPPORTED_API.value} {message}"))
        quote = "'" if b'f"' in self._lines[site.lineno - 1] else '"'
        return f"{self._mst}.unsupported({quote}{path}{quote})"

    def _report(self, site: ast.expr | ast.alias, code: Code, message: str, api: str) -> None:
        column = len(self._lines[site.lineno - 1][: site.col_offset].decode()) + 1
        self._result.findings.append(Finding(site.lineno, column, code, message, api))

    def _replace(self, node: ast.expr | ast.stmt, text: str) -> None:
        end = (node.end_lineno or node.lineno) - 1, node.end_col_offset or 0
        self._edits.append(((node.lineno - 1, node.col_offset), end, text))

    def _replace_import(self, node: _Import) -> None:
        bindings = list(_bindings(node))
        others = [alias for alias in node.names if all(alias is not each for each, _, _ in bindings)]
        parts = [ast.unparse(ast.Import(others))] if others else []
        if node.lineno < self._imported_at:
            parts.append(f"import mstorch.runtime as {self._mst}")
            self._imported_at = node.lineno if node in self._tree.body else self._imported_at
        for alias, name, path in bindings:
            if isinstance(node, ast.ImportFrom) and name not in self._used:  # another file may import it from here
                value = self._expression(path, alias, node.lineno)
                parts += [f"{name} = {value}"] * (name != "*")
        last = node.end_lineno or node.lineno
        is_alone = self._starts_line(node) and not self._lines[last - 1][node.end_col_offset :].strip()
        if not parts and is_alone and node in self._tree.body:
            self._edits.append(((node.lineno - 1, 0), (last, 0), ""))
            return
        indent = self._lines[node.lineno - 1][: node.col_offset].decode()
        self._replace(node, (self._newline + indent if self._starts_line(node) else "; ").join(parts or ["pass"]))


def convert_deepspeed(text: str) -> Rewritten:
    return _Rewriter(text).run()
