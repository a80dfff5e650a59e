"""Replace attention and norms that converted code spells out with calls of the runtime's `fused`.

This reads the converted text, where MindSpore's many spellings have become torch's few. A primitive that has a strategy
or a mark is still an object there, so no pattern sees it.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....rules.questions.nodes import callee_name, children, walk
from ...sources.source import parse, split_lines
from .attention import attention
from .calls import Call
from .editing import Editor
from .norms import norm
from .trail import Term, Trail

_WORTH_A_LOOK = re.compile(r"(?i:softmax)|sqrt\(")
_MAY_END_A_PATTERN = re.compile(r"@|(matmul|bmm|sqrt)\(")
_ENDS = (ast.Assign, ast.AnnAssign, ast.Return)
_ALWAYS_EVALUATED = (*_ENDS, ast.Call, ast.keyword, ast.Attribute, ast.BinOp, ast.Subscript, ast.Tuple, ast.List)
_RUNTIME = "mstorch.runtime"


@dataclass(frozen=True)
class Fusion:
    kind: str
    function: str  # with its classes, as the source names it
    line: int  # of that function in the source


def fuse(text: str, source: ast.Module) -> tuple[str, list[Fusion]]:
    if not _WORTH_A_LOOK.search(text):
        return text, []
    tree, lines = parse(text), split_lines(text)
    imports, editor, found = _imports(tree), Editor(lines), []
    runtime = next((name for name, path in imports.items() if path == _RUNTIME), None)
    for name, function, owner in _functions(tree) if runtime else ():
        if _MAY_END_A_PATTERN.search("".join(lines[function.lineno - 1 : function.end_lineno])) and not _writes(
            function
        ):
            for call in _fuse_in(function, owner, imports, editor, f"{runtime}.fused"):
                found.append(Fusion(call.function.replace("scaled_dot_product_", ""), *_in_source(name, source)))
    return editor.text() if found else text, found


def _fuse_in(
    function: ast.FunctionDef, owner: ast.ClassDef | None, imports: dict[str, str], editor: Editor, module: str
) -> Iterator[Call]:
    """From the last statement and from the outside, so that the longest pattern wins."""
    for block in _blocks(function):
        for end in reversed(range(len(block))):
            pending: list[ast.AST] = [block[end]] if isinstance(block[end], _ENDS) else []
            while pending and not editor.has_removed(block[end]):
                node, trail = pending.pop(), Trail(function, block, end, imports)
                if isinstance(node, ast.Call | ast.BinOp):
                    call = attention(trail, Term(node, end), owner) or norm(trail, Term(node, end))
                    removed = [block[index] for index in trail.removed]
                    if call and trail.can_gather(node, call.terms) and editor.replace(node, call, module, removed):
                        yield call
                        continue
                pending += children(node) if isinstance(node, _ALWAYS_EVALUATED) else []


def _writes(function: ast.FunctionDef) -> bool:
    """A fused kernel saves its result for the backward pass, and gives it other strides."""
    return any(
        (isinstance(each, ast.Subscript) and isinstance(each.ctx, ast.Store))
        or (isinstance(each, ast.Call) and re.fullmatch(r"[a-z_]*[a-z]_|\w*in_place|view", callee_name(each)))
        for each in walk(function)
    )


def _blocks(holder: ast.AST) -> Iterator[Sequence[ast.stmt]]:
    """Not those of a `try`, whose handlers could see a value from halfway."""
    for block in (getattr(holder, "body", []), getattr(holder, "orelse", [])):
        yield block
        for statement in block:
            yield from _blocks(statement) if isinstance(statement, ast.If | ast.For | ast.While | ast.With) else ()


def _functions(
    holder: ast.Module | ast.ClassDef | ast.FunctionDef, prefix: str = ""
) -> Iterator[tuple[str, ast.FunctionDef, ast.ClassDef | None]]:
    for each in holder.body:
        if isinstance(each, ast.FunctionDef):
            yield prefix + each.name, each, holder if isinstance(holder, ast.ClassDef) else None
        if isinstance(each, ast.FunctionDef | ast.ClassDef):
            yield from _functions(each, f"{prefix}{each.name}.")


def _in_source(name: str, source: ast.Module) -> tuple[str, int]:
    lines = {each: function.lineno for each, function, _ in _functions(source)}
    names = (re.sub(r"\.forward\b", ".construct", name), name, name.removesuffix("_"))
    return next(((each, lines[each]) for each in names if each in lines), (name, 1))


def _imports(tree: ast.Module) -> dict[str, str]:
    found = {}
    for statement in tree.body:
        for alias in statement.names if isinstance(statement, ast.Import | ast.ImportFrom) else ():
            if isinstance(statement, ast.ImportFrom):
                found[alias.asname or alias.name] = f"{'.' * statement.level}{statement.module}.{alias.name}"
            else:
                top = alias.name.partition(".")[0]
                found[alias.asname or top] = alias.name if alias.asname else top
    return found
