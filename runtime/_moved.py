"""Keep pickles readable when private modules move. `torch.save` names each class and function by its module."""

from __future__ import annotations

import functools
import importlib
import sys
import types
from typing import Any

# The modules that a model stored by dee58a5 can name, and where their contents are now. One name can have its own row.
_MOVED = {
    "_parallel": "_base",
    "_attributes": "_state.attributes",
    "_auto_precision": "_compat.auto_precision",
    "_blocks": "_cell.blocks",
    "_cells": "_cell.cells",
    "_context": "_base.context",
    "_export": "_compat.export",
    "_extras": "_compat.extras",
    "_forward": "_cell.forward",
    "_gradients": "_grad.gradients",
    "_indexing": "_state.indexing",
    "_marks": "_cell.marks",
    "_module": "_cell.module",
    "_parameters": "_state.parameters",
    "_platform": "_compat.platform",
    "_products": "_grad.products",
    "_records": "_state.records",
    "_rewind": "_cell.rewind",
    "_snapshots": "_state.snapshots",
    "_stock": "_compat.stock",
    "_symbolic": "_base.symbolic",
    "_tensors": "_state.tensors",
    "_unsupported": "_base.unsupported",
    "_parallel.annotations": "_cell.annotations",
    "_parallel.layout": "_base.layout",
    "_parallel.queries": "_compat.queries",
    "_parallel.settings": "_base.settings",
    "_parallel.shardable": "_base.shardable",
    "_parallel.wrapper": "_compat.wrapper",
    "_recompute": "_cell.recompute",
    "_recompute.calls": "_cell.recompute.calls",
    "_recompute.holders": "_cell.recompute.holders",
    "_tensors:Tensor": "_compat.tensor_class",
}


def _find(old: str, name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__package__}.{_MOVED.get(f'{old}:{name}', _MOVED[old])}"), name)


def serve_old_pickles() -> None:
    for old in (key for key in _MOVED if ":" not in key):
        module = sys.modules[f"{__package__}.{old}"] = types.ModuleType(f"{__package__}.{old}")
        vars(module).update(__getattr__=functools.partial(_find, old), __path__=[])
