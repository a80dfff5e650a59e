"""Recomputation under `torch.compile`. Marks annotate the graph, and a selective checkpoint reads the annotations."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch
import torch.fx.traceback
from torch.utils.checkpoint import CheckpointPolicy, checkpoint, create_selective_checkpoint_contexts

_ANNOTATION = "mstorch_recompute"


class _Region(threading.local):
    def __init__(self) -> None:
        self.is_open = False


_region = _Region()


def _policy(context: object, operator: Any, *args: Any, **kwargs: Any) -> CheckpointPolicy:
    is_marked = torch.fx.traceback.get_current_meta().get("custom", {}).get(_ANNOTATION)
    if getattr(operator, "namespace", None) == "mstorch":  # a snapshot, whose source is about to change
        return CheckpointPolicy.MUST_SAVE
    return {True: CheckpointPolicy.MUST_RECOMPUTE, False: CheckpointPolicy.MUST_SAVE}.get(
        is_marked, CheckpointPolicy.PREFER_SAVE
    )


_contexts = functools.partial(create_selective_checkpoint_contexts, _policy)


def annotated(recomputed: bool, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with torch.fx.traceback.annotate({_ANNOTATION: recomputed}):
        return function(*args, **kwargs)


def region(function: Callable[..., Any], otherwise: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Let the annotations inside `function` decide what is saved. If it cannot be one graph, call `otherwise`."""
    if not torch.compiler.is_compiling():
        return otherwise(args, kwargs)
    if _region.is_open:
        return function(*args, **kwargs)
    _region.is_open = True
    # A graph break inside `try` makes the compiler leave this whole function to Python.
    try:
        return checkpoint(functools.partial(function, **kwargs), *args, use_reentrant=False, context_fn=_contexts)
    finally:
        _region.is_open = False
