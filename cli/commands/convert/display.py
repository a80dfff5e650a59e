"""Show a conversion in the terminal. File names and source text are always shown as text, never as markup."""

from __future__ import annotations

import shlex
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from ...rules.interface.findings import Finding, Tier
from ...rules.questions.names import public_name
from ...terminal import print_diff, printable
from ...transpiler.sources.layout import readable_name
from ...transpiler.writing.report import Outcome, Report
from ...transpiler.writing.update import NEW_SUFFIX

_PLACES_SHOWN = 5
_REFRESH_SECONDS = 0.1
_COUNTED = (Outcome.REPLACED, Outcome.MERGED, Outcome.ADDED, Outcome.REMOVED)
_UNRECORDED = "differs from its source and stays as it is: git ignores the source, so there is no record to merge from"
_EXPLAINED = {
    Outcome.KEPT: "has no source any more, and stays since you edited it",
    Outcome.IGNORED: _UNRECORDED,
    Outcome.IGNORED_CODE: f"{_UNRECORDED}. Delete it to get the new conversion, or --exclude it to keep yours",
    Outcome.MARKED: "has both sides between conflict markers",
    Outcome.BESIDE: f"cannot be merged. Its new version ends with {NEW_SUFFIX}: move that over it, or delete it",
    Outcome.RESTORED: "was missing, and is back since its source has changed",
    Outcome.BLOCKED: "is not written, since a file, link or folder of yours is in its way",
    Outcome.WAITING: "stays as you edited it until its source converts again",
}


