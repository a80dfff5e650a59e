"""What the walk does with strings: pair the plain ones, and keep the label that `f"{x=}"` prints."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

import libcst as cst


def pieces(node: Any) -> Iterator[Any]:
    """Of adjacent strings, which `ast` joins into one node."""
    while type(node) is cst.ConcatenatedString:
        yield node.left
        node = node.right
    yield node


def with_labels(before: Any, after: Any) -> Any:
    """A field that prints its own source, and has been rewritten, gets the author's source as text."""
    parts = []
    for old, new in zip(before.parts, after.parts, strict=True):
        if getattr(old, "equal", None) is None or old.expression.deep_equals(new.expression):
            parts.append(new)
        else:
            conversion = new.conversion or ("r" if new.format_spec is None else None)
            blank = cst.SimpleWhitespace("")
            parts += [
                _label(before, old),
                new.with_changes(equal=None, conversion=conversion, whitespace_after_expression=blank),
            ]
    return after if len(parts) == len(after.parts) else after.with_changes(parts=parts)


def _label(string: Any, field: Any) -> cst.CSTNode:
    alone: Any = ast.parse(
        cst.Module([]).code_for_node(string.with_changes(parts=[field], lpar=[], rpar=[])), mode="eval"
    )
    label: str = alone.body.values[0].value
    # Only Python 3.12 allows these in a field, and it also allows any string there.
    if "\\" in label or string.end in label or ("\n" in label and len(string.end) == 1):
        quoted: cst.CSTNode = type(field)(cst.SimpleString(repr(label)))
        return quoted
    kind = cst.FormattedStringText if type(string) is cst.FormattedString else cst.TemplatedStringText
    return kind(label.replace("{", "{{").replace("}", "}}"))
