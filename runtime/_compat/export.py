"""`export`: MindIR's counterpart is a `torch.export` program, and ONNX stays ONNX."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable
from typing import Any

import torch

from .._base.devices import notice
from .._base.unsupported import reject

__all__ = ["export"]

_SUFFIXES = {"MINDIR": ".pt2", "ONNX": ".onnx"}


class _Function(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Any) -> Any:
        return self.function(*inputs)


def export(
    net: Callable[..., Any], *inputs: Any, file_name: str | os.PathLike[str], file_format: str, **kwargs: Any
) -> None:
    """Trace `net` in its present mode, at the shapes of `inputs`."""
    if file_format == "AIR":
        reject("export to AIR, which only Ascend's tools read (MINDIR and ONNX work),")
    if file_format not in _SUFFIXES:
        raise ValueError(f"`file_format` is 'MINDIR' or 'ONNX', not {file_format!r}")
    if given := [name for name, value in kwargs.items() if value is not None]:
        reject(f"export({given[0]}=...)")
    if file_format == "ONNX" and importlib.util.find_spec("onnxscript") is None:
        raise ModuleNotFoundError("Export to ONNX needs two more packages: pip install 'mstorch[onnx]'")
    path = os.fspath(file_name).removesuffix(f".{file_format.lower()}") + _SUFFIXES[file_format]
    with torch.no_grad():
        program = torch.export.export(net if isinstance(net, torch.nn.Module) else _Function(net), inputs)
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    if file_format == "ONNX":
        torch.onnx.export(program, (), path, external_data=False, verbose=False)
    else:
        torch.export.save(program, path)
        notice(f"wrote {path} in place of a MindIR file; `torch.export.load` reads it")
