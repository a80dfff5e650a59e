"""`mstorch plan`."""

from __future__ import annotations

import dataclasses
import importlib.util
import json
import os
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..settings import Failure

if TYPE_CHECKING:
    from ..runtime._sharded.reporting.report import Operator, Report

_UNITS = ("B", "kB", "MB", "GB", "TB")
_MEMORY_LABELS = {"optimizer": "optimizer state", "activations": "held for the backward pass"}


@click.command()
@click.argument("script", type=click.Path(exists=True, dir_okay=False))
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
@click.option("--devices", metavar="N", type=click.IntRange(min=1), required=True, help="The number of ranks.")
@click.option("--rank", type=click.IntRange(min=0), default=0, help="The rank to show, which matters in a pipeline.")
@click.option("--memory", metavar="GB", type=click.FloatRange(min=0, min_open=True), help="Each rank's memory [80].")
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text")
@click.option("--emit", type=click.Path(dir_okay=False, path_type=Path), help="Write the placements into this file.")
def plan(
    script: str,
    args: tuple[str, ...],
    devices: int,
    rank: int,
    memory: float | None,
    output_format: str,
    emit: Path | None,
) -> None:
    """Show how a converted program would use N devices, without having them.

    This runs SCRIPT in this process, up to its first step. Put the script's own options after `--`.
    """
    if importlib.util.find_spec("torch") is None:
        raise Failure("planning needs PyTorch; install mstorch with the [torch] extra")
    if rank >= devices:
        raise click.BadParameter(f"there are only {devices} ranks", param_hint="--rank")
    from ..runtime._checkpoint.replacing import replacing
    from ..runtime._sharded.reporting.emit import CannotEmit, as_source, is_projects_file, with_placements
    from ..runtime._sharded.reporting.script import NoStep, plan_script

    try:
        report = plan_script(script, args, devices, rank, memory and memory * 1e9, afresh=emit is not None)
    except NoStep as error:
        raise click.ClickException(str(error)) from None
    except Exception as error:
        traceback.print_exc()
        raise click.ClickException(f"{script} failed before its first step was planned: {error}") from None
    if output_format == "json":
        click.echo(json.dumps(dataclasses.asdict(report), indent=2))
    else:
        _show(report)
    try:
        if emit:
            earlier = emit.read_text(encoding="utf-8-sig") if emit.exists() else ""
            text = with_placements(earlier, report) if is_projects_file(earlier) else as_source(report)
            with replacing(emit) as file:
                file.write(text.encode())
    except (CannotEmit, SyntaxError, UnicodeDecodeError) as error:
        raise click.ClickException(f"{emit} was not written: {error}") from None
    except OSError as error:
        raise Failure(f"{emit}: {error.strerror}") from None


def _size(count: float) -> str:
    power = min(max(len(str(int(count))) - 1, 0) // 3, len(_UNITS) - 1)
    return f"{count / 1000**power:.3g} {_UNITS[power]}"


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    click.echo(f"\n{click.style(title, bold=True)}" + ("" if cells else ": none"))
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    for row in [header, *cells] if cells else []:
        click.echo("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _operator_rows(operators: Iterable[Operator]) -> list[tuple[object, ...]]:
    return [
        (f"{os.path.relpath(each.path)}:{each.line}", each.name, tuple(map(tuple, each.strategy)), each.calls)
        for each in operators
    ]


def _show(report: Report) -> None:
    stages = f"{report.stages} pipeline stages, each " if report.stages > 1 else ""
    step = "A training step" if report.takes_gradients else "A forward pass"
    mesh = " x ".join(map(str, report.mesh))
    click.echo(f"{step} in {report.mode} mode on {report.devices} devices: {stages}a mesh of {mesh}")
    for remark in report.remarks:
        click.echo(f"Note: {remark}")
    parameters = [
        (each.name, tuple(each.shape), ", ".join(each.placements), ", ".join(each.stored_as), _size(each.bytes))
        for each in report.parameters
    ]
    _table("Parameters", ("name", "shape", "used as", "stored as", "on this rank"), parameters)
    if report.operators:
        _table("Operators", ("line", "function", "strategy", "calls"), _operator_rows(report.operators))
        _table(
            "Operators that gather their input",
            ("line", "function", "strategy", "calls"),
            _operator_rows(report.gathers),
        )
    collectives = [(each.kind, each.calls, _size(each.bytes)) for each in report.collectives]
    _table("Collectives", ("kind", "calls", "sent by this rank"), collectives)
    memory = [(_MEMORY_LABELS.get(key, key.replace("_", " ")), _size(size)) for key, size in report.memory.items()]
    _table("Memory", ("of", "on this rank"), [*memory, ("peak before the first step", _size(report.construction_peak))])
    if report.stage_memory:
        rows = [(index, *map(_size, held.values())) for index, held in enumerate(report.stage_memory)]
        _table("Each rank of a stage holds", ("stage", "weights", "gradients", "optimizer state"), rows)
