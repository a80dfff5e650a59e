"""Drop the assignments whose only readers a conversion has removed, such as those of a `depend`."""

from __future__ import annotations

import ast

from ...rules.questions.nodes import walk
from ..sources.source import parse, split_lines

_MOST_ROUNDS = 4


def _unread(tree: ast.Module) -> dict[ast.Assign, tuple[str, list[ast.stmt]]]:
    """The assignments to a local variable that nothing reads: each with its name and its block."""
    found = {}
    for function in (each for each in walk(tree) if isinstance(each, ast.FunctionDef)):
        nodes = list(walk(function))
        read = {each.id for each in nodes if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Store)}
        read |= {getattr(each.target, "id", "") for each in nodes if isinstance(each, ast.AugAssign)}
        if "locals" in read or any(isinstance(each, ast.ClassDef | ast.Global | ast.Nonlocal) for each in nodes):
            continue
        blocks = [getattr(each, field, None) for each in nodes for field in ("body", "orelse", "finalbody")]
        for block in (each for each in blocks if isinstance(each, list)):
            for statement in block:
                match statement:
                    case ast.Assign(targets=[ast.Name(id=name)]) if name not in read:
                        found[statement] = name, block
    return found


def without_leftovers(source: ast.Module, text: str) -> str:
    authors = {name for name, _ in _unread(source).values()}
    for _ in range(_MOST_ROUNDS):
        lines = split_lines(text)
        for statement, (name, block) in _unread(parse(text)).items():
            row, value = statement.lineno - 1, statement.value
            indent, _, rest = lines[row].partition(f"{name} = ")
            if name in authors or statement.end_lineno != statement.lineno or indent.strip() or ";" in rest:
                continue
            if isinstance(value, ast.Call):
                lines[row] = indent + rest
            elif isinstance(value, ast.Constant | ast.Name):
                block.remove(statement)
                lines[row] = "" if block else f"{indent}pass{rest[len(rest.rstrip()) :]}"
        if text == (text := "".join(lines)):
            break
    return text
