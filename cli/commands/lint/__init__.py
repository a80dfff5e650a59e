"""`mstorch lint`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import click

from ...caching import cache_option
from ...settings import MODES, reporting_failures
from ...terminal import print_diff
from ...transpiler import collector

if TYPE_CHECKING:
    from ...transpiler.lint.diagnostics import Diagnostic
    from ...transpiler.lint.documents import Load
    from ...transpiler.lint.engine import Job

_FOR_PEOPLE = ("text", "concise")
_STDIN = "-"


def _counted(count: int) -> str:
    return f"{count} finding{'s' * (count != 1)}"


def _lint_all(jobs: Sequence[Job], load: Load, cache_home: Path | None) -> list[Diagnostic]:
    from ...transpiler.lint import engine

    return sorted((each for job in jobs for each in engine.lint(job, load, cache_home)), key=lambda each: each.order)


def _buffer_name(paths: Sequence[str], stdin_filename: Path | None) -> Path | None:
    """What standard input is called, if that is what to lint."""
    if _STDIN not in paths and stdin_filename is None:
        return None
    if set(paths) - {_STDIN}:
        raise click.UsageError("Standard input is linted alone: pass --stdin-filename NAME and -, and no other path.")
    return stdin_filename or Path(_STDIN)


def _summary(found: Sequence[Diagnostic], fixed: int) -> str:
    fixable = sum(bool(each.fix) for each in found)
    remaining = f"Found {_counted(len(found))}{f', {fixable} fixable with --fix' if fixable else ''}."
    return f"{f'Fixed {_counted(fixed)}. ' if fixed else ''}{remaining if found else 'All checks passed.'}"


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, readable=False, allow_dash=True))
@click.option(
    "--stdin-filename",
    metavar="NAME",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Lint standard input as if it were saved in this file. With --fix, print the fixed text.",
)
@click.option(
    "--select", multiple=True, metavar="CODES", help="Report only these codes or prefixes, as in MST4,MST501."
)
@click.option("--extend-select", multiple=True, metavar="CODES", help="Report these too.")
@click.option("--ignore", multiple=True, metavar="CODES", help="Do not report these.")
@click.option(
    "--exclude", multiple=True, metavar="PATTERN", help="Leave out files or folders whose name or path matches."
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice([*_FOR_PEOPLE, "json", "github", "sarif"]),
    default="text",
    show_default=True,
)
@click.option("--statistics", is_flag=True, help="Count the findings of each rule, in place of listing them.")
@click.option("--fix", is_flag=True, help="Apply the fixes, which never change what working code does.")
@click.option("--diff", is_flag=True, help="Print the fixes as a unified diff, and write nothing.")
@click.option("--mindspore-version", metavar="X.Y", help="As for convert. [default: inferred]")
@click.option("--mindspore-mode", type=click.Choice(MODES), help="As for convert. [default: inferred]")
@cache_option
def lint(
    paths: tuple[str, ...],
    stdin_filename: Path | None,
    select: tuple[str, ...],
    extend_select: tuple[str, ...],
    ignore: tuple[str, ...],
    exclude: tuple[str, ...],
    output_format: str,
    statistics: bool,
    fix: bool,
    diff: bool,
    mindspore_version: str | None,
    mindspore_mode: str | None,
    cache_home: Path | None,
) -> None:
    """Report faults in MindSpore source, and what would not convert.

    PATH is a Python file, a notebook or a folder, by default the current one, or - for standard input. Exits with 1 if
    findings remain, and with 2 on wrong usage or an I/O fault.
    """
    click.get_current_context().with_resource(collector.paused())
    from ...transpiler.lint.documents import Document
    from ...transpiler.lint.fixes import fixed_files
    from ...transpiler.lint.selection import Choice, selectors
    from . import formats as lint_formats
    from .jobs import Planner, Request

    if statistics and output_format in ("github", "sarif"):
        raise click.UsageError(f"--statistics has no {output_format} format.")
    if diff and (statistics or output_format not in _FOR_PEOPLE):
        raise click.UsageError("--diff prints a patch and nothing else, so it takes no --format or --statistics.")
    name = _buffer_name(paths, stdin_filename)
    buffer = sys.stdin.buffer.read() if name else b""
    prints_buffer = bool(name) and fix and not diff

    def load(file: Path, path: PurePosixPath) -> Document:
        is_buffer = name is not None and file.name == name.name and file.parent.resolve() == name.parent.resolve()
        return Document.load(file, path, buffer if is_buffer else None)

    with reporting_failures():
        choice = Choice(
            selectors(select, "--select") if select else None,
            selectors(extend_select, "--extend-select"),
            selectors(ignore, "--ignore"),
        )
        planner = Planner(Request(choice, exclude, mindspore_version, mindspore_mode))
        jobs = [planner.single(name)] if name else list(planner.jobs([*map(Path, paths or ["."])]))
        found, fixed = _lint_all(jobs, load, cache_home), 0
        for each in fixed_files(found, load) if fix or diff else ():
            if diff:
                for cell, before, after in each.changes:
                    print_diff(each.file.as_posix().lstrip("/") + (f":cell {cell}" if cell else ""), before, after)
                continue
            fixed += each.count
            if name:
                buffer = each.data
            else:
                each.write()
        found = _lint_all(jobs, load, cache_home) if fixed else found
        if prints_buffer:
            click.echo(buffer, nl=False)
        if statistics:
            lines = list(lint_formats.statistics(found, as_json=output_format == "json"))
        else:
            lines = [] if diff else list(lint_formats.FORMATS[output_format](found))
        click.echo("".join(f"{line}\n" for line in lines), nl=False, err=prints_buffer)
        if output_format in _FOR_PEOPLE:
            click.echo(_summary(found, fixed), err=diff or prints_buffer)
    sys.exit(1 if found else 0)
