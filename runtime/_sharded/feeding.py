"""Between what each rank passes and gets back, and the global program's inputs and results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor

from .._base import settings
from .._base.layout import Layout
from .._state.parameters import is_parameter
from .._state.shards import stage_of, whole
from .._state.tensors import map_tensors, tensors_in
from .cuts import Cut, Shape, parts
from .spreading import gathered, joined_parts, lifted, mesh_of_shape, part_of, stored_on
from .strategies import Checker

Feed = Callable[[torch.Tensor, Cut], torch.Tensor]


def is_full_batch() -> bool:
    """A strategy of tuples wins over `full_batch`, whichever was set last."""
    return bool(settings.get_auto_parallel_context("dataset_strategy") == "full_batch")


def whole_shape(x: torch.Tensor, cut: Cut) -> Shape:
    counts = parts(cut.matrix, cut.dims)
    return tuple(size * counts.get(dim, 1) for dim, size in enumerate(x.shape))


def _listed_cut(entry: Any, x: torch.Tensor, checker: Checker) -> Cut:
    if isinstance(entry, Layout):
        cut = checker.layout_cut(entry)
        if not entry.is_in_order:
            checker.fail("mstorch needs the axes of one dimension in the order of the device matrix")
        return cut
    split = [(count, dim) for dim, count in enumerate(entry) if count != 1]
    if len(entry) != x.ndim or len(split) > 1:
        checker.fail("each input needs one entry for each of its dimensions, and may be split along one of them")
    count, dim = split[0] if split else (1, None)
    if settings.get_auto_parallel_context("dataset_repeat_dim_right"):
        return Cut((count, checker.spare([count])), (dim, None))
    return Cut((checker.spare([count]), count), (None, dim))


def fed(args: Sequence[Any], kwargs: dict[str, Any], ranks: int, feed: Feed, *, are_whole: bool) -> Any:
    """Apply `feed` to each batch among the arguments, with the cut of which this rank has passed its part."""
    strategy = settings.get_auto_parallel_context("dataset_strategy")
    usual = Cut((ranks,), (None if are_whole or is_full_batch() else 0,))
    listed = {}
    if isinstance(strategy, tuple) and not are_whole:
        tensors = tensors_in(list(args))
        checker = Checker("The dataset", strategy, [x.shape for x in tensors], ranks)
        if len(strategy) != len(tensors):
            checker.fail(f"it needs one tuple for each of the {len(tensors)} inputs")
        listed = {id(x): _listed_cut(entry, x, checker) for entry, x in zip(strategy, tensors, strict=True)}

    def convert(x: torch.Tensor) -> torch.Tensor:
        is_batch = x.ndim > 0 and not isinstance(x, DTensor) and not is_parameter(x)
        return feed(x, listed.get(id(x), usual)) if is_batch else x

    return map_tensors(convert, (tuple(args), kwargs))


def joined(x: torch.Tensor, cut: Cut, mesh: DeviceMesh) -> torch.Tensor:
    if cut.fits(mesh.shape):
        return joined_parts(x, mesh, cut.on(mesh.shape))
    own_mesh = mesh_of_shape(mesh.device_type, cut.matrix)
    return lifted(joined_parts(x, own_mesh, cut.dims), mesh)


def returned(x: torch.Tensor, mesh: DeviceMesh, *, is_whole: bool) -> torch.Tensor:
    """A result comes back as the batches went in: whole, or as this rank's rows. Weights and gradients stay spread."""
    if x.ndim and stored_on(x) is not None:
        return x
    x = whole(x) if stage_of(x) else x
    if is_whole or is_full_batch() or not x.ndim or x.shape[0] % mesh.size():
        return gathered(x)
    return part_of(x, mesh, (0,) * mesh.ndim)
