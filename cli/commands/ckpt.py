"""`mstorch ckpt`."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..settings import Failure, require_torch
from ..terminal import printable

if TYPE_CHECKING:
    from ..runtime._checkpoint.stored import Contents

_INPUT = click.Path(exists=True, path_type=Path)
_NAMES_SHOWN = 10

_output = click.option(
    "-o",
    "--output",
    metavar="OUT",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The .safetensors or .ckpt file to write.",
)
_entry = click.option("--entry", metavar="KEY", help="Where the weights lie, in a .pth file that holds several sets.")
_force = click.option("--force", is_flag=True, help="Overwrite OUT.")


@click.group()
def ckpt() -> None:
    """Inspect, convert and merge checkpoints, one tensor at a time."""


@contextlib.contextmanager
def _reporting() -> Iterator[None]:
    require_torch("reading checkpoints")
    from ..runtime import CheckpointError

    try:
        yield
    except (CheckpointError, TypeError) as error:
        raise Failure(printable(error)) from None
    except BrokenPipeError:
        raise  # click ends quietly
    except OSError as error:
        raise Failure(printable(f"{error.filename}: {error.strerror}" if error.errno else error)) from None


def _open(path: Path, entry: str | None) -> contextlib.AbstractContextManager[Contents]:
    from ..runtime._checkpoint.disk import open_checkpoint, open_parts
    from ..runtime._checkpoint.pth_format import is_pth, read_pth

    if not path.is_dir() and is_pth(path):
        contents, others = read_pth(path, entry)
        if others:
            click.echo(f"Beside the weights, and left out: {_some(others)}", err=True)
        return contextlib.nullcontext(contents)
    if entry is not None:
        raise Failure(f"--entry is for files of torch.save, and {printable(path)} is none")
    return open_parts(path, check_crc=True) if path.is_dir() else open_checkpoint(path, check_crc=True)


def _check_output(output: Path, force: bool, *inputs: Path) -> None:
    if output.suffix not in (".safetensors", ".ckpt"):
        raise Failure(f"{output} must end with .safetensors or .ckpt")
    if output.exists() and any(map(output.samefile, inputs)):
        raise Failure(f"{output} is one of the inputs")
    if output.exists() and not force:
        raise Failure(f"{output} exists; pass --force to overwrite")


def _write(output: Path, contents: Contents, framework: str = "ms") -> None:
    from ..runtime._checkpoint.disk import write_checkpoint

    output.parent.mkdir(parents=True, exist_ok=True)
    write_checkpoint(output, contents, format=framework)
    click.echo(printable(f"Wrote {len(contents)} entries to {output}"))


def _some(names: list[str]) -> str:
    more = f", and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return printable(", ".join(names[:_NAMES_SHOWN]) + more)


@ckpt.command()
@click.argument("source", metavar="FILE", type=_INPUT)
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text", help="How to print the list.")
@_entry
def inspect(source: Path, style: str, entry: str | None) -> None:
    """List the tensors of a .ckpt, safetensors or .pth file, and check its checksum if it has one."""
    with _reporting(), _open(source, entry) as contents:
        texts = {name: value for name, value in contents.items() if isinstance(value, str)}
        stored = {name: value for name, value in contents.items() if not isinstance(value, str)}
        rows = [(name, str(value.dtype).removeprefix("torch."), list(value.shape)) for name, value in stored.items()]
        size = sum(value.size for value in stored.values())
        elements = sum(value.size // value.dtype.itemsize for value in stored.values())
        if style == "json":
            tensors = [dict(zip(("name", "dtype", "shape"), row, strict=True)) for row in rows]
            click.echo(
                json.dumps({"tensors": tensors, "strings": texts, "elements": elements, "bytes": size}, indent=2)
            )
            return
        width = min(max(map(len, contents), default=0), 80)
        for name, dtype, shape in rows:
            scalar = f" = {stored[name].read().item()}" if set(shape) <= {1} else ""
            click.echo(printable(f"{name:{width}}  {dtype:9} {shape}{scalar}"))
        for name, text in texts.items():
            click.echo(printable(f"{name:{width}}  {'str':9} {text!r}"))
        click.echo(f"{len(rows)} tensors, {elements:,} elements, {size:,} bytes")


@ckpt.command()
@click.argument("source", metavar="FILE", type=_INPUT)
@_output
@click.option("--model", metavar="MODULE:EXPRESSION", help="Name the weights for this converted model. Runs its code.")
@click.option("--root", metavar="DIR", type=_INPUT, default=".", help="The converted tree to import MODULE from.")
@click.option("--allow-missing", is_flag=True, help="Keep the model's initial values for weights that FILE lacks.")
@click.option(
    "--key-map",
    metavar="FILE.json",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help='Rename keys first, as in {"module.*": "*", "head.bias": null}.',
)
@_entry
@_force
def convert(
    source: Path,
    output: Path,
    model: str | None,
    root: Path,
    allow_missing: bool,
    key_map: Path | None,
    entry: str | None,
    force: bool,
) -> None:
    """Write a .ckpt, safetensors or .pth file in another format.

    With --model, a .safetensors file gets the model's state_dict, and a .ckpt file the names and shapes that MindSpore
    loads. Exits with 1, and writes nothing, if a weight is missing or has another shape, or keys do not match.
    """
    _check_output(output, force, source)
    is_for_torch = bool(model) and output.suffix == ".safetensors"
    with _reporting(), _open(source, entry) as found:
        contents = _renamed(found, source, key_map) if key_map else found
        if model:
            contents = _for_model(contents, source, root, model, allow_missing, is_for_torch)
        _write(output, contents, framework="pt" if is_for_torch else "ms")
        if not (model or key_map) and source.suffix in (".pth", ".pt", ".bin"):
            click.echo("The keys are still torch's. Pass --model or --key-map to get MindSpore's names.", err=True)


def _renamed(contents: Contents, source: Path, key_map: Path) -> Contents:
    from ..runtime._checkpoint.key_map import read_key_map, renamed
    from ..runtime._checkpoint.loading import MismatchError

    try:
        return renamed(contents, read_key_map(key_map))
    except MismatchError as error:
        raise click.ClickException(printable(f"{key_map} does not fit {source}: {error}")) from None


def _stand_in_for_copies(root: Path) -> None:
    """The copy in a standalone conversion may keep no parameter names, so the model is built on the runtime itself."""
    from .. import runtime

    for file in (*root.glob("mst*/__init__.py"), *root.glob("*/mst*/__init__.py")):
        if b"Copied from mstorch." in file.read_bytes():
            sys.modules[".".join(file.parent.relative_to(root).parts)] = runtime


def _for_model(
    contents: Contents, source: Path, root: Path, model: str, allow_missing: bool, is_for_torch: bool
) -> Contents:
    from ..runtime._checkpoint.loading import MismatchError
    from ..runtime._checkpoint.state_dict import checkpoint_for, state_dict_for
    from ..verify.probe.models import model_builder, working_folder

    try:
        with contextlib.redirect_stdout(sys.stderr), working_folder(folder := root.resolve()):
            _stand_in_for_copies(folder)
            build = model_builder(folder, model)
            state = state_dict_for(build, contents, allow_missing) if is_for_torch else checkpoint_for(build, contents)
    except MismatchError as error:
        raise click.ClickException(printable(f"{source} does not fit the model: {error}")) from None
    except (Exception, SystemExit) as error:
        raise Failure(printable(f"cannot build {model} from {root}: {type(error).__name__}: {error}")) from None
    if state.unused:
        click.echo(f"The model has no use for {len(state.unused)} entries: {_some(state.unused)}", err=True)
    if state.missing:
        message = f"{printable(source)} lacks {len(state.missing)} of the model's weights: {_some(state.missing)}"
        if not allow_missing:
            raise click.ClickException(f"{message}. Pass --allow-missing to keep their initial values.")
        click.echo(f"{message}. They keep their initial values.", err=True)
    return state.contents


@ckpt.command()
@click.argument("sources", metavar="DIR | FILE...", nargs=-1, required=True, type=_INPUT)
@click.option("--strategy", metavar="FILE", required=True, type=_INPUT, help="The run's strategy file.")
@_output
@click.option("--pattern", metavar="GLOB", default="*", help="Choose among several files in each rank's folder.")
@_force
def merge(sources: tuple[Path, ...], strategy: Path, output: Path, pattern: str, force: bool) -> None:
    """Join the files in DIR/rank_N, or files given in rank order, into whole tensors."""
    with _reporting():
        from ..runtime._checkpoint.placement import read_strategy
        from ..runtime._checkpoint.ranks import open_ranks, rearranged, single_files

        is_folder = len(sources) == 1 and sources[0].is_dir()
        files = single_files(sources[0], pattern, "--pattern") if is_folder else dict(enumerate(sources))
        _check_output(output, force, strategy, *files.values())
        layouts = read_strategy(strategy)
        with open_ranks(files, layouts, check_crc=True) as ranks:
            _write(output, rearranged(ranks, layouts))
