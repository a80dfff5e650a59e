"""Fit a command line to a recording that was made earlier."""

from __future__ import annotations

import ast
import builtins
import dataclasses
from pathlib import Path
from typing import Any

from .probe.models import split_spec
from .probe.request import Request, VerifyError, is_file_input, parse_input

_OPTIONS = {"inputs": "--input", "gradients": "--no-gradients"}


def reconciled(recorded: Request, given: dict[str, Any], root: Path) -> Request:
    """The request to run the conversion with. `given` has the options that the user passed."""
    for name, value in given.items():
        old = getattr(recorded, name)
        if name not in ("model", "optimizer", "gradients") and _comparable(name, value) != _comparable(name, old):
            option = _OPTIONS.get(name, f"--{name}")
            raise VerifyError(f"The recording was made with {option} {old}. Leave the option out, or record again.")
    if bool(recorded.optimizer) != ("optimizer" in given):
        raise VerifyError(f"The recording was made with --optimizer {recorded.optimizer}. Pass the same, or none.")
    if "model" not in given and not _is_harmless(recorded.model, root):
        raise VerifyError(f"The recording was made with --model {recorded.model!r}. To run that code, pass it again.")
    request = dataclasses.replace(recorded, **{name: given[name] for name in given.keys() & {"model", "optimizer"}})
    return request if given.get("gradients", True) else dataclasses.replace(request, gradients=False, steps=0)


def _comparable(name: str, value: Any) -> Any:
    if name == "inputs":
        return [Path(text).name if is_file_input(text) else parse_input(text) for text in value]
    return Path(value).name if name == "ckpt" and value else value


def _is_harmless(spec: str, root: Path) -> bool:
    """A file may only choose one of the tree's own names, and give it literals."""
    try:
        module, expression = split_spec(spec)
        call = ast.parse(expression, mode="eval").body
        for node in [*call.args, *(keyword.value for keyword in call.keywords)] if isinstance(call, ast.Call) else ():
            ast.literal_eval(node)
    except ValueError:
        return False
    callee, path = call.func if isinstance(call, ast.Call) else call, root.joinpath(*module.split("."))
    is_own = root.is_file() or path.with_suffix(".py").is_file() or (path / "__init__.py").is_file()
    return is_own and isinstance(callee, ast.Name) and not hasattr(builtins, callee.id)
