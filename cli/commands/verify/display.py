"""Show the result of `mstorch verify` in the terminal."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import click

from ...terminal import printable
from ...verify.checks import Report

_TOTALS = {"output": "output", "module": "worst module", "gradient": "worst gradient", "step": "steps"}
_OTHERS_SHOWN = 5


def print_report(report: Report, depth: int, roots: tuple[Path | None, Path]) -> None:
    first = report.first_divergence
    click.echo(printable(" against ".join(report.frameworks)) + ", as relative errors\n")
    _print_tree(report.rows(), depth, first.module if first else None)
    click.echo()
    for warning in report.warnings:
        click.echo(f"{click.style('Warning:', fg='yellow', bold=True)} {printable(warning)}")
    if first is None:
        totals = (f"{label} {report.totals[key]:.1e}" for key, label in _TOTALS.items() if key in report.totals)
        click.echo(f"{click.style('Match:', fg='green', bold=True)} {', '.join(totals)}")
        return
    title = click.style("Mismatch.", fg="red", bold=True)
    click.echo(f"{title} The first divergence is in {printable(first.module) or 'the model itself'}:")
    click.echo(printable(f"  {first}"))
    for label, root, location in zip(("MindSpore", "PyTorch"), roots, report.locations(first), strict=True):
        if location:
            folder = "" if root is None else _shortest(root if root.is_dir() else root.parent)
            click.echo(printable(f"  {label:9}  {Path(folder, location)}"))
    # Every gradient behind a wrong one is wrong too, so those are not worth listing.
    others = [check for check in report.checks if not check.passed and check is not first and check.kind != "gradient"]
    if others:
        click.echo("Also:")
    for check in others[:_OTHERS_SHOWN]:
        click.echo(printable(f"  {check.module or 'the model'}: {check}"))
    if len(others) > _OTHERS_SHOWN:
        click.echo(f"  and {len(others) - _OTHERS_SHOWN} more; --format json lists them all")


def _shortest(folder: Path) -> str:
    return min(str(folder), os.path.relpath(folder), key=len)


def _print_tree(rows: list[dict[str, Any]], depth: int, first: str | None) -> None:
    """A module whose children are hidden shows the worst error among them."""
    opened = first.split(".") if first else []
    shown: dict[tuple[str, ...], dict[str, Any]] = {}
    for row in rows:
        parts = tuple(row["path"].split(".")) if row["path"] else ()
        if len(parts) <= depth or list(parts[:-1]) == opened[: len(parts) - 1]:
            shown[parts] = dict(row)
            continue
        holder = next(shown[parts[:end]] for end in range(len(parts), -1, -1) if parts[:end] in shown)
        holder["match"] &= row["match"]
        for key in ("output_error", "gradient_error"):
            holder[key] = max((error for error in (holder[key], row[key]) if error is not None), default=None)
    labels = {parts: printable(f"{'  ' * len(parts)}{parts[-1] if parts else 'model'}") for parts in shown}
    labels = {parts: f"{label} ({printable(shown[parts]['type'] or 'list')})" for parts, label in labels.items()}
    width = max(map(len, labels.values()))
    click.secho(f"{'Module':{width}}  {'Output':>8}  {'Gradient':>8}", bold=True)
    for parts, row in shown.items():
        errors = ("" if row[key] is None else f"{row[key]:.1e}" for key in ("output_error", "gradient_error"))
        mark = "<- first divergence" if row["path"] == first else "" if row["match"] else "differs"
        line = f"{labels[parts]:{width}}  {'  '.join(f'{error:>8}' for error in errors)}  {mark}"
        click.secho(line.rstrip(), fg=None if row["match"] else "red")
