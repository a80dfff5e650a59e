"""`mstorch convert`."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from .settings import Failure, read_settings

if TYPE_CHECKING:
    from .rules.dialect import Mode

_MODES = ("pynative", "graph")


def _version(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([12])\.(\d+)(\.\w+)?", text)):
        raise Failure(f"{text!r} is not a MindSpore version such as 1.8 or 2.10")
    return int(match[1]), int(match[2])


def _mode(text: str | None) -> Mode | None:
    if text not in (*_MODES, None):
        raise Failure(f"the MindSpore mode is {' or '.join(_MODES)}, not {text!r}")
    return cast("Mode | None", text)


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
    "--mindspore-mode", type=click.Choice(_MODES), help="The mode that the source runs in. [default: inferred]"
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
    from .transpiler.convert import Options
    from .transpiler.files import UsageError, replace_file
    from .transpiler.tree import convert_path

    if output is None and not diff:
        raise click.UsageError("Pass -o OUT to write the conversion, or --diff to only see it.")
    try:
        settings = read_settings(source)
        version = _version(mindspore_version or settings.get("mindspore-version"))
        options = Options(version, _mode(mindspore_mode or settings.get("mindspore-mode")))
        if report:
            _check_report_path(report, source, force)
        with ConversionDisplay(diff) as display:
            result = convert_path(source, output, options, display, [*exclude, *settings.get("exclude", ())], force)
        # With --diff, standard output is a patch and nothing else.
        print_summary(result, to_stderr=diff)
        if report:
            report.parent.mkdir(parents=True, exist_ok=True)
            replace_file(report, lambda file: file.write_text(json.dumps(result.as_json(), indent=2) + "\n"))
    except UsageError as error:
        raise Failure(str(error)) from None
    except BrokenPipeError:
        raise  # click ends quietly
    except OSError as error:
        raise Failure(f"{error.filename}: {error.strerror}") from None
    sys.exit(1 if result.needs_hand else 0)