class ConversionDisplay:
    """A progress bar on standard error, and the diff on standard output if it was asked for."""

    def __init__(self, show_diff: bool) -> None:
        self._show_diff = show_diff
        console = Console(stderr=True)
        columns = TextColumn("Converting"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        is_hidden = not console.is_terminal or (show_diff and sys.stdout.isatty())
        # No thread refreshes the bar, since workers are forked meanwhile.
        self._progress = Progress(
            *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False, disable=is_hidden
        )
        self._refreshed = 0.0

    def __enter__(self) -> ConversionDisplay:
        self._progress.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._progress.disable:
            self._progress.stop()

    def start(self, steps: int) -> None:
        self._task = self._progress.add_task("", total=steps)

    def advance(self) -> None:
        self._progress.advance(self._task)
        if time.monotonic() > self._refreshed + _REFRESH_SECONDS:
            self._progress.refresh()
            self._refreshed = time.monotonic()

    def changed(self, path: PurePosixPath, original: Path | None, data: bytes, encoding: str) -> None:
        if self._show_diff:
            # A terminal gets text, and a patch the file's own bytes.
            codec = (encoding, "replace") if sys.stdout.isatty() else ("utf-8", "surrogateescape")
            before = original.read_bytes().decode(*codec) if original else ""
            print_diff(path, before, data.decode(*codec), is_new=original is None)


def _place(path: PurePosixPath, finding: Finding) -> str:
    return f"{readable_name(path)}{f':cell {finding.cell}' if finding.cell else ''}:{finding.line}"


def _some(names: Iterable[str]) -> str:
    found = list(dict.fromkeys(names))
    more = f", and {len(found) - _PLACES_SHOWN} more" if len(found) > _PLACES_SHOWN else ""
    return ", ".join(found[:_PLACES_SHOWN]) + more


def print_summary(report: Report, to_stderr: bool = False) -> None:
    console = Console(stderr=to_stderr, soft_wrap=True, highlight=False)

    def line(*parts: object, style: str = "") -> None:
        head, *rest = map(printable, parts)
        console.print(Text.assemble((head, style), *rest))

    def places(pairs: list[tuple[PurePosixPath, Finding]]) -> str:
        return _some(_place(path, finding) for path, finding in pairs)

    for title, severity, style in (("Warnings", "warning", "bold yellow"), ("Unsupported", "todo", "bold red")):
        groups: defaultdict[str, list[tuple[PurePosixPath, Finding]]] = defaultdict(list)
        for pair in report.with_severity("warning" if severity == "warning" else "todo"):
            finding = pair[1]
            is_plain = finding.api and finding.message.endswith("is not supported")
            groups[f"{finding.code.value} {public_name(finding.api or '') if is_plain else finding.message}"].append(
                pair
            )
        if groups:
            line(title, style=style)
        for label, pairs in sorted(groups.items(), key=lambda item: (-len(item[1]), item[0])):
            line(f"  {label}", f"  {places(pairs)}", style="bold")
        if groups:
            console.print()
    outcomes = report.update or {}
    for path, finding in report.with_severity("error"):
        is_left_out = path in report.left_out or outcomes.get(path) is Outcome.WAITING
        line(
            f"{_place(path, finding)}:{finding.column}: {finding.code.value}",
            f" {finding.message}; {'left out' if is_left_out else 'copied unchanged'}",
            style="bold red",
        )

    reasons = f" ({'; '.join(report.dialect_reasons)})" if report.dialect_reasons else ""
    files = ", ".join(f"{report.file_count(status)} {status}" for status in ("converted", "copied", "failed"))
    torch, runtime, unsupported = map(report.use_count, Tier)
    line("Dialect   ", report.dialect, reasons, style="bold")
    line("Files     ", files, style="bold")
    line("API uses  ", f"{torch} plain torch, {runtime} call the runtime, {unsupported} unsupported", style="bold")
    if kinds := Counter(fusion.kind for _, fusion in report.fusions):
        line("Fused     ", ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items())), style="bold")
    for library in report.libraries.values():
        line("Library   ", library, style="bold")
    if report.yielded:
        line("Left out  ", f"{_some(map(readable_name, report.yielded))}: the project has its own", style="bold yellow")
    for path, copy in sorted(report.edited.items()):
        line("Edited    ", f"{readable_name(path)} was replaced. Your version is {copy}", style="bold yellow")
    if report.set_up_file:
        line("FSDP2     ", f"{report.set_up_file} splits the weights. Your edits to it are kept.", style="bold")
    if taken := report.copy:
        line(
            "Copied    ",
            f"{taken.lines} lines of the runtime into {taken.folder}/, for {', '.join(taken.names)}",
            style="bold",
        )
    if report.update is not None:
        counts = Counter(outcomes.values())
        line("Update    ", ", ".join(f"{counts[each]} {each.value}" for each in _COUNTED), style="bold")
    for path, outcome in sorted(outcomes.items(), key=lambda item: (item[1].is_conflict, item[0])):
        if outcome in _EXPLAINED:
            title, style = ("Conflict  ", "bold red") if outcome.is_conflict else ("Kept      ", "bold yellow")
            line(title, f"{readable_name(path)} {_EXPLAINED[outcome]}", style=style)
    if report.with_severity("todo"):
        line("Each unsupported line has a TODO(mstorch) comment, and raises an error if it runs.")


def print_next_steps(report: Report, source: Path, output: Path, is_pinned: bool, to_stderr: bool) -> None:
    """Words in capitals are for the user to fill in."""
    if not report.file_count("converted"):
        return
    trees = [source, output]
    if source.is_file():
        trees = [source.parent, output if output.is_dir() else output.parent]
    model = max(report.networks, default=None)
    command = ["mstorch", "verify", *map(str, trees), "--model", model.expression if model else "MODULE:EXPRESSION"]
    lines = ["Next, compare both sides on the same weights:"]
    lines += [f"  {shlex.join(command)} --input SHAPE --mindspore-python PYTHON"]
    if not is_pinned:
        version = report.dialect.version_text
        lines += [f"MindSpore {version} was assumed. To pin that or another version, put this in pyproject.toml:"]
        lines += ["  [tool.mstorch]", f'  mindspore-version = "{version}"']
    click.echo("\n" + "\n".join(map(printable, lines)), err=to_stderr)
