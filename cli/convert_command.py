"""`mstorch convert`."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import click

from .settings import MODES, Failure, dialect_options, read_settings, reporting_failures


def _check_report_path(report: Path, source: Path, force: bool) -> None:
    """An earlier report may always be replaced."""
    if not report.is_file() or b'"format_version"' in report.read_bytes()[:64]:
        return
    if report.resolve().is_relative_to(source.resolve()):
        raise Failure(f"the report would overwrite {report}, which is part of the source")
    if report.stat().st_size and not force:
        raise Failure(f"{report} exists; pass --force to overwrite")


@click.command()
@click.argument("source", metavar="SRC", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", metavar="OUT", type=click.Path(path_type=Path), help="The file or folder to write.")
@click.option("--diff", is_flag=True, help="Print the changes as a unified diff. Without -o, nothing is written.")
@click.option(
    "--exclude", multiple=True, metavar="PATTERN", help="Leave out files or folders whose name or path matches."
)
@click.option(
    "--report",
    metavar="FILE.json",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write every finding and count as JSON.",
)
@click.option("--force", is_flag=True, help="Overwrite files that exist in OUT.")
@click.option(
    "--mindspore-version", metavar="X.Y", help="The version that the source was written for. [default: inferred]"
)
@click.option(
    "--mindspore-mode", type=click.Choice(MODES), help="The mode that the source runs in. [default: inferred]"
)
def convert(
    source: Path,
    output: Path | None,
    diff: bool,
    exclude: tuple[str, ...],
    report: Path | None,
    force: bool,
    mindspore_version: str | None,
    mindspore_mode: str | None,
) -> None:
    """Convert a MindSpore file or source tree to PyTorch.

    Exits with 1 if a file could not be converted or a TODO was left, and with 2 on wrong usage or an I/O fault.
    """
    from .display import ConversionDisplay, print_summary
    from .transpiler.files import replace_file
    from .transpiler.tree import convert_path

    if output is None and not diff:
        raise click.UsageError("Pass -o OUT to write the conversion, or --diff to only see it.")
    with reporting_failures():
        settings = read_settings(source)
        options = dialect_options(mindspore_version, mindspore_mode, settings)
        if report:
            _check_report_path(report, source, force)
        with ConversionDisplay(diff) as display:
            result = convert_path(source, output, options, display, [*exclude, *settings.get("exclude", ())], force)
        # With --diff, standard output is a patch and nothing else.
        print_summary(result, to_stderr=diff)
        if report:
            report.parent.mkdir(parents=True, exist_ok=True)
            replace_file(report, lambda file: file.write_text(json.dumps(result.as_json(), indent=2) + "\n"))
    sys.exit(1 if result.needs_hand else 0)
