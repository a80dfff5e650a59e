"""`mstorch convert`."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

import click

from ...caching import cache_option
from ...settings import MODES, Failure, dialect_options, find_settings, reporting_failures, wanted_libraries
from ...terminal import printable
from ...transpiler import collector

_INTERRUPTED = 130  # as a shell reports Ctrl-C


def _check_report_path(report: Path, source: Path, force: bool) -> None:
    """An earlier report may always be replaced."""
    if not os.path.lexists(report):
        return
    if not report.is_file():
        raise Failure(f"the report {printable(report)} is not a file")
    with report.open("rb") as file:
        if b'"format_version"' in file.read(64):
            return
    if report.resolve().is_relative_to(source.resolve()):
        raise Failure(f"the report would overwrite {printable(report)}, which is part of the source")
    if report.stat().st_size and not force:
        raise Failure(f"{printable(report)} exists; pass --force to overwrite")


@click.command()
@click.argument("source", metavar="SRC", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", metavar="OUT", type=click.Path(path_type=Path), help="The file or folder to write.")
@click.option("--diff", is_flag=True, help="Print the changes as a unified diff. Without -o, nothing is written.")
@click.option(
    "--exclude", multiple=True, metavar="PATTERN", help="Leave out files or folders whose name or path matches."
)
@click.option(
    "--with-library",
    "libraries",
    multiple=True,
    metavar="NAME[=PATH]",
    help="Convert this library too, into OUT/NAME. PATH is a wheel, a folder or an environment. [default: this one]",
)
@click.option(
    "--report",
    metavar="FILE.json",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write every finding and count as JSON.",
)
@click.option(
    "--update", is_flag=True, help="Merge the new conversion with your edits to OUT, with the last run's options."
)
@click.option("--force", is_flag=True, help="Overwrite files that exist in OUT, and keep a copy of edited ones.")
@click.option(
    "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Worker processes. [default: one a core, up to 8]"
)
@click.option(
    "--mindspore-version", metavar="X.Y", help="The version that the source was written for. [default: inferred]"
)
@click.option(
    "--mindspore-mode", type=click.Choice(MODES), help="The mode that the source runs in. [default: inferred]"
)
@cache_option
def convert(
    source: Path,
    output: Path | None,
    diff: bool,
    exclude: tuple[str, ...],
    libraries: tuple[str, ...],
    report: Path | None,
    update: bool,
    force: bool,
    jobs: int | None,
    mindspore_version: str | None,
    mindspore_mode: str | None,
    cache_home: Path | None,
) -> None:
    """Convert a MindSpore file or source tree to PyTorch.

    Exits with 1 if a file could not be converted, a TODO was left or an update met a conflict, and with 2 on wrong
    usage or an I/O fault.
    """
    click.get_current_context().with_resource(collector.paused())
    from ...transpiler.sources.files import write_over
    from ...transpiler.sources.libraries import opened
    from ...transpiler.workers import default_workers
    from ...transpiler.writing.tree import convert_path
    from .choices import chosen
    from .display import ConversionDisplay, print_summary

    if output is None and not diff:
        raise click.UsageError("Pass -o OUT to write the conversion, or --diff to only see it.")
    if update and (force or output is None):
        raise click.UsageError("--update needs -o OUT, and takes no --force: it never drops an edit.")
    with reporting_failures():
        folder = Path(os.path.realpath(output or "."))
        choices = chosen(folder, update, exclude, libraries, mindspore_version, mindspore_mode)
        file, settings = find_settings(source) or (Path(), {})
        wanted = wanted_libraries(settings.get("with-library", ()) if source.is_dir() else (), file.parent)
        wanted |= wanted_libraries(choices.with_library, folder)
        options = dialect_options(choices.mindspore_version, choices.mindspore_mode, settings)
        if report:
            _check_report_path(report, source, force)
        patterns = [*choices.exclude, *settings.get("exclude", ())]
        try:
            with opened(wanted) as found, ConversionDisplay(diff) as display:
                workers = jobs or default_workers()
                result = convert_path(
                    source, output, options, display, patterns, force, workers, found, choices, update, cache_home
                )
        except KeyboardInterrupt:
            click.echo("Interrupted. No file is half written, and the same command finishes the job.", err=True)
            sys.exit(_INTERRUPTED)
        # With --diff, standard output is a patch and nothing else.
        print_summary(result, to_stderr=diff)
        if report:
            report.parent.mkdir(parents=True, exist_ok=True)
            write_over(report.resolve(), lambda file: file.write_text(json.dumps(result.as_json(), indent=2) + "\n"))
    sys.exit(1 if result.needs_hand else 0)
