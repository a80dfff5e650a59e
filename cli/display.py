"""Show a conversion in the terminal. File names and source text are always shown as text, never as markup."""

from __future__ import annotations

import sys
from collections import defaultdict
from pathlib import PurePosixPath

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from .rules.findings import Finding, Tier
from .rules.names import public_name
from .terminal import print_diff, printable
from .transpiler.report import Report

_PLACES_SHOWN = 5


class ConversionDisplay:
    """A progress bar on standard error, and the diff on standard output if it was asked for."""

    def __init__(self, show_diff: bool) -> None:
        self._show_diff = show_diff
        console = Console(stderr=True)
        columns = TextColumn("Converting"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        is_hidden = not console.is_terminal or (show_diff and sys.stdout.isatty())
        self._progress = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=is_hidden)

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

    def changed(self, path: PurePosixPath, before: str, after: str) -> None:
        if self._show_diff:
            print_diff(path, before, after)


def print_summary(report: Report, to_stderr: bool = False) -> None:
    console = Console(stderr=to_stderr, soft_wrap=True, highlight=False)

    def line(*parts: object, style: str = "") -> None:
        head, *rest = map(printable, parts)
        console.print(Text.assemble((head, style), *rest))

    def places(pairs: list[tuple[PurePosixPath, Finding]]) -> str:
        found = list(dict.fromkeys(f"{path}:{finding.line}" for path, finding in pairs))
        more = f", and {len(found) - _PLACES_SHOWN} more" if len(found) > _PLACES_SHOWN else ""
        return ", ".join(found[:_PLACES_SHOWN]) + more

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
    for path, finding in report.with_severity("error"):
        line(
            f"{path}:{finding.line}:{finding.column}: {finding.code.value}",
            f" {finding.message}; copied unchanged",
            style="bold red",
        )

    reasons = f" ({'; '.join(report.dialect_reasons)})" if report.dialect_reasons else ""
    files = ", ".join(f"{report.file_count(status)} {status}" for status in ("converted", "copied", "failed"))
    torch, runtime, unsupported = map(report.use_count, Tier)
    line("Dialect   ", report.dialect, reasons, style="bold")
    line("Files     ", files, style="bold")
    line("API uses  ", f"{torch} plain torch, {runtime} call the runtime, {unsupported} unsupported", style="bold")
    if report.with_severity("todo"):
        line("Each unsupported line has a TODO(mstorch) comment, and raises an error if it runs.")
