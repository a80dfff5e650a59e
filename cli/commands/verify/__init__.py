"""`mstorch verify`."""

from __future__ import annotations

import contextlib
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...settings import Failure, require_torch
from ...terminal import printable
from ...verify.probe.models import split_spec
from ...verify.probe.request import Request, VerifyError, is_file_input, parse_input
from ...verify.tolerances import Tolerances, parse_tolerances

if TYPE_CHECKING:
    from ...verify.checks import Report

_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True)


def _checked(convert: Callable[[Any], Any]) -> Callable[[click.Context, click.Parameter, Any], Any]:
    def callback(ctx: click.Context, param: click.Parameter, value: Any) -> Any:
        try:
            return None if value is None else convert(value)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def _spec(text: str) -> str:
    split_spec(text)
    return text


def _inputs(texts: tuple[str, ...]) -> list[str] | None:
    for text in texts:
        if not is_file_input(text):
            parse_input(text)
        elif not Path(text).is_file():
            raise ValueError(f"{text} does not exist")
    return [str(Path(text).absolute()) if is_file_input(text) else text for text in texts] or None


@click.command()
@click.argument("trees", metavar="SRC OUT", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--model", metavar="MODULE:EXPRESSION", callback=_checked(_spec), help='As in "pkg.module:Net(10)".')
@click.option(
    "--input",
    "inputs",
    metavar="SPEC",
    multiple=True,
    callback=_checked(_inputs),
    help="One for each argument: 2,3,224,224 or 2,8:float16 or 2,16:int32:0..1000 or x.npy.",
)
@click.option("--mindspore-python", metavar="PATH", help="An interpreter that has MindSpore. [default: this one]")
@click.option("--ckpt", type=_FILE, help="Take the weights from this checkpoint. [default: draw them]")
@click.option("--train", is_flag=True, default=None, help="Use training mode, with dropout off.")
@click.option("--no-gradients", is_flag=True, help="Compare the forward pass alone.")
@click.option("--steps", metavar="N", type=click.IntRange(min=0), help="Also compare N optimizer steps.")
@click.option(
    "--optimizer",
    metavar="MODULE:EXPRESSION",
    callback=_checked(_spec),
    help="The optimizer of --steps, built from `params` or `model`. [default: Momentum]",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="For the drawn inputs and weights. [default: 0]")
@click.option(
    "--tolerance",
    "tolerances",
    metavar="[KIND=]ERROR",
    multiple=True,
    callback=_checked(parse_tolerances),
    help="The relative error allowed, for all kinds or for module, output, gradient or step. [default: by dtype]",
)
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", help="Where the conversion runs.")
@click.option(
    "--record",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the MindSpore side. OUT may then be left out.",
)
@click.option("--against", type=_FILE, help="Compare with a recording. SRC may then be left out.")
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text", help="How to print the result.")
@click.option("--depth", metavar="N", type=click.IntRange(min=0), default=2, help="Levels of matching modules to show.")
def verify(
    trees: tuple[Path, ...],
    mindspore_python: str | None,
    no_gradients: bool,
    tolerances: Tolerances,
    device: str,
    record: Path | None,
    against: str | None,
    style: str,
    depth: int,
    **options: Any,
) -> None:
    """Compare a model under MindSpore with its conversion, and name the first module that differs.

    This runs the code in SRC and OUT. Exits with 0 on a match, 1 on a mismatch, and 2 if either side cannot be run.
    """
    options["gradients"] = False if no_gradients else None
    given = {name: value for name, value in options.items() if value is not None}
    _check_usage(len(trees), given, record, against)
    converted = None if record and len(trees) == 1 else trees[-1]
    if converted:
        require_torch("comparing")
    try:
        with tempfile.TemporaryDirectory(prefix="mstorch-") as scratch:
            recording = Path(against or record or Path(scratch, "recording")).absolute()
            if not against:
                _record(mindspore_python or sys.executable, trees[0], Request(**given), recording)
            if converted is None:
                click.echo(json.dumps({"recorded": str(record)}) if style == "json" else printable(f"Wrote {record}"))
                return
            report = _compare(converted, recording, given, tolerances, device)
    except VerifyError as error:
        raise Failure("\n".join(map(printable, str(error).split("\n")))) from None
    except OSError as error:
        raise Failure(printable(f"{error.filename}: {error.strerror}")) from None
    if style == "json":
        click.echo(json.dumps(report.as_json(), indent=2))
    else:
        from .display import print_report

        print_report(report, depth, (None if against and len(trees) == 1 else trees[0], converted))
    sys.exit(0 if report.first_divergence is None else 1)


def _check_usage(tree_count: int, given: dict[str, Any], record: Path | None, against: str | None) -> None:
    faults = {
        "Pass either --record or --against.": record and against,
        "Pass SRC and OUT; or SRC with --record; or OUT with --against.": (
            tree_count not in ((1, 2) if record or against else (2,))
        ),
        'Pass --model, as in --model "pkg.module:Net(10)".': not against and "model" not in given,
        "--steps needs gradients.": given.get("steps") and "gradients" in given,
        "--optimizer needs --steps.": not against and "optimizer" in given and not given.get("steps"),
        f"{record} exists, and is not a recording.": record and record.exists() and not _is_replaceable(record),
    }
    if fault := next((message for message, applies in faults.items() if applies), None):
        raise click.UsageError(printable(fault))


def _is_replaceable(path: Path) -> bool:
    import zipfile

    return not path.stat().st_size or (zipfile.is_zipfile(path) and zipfile.Path(path, "manifest.json").exists())


def _record(python: str, source: Path, request: Request, recording: Path) -> None:
    from ...transpiler.sources.files import write_over
    from ...verify import launch

    click.echo(printable(f"Running your code in {source} under {python}"), err=True)
    recording.parent.mkdir(parents=True, exist_ok=True)
    write_over(recording, lambda partial: launch.record(python, source, request, partial))


def _compare(converted: Path, path: Path, given: dict[str, Any], tolerances: Tolerances, device: str) -> Report:
    from ...verify.compare import compare
    from ...verify.probe import recording
    from ...verify.reuse import reconciled

    with recording.read(path) as archive, contextlib.redirect_stdout(sys.stderr):
        manifest = archive.read_manifest()
        manifest.request = reconciled(manifest.request, given, converted)
        click.echo(printable(f"Running your code in {converted} under PyTorch"), err=True)
        return compare(converted, archive, manifest, tolerances, device)
