"""Print file names and source text as text, whatever they hold and whatever the locale."""

from __future__ import annotations

import re
import sys

import click

# Control codes but the tab, what reorders or breaks a line, and the bytes of a name that could not be decoded.
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def printable(text: object) -> str:
    escaped = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))
    encoding = sys.stdout.encoding or "utf-8"
    return escaped.encode(encoding, "backslashreplace").decode(encoding)


def _patch_name(name: str) -> str:
    """In quotes with octal escapes, as git writes a name that holds a control code."""
    special = re.compile(r'[\x00-\x1f\x7f"\\]')
    escaped = special.sub(lambda found: f"\\{ord(found[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'


def print_diff(name: object, before: str, after: str, is_new: bool = False) -> None:
    """Anywhere but in a terminal, the patch is exact."""
    import difflib

    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    old_name = "/dev/null" if is_new else _patch_name(f"a/{name}")
    for line in difflib.unified_diff(old, new, old_name, _patch_name(f"b/{name}")):
        line = line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        if sys.stdout.isatty():
            for part in line.rstrip("\r\n").split("\n"):
                click.secho(printable(part), fg=_DIFF_COLOURS.get(part[:1]))
        else:
            click.echo(line.encode("utf-8", "surrogateescape"), nl=False)
