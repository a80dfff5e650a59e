"""The output formats of `mstorch lint`."""

from __future__ import annotations

import json
import os
import re
import unicodedata
import urllib.parse
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from ...rules.discovery import lint_rules
from ...terminal import printable
from ...transpiler.lint.diagnostics import Diagnostic

_WIDEST_LINE = 160
_GITHUB_TEXT = str.maketrans({"%": "%25"})
_GITHUB_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})

Format = Callable[[Sequence[Diagnostic]], Iterator[str]]


def _name(code: str) -> str:
    return lint_rules()[code].name if code in lint_rules() else code


def _headline(each: Diagnostic) -> str:
    place = f"{f':cell {each.cell}' if each.cell else ''}:{each.line}:{each.column}:"
    code = click.style(each.code, fg="red", bold=True)
    return f"{click.style(printable(each.file), bold=True)}{place} {code} {printable(each.message)}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else not unicodedata.combining(each) for each in text)


def _excerpt(each: Diagnostic) -> tuple[str, str]:
    """The source line, cut to a window if it is very long, and the carets under it."""
    line, start, end = each.source_line, each.column - 1, each.end_column - 1
    first = max(0, start - _WIDEST_LINE // 2) if len(line) > _WIDEST_LINE else 0
    last = first + _WIDEST_LINE
    pieces = "..." * bool(first) + line[first:start], line[start : min(end, last)], line[end:last]
    before, marked, after = (printable(piece).replace("\t", "    ") for piece in pieces)
    return before + marked + after + "..." * (len(line) > last), " " * _width(before) + "^" * max(1, _width(marked))


def _full(found: Sequence[Diagnostic]) -> Iterator[str]:
    for each in found:
        margin = " " * len(str(each.line))
        yield _headline(each)
        if each.source_line:
            text, carets = _excerpt(each)
            yield f" {each.line} | {text}"
            yield f" {margin} | {click.style(carets, fg='red')}"
        if each.help:
            yield f" {margin} = {click.style('help', fg='cyan')}: {printable(each.help)}{' [fixable]' * bool(each.fix)}"
        yield ""


def _concise(found: Sequence[Diagnostic]) -> Iterator[str]:
    return map(_headline, found)


def _json(found: Sequence[Diagnostic]) -> Iterator[str]:
    fields = ("cell", "line", "column", "end_column", "code", "message", "help")
    rows = [
        {"path": str(each.file), **{name: getattr(each, name) for name in fields}, "fixable": bool(each.fix)}
        for each in found
    ]
    yield json.dumps(rows, indent=2)


def _with_cell(each: Diagnostic) -> str:
    """A cell's line is no line of the file, so it goes into the message."""
    return f"cell {each.cell}, line {each.line}: {each.message}" if each.cell else each.message


def _github(found: Sequence[Diagnostic]) -> Iterator[str]:
    for each in found:
        place = "" if each.cell else f",line={each.line},col={each.column},endColumn={each.end_column}"
        file = printable(each.file.as_posix()).translate(_GITHUB_PROPERTY)
        text = printable(f"{each.code} {_with_cell(each)}").translate(_GITHUB_TEXT)
        yield f"::error title=mstorch ({each.code}),file={file}{place}::{text}"


def _sarif_result(each: Diagnostic) -> dict[str, Any]:
    uri = each.file.as_uri() if each.file.is_absolute() else urllib.parse.quote(os.fsencode(each.file.as_posix()))
    region = {"startLine": each.line, "startColumn": each.column, "endColumn": each.end_column}
    location = {"artifactLocation": {"uri": uri}, **({} if each.cell else {"region": region})}
    # In a SARIF message, brackets make a link and braces a placeholder.
    text = re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", _with_cell(each)))
    return {
        "ruleId": each.code,
        "level": "error",
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
    }


def _sarif(found: Sequence[Diagnostic]) -> Iterator[str]:
    from importlib.metadata import version

    codes = {each.code for each in found}
    rules = [
        {
            "id": rule.code,
            "name": rule.name,
            "shortDescription": {"text": rule.sections["Summary"]},
            "fullDescription": {"text": rule.sections["Details"] or rule.sections["Summary"]},
        }
        for rule in lint_rules().values()
        if rule.code in codes
    ]
    run = {
        "tool": {"driver": {"name": "mstorch", "version": version("mstorch"), "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(each) for each in found],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    yield json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


FORMATS: dict[str, Format] = {"text": _full, "concise": _concise, "json": _json, "github": _github, "sarif": _sarif}


def statistics(found: Sequence[Diagnostic], as_json: bool) -> Iterator[str]:
    counts = sorted(Counter(each.code for each in found).items(), key=lambda item: (-item[1], item[0]))
    if as_json:
        yield json.dumps([{"code": code, "name": _name(code), "count": count} for code, count in counts], indent=2)
    else:
        yield from (f"{count:>{len(str(counts[0][1]))}}  {code}  {_name(code)}" for code, count in counts)
