"""Primitives whose code sees this rank's parts: `Morph`, and those marked `self_define_shard`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh

from .._base.devices import current_device
from .._base.layout import Layout
from .._base.unsupported import reject
from .._state.tensors import leaves, map_tensors, tensors_in
from . import randomness
from .cuts import Cut, Shape, parts, share
from .fakes import fake_like, faking
from .forms import with_dims
from .spreading import joined_parts, lifted, mesh_of_shape, part_of
from .strategies import Checker, Entry, entries_of


class LocalCall:
    """The cuts of a call's inputs and results. 0-D tensors have none."""

    def __init__(self, op: Any, args: Sequence[Any], ranks: int) -> None:
        self._op, self._args, self._ranks = op, args, ranks
        shapes: list[Shape] = [x.shape for x in with_dims(args)]
        self._checker = checker = Checker(op.name, op._in_strategy, shapes, ranks)
        entries, self._of_results = entries_of(op._in_strategy or ()), entries_of(op._out_strategy or ())
        if getattr(op, "self_define_shard", False):
            if not op._out_strategy or not all(isinstance(entry, Layout) for entry in (*entries, *self._of_results)):
                checker.fail("with self_define_shard, its inputs and its results need Layouts")
        elif op._in_strategy is None:  # the batch is split, as for any operator without a rule
            count = 1 if any(shape[0] % ranks for shape in shapes) else ranks
            entries = [(count, *[1] * (len(shape) - 1)) for shape in shapes]
        if len(entries) != len(shapes):
            checker.fail(f"it needs one entry for each of its {len(shapes)} tensor inputs")
        layouts = [each for each in (*entries, *self._of_results) if isinstance(each, Layout)]
        if len({each.to_dict()["device_matrix"] for each in layouts}) > 1:
            checker.fail("its layouts must share one device matrix")
        self.inputs = [self._cut(entry, shape) for entry, shape in zip(entries, shapes, strict=True)]

    def _cut(self, entry: Entry, shape: Shape) -> Cut:
        if isinstance(entry, Layout) and not entry.is_in_order:
            reject(f"{self._op.name} on parts whose ranks or axes are not in the order of the device matrix")
        return self._checker.cut(entry, shape)

    def _result_cuts(self, results: Any) -> list[Cut]:
        """Without an output strategy, a result is split as the first input is."""
        own = with_dims([results])
        if not self._of_results:
            first = self.inputs[0] if self.inputs else Cut((self._ranks,), (None,))
            split = [dim for dim, count in zip(first.dims, first.matrix, strict=True) if dim is not None and count > 1]
            if any(dim >= x.ndim for dim in split for x in own):
                self._checker.fail("a result has fewer dimensions than the first input, and needs an `out_strategy`")
            return [Cut(first.matrix, tuple(dim if dim in split else None for dim in first.dims))] * len(own)
        if len(own) != len(self._of_results):
            self._checker.fail(f"its `out_strategy` needs one entry for each of its {len(own)} results")
        # Any count of parts divides a dimension of this size.
        return [self._cut(entry, (self._ranks,) * x.ndim) for entry, x in zip(self._of_results, own, strict=True)]

    def _inferred(self) -> Any:
        shapes, dtypes = (map_tensors(read, self._args) for read in (lambda x: list(x.shape), lambda x: x.dtype))
        return self._op.infer_shape(*shapes), self._op.infer_dtype(*dtypes)

    def fake_results(self) -> Any:
        """With whole shapes. The code of a `Morph` may need values or other ranks, so it does not run."""
        if hasattr(self._op, "infer_shape"):
            shape, dtype = self._inferred()
            is_one = not any(isinstance(each, tuple | list) for each in shape)
            dtypes = leaves(dtype)
            with faking():
                made = [
                    torch.empty(tuple(each), dtype=dtypes[min(index, len(dtypes) - 1)], device=current_device())
                    for index, each in enumerate([shape] if is_one else shape)
                ]
            return made[0] if is_one else tuple(made)
        cuts = iter(self.inputs)
        results = self._op.forward(
            *map_tensors(lambda x: fake_like(x, _scaled(x.shape, next(cuts), -1) if x.ndim else ()), self._args)
        )
        cuts = iter(self._result_cuts(results))
        return map_tensors(lambda x: fake_like(x, _scaled(x.shape, next(cuts), 1) if x.ndim else ()), results)

    def run(self, mesh: DeviceMesh) -> Any:
        """Ranks that hold the same part each find a term of its gradient, which is what collectives inside expect."""
        everywhere, cuts = Cut((self._ranks,), (None,)), iter(self.inputs)

        def on_mesh(cut: Cut) -> tuple[DeviceMesh, Any]:
            own = mesh if cut.fits(mesh.shape) else mesh_of_shape(mesh.device_type, cut.matrix)
            return own, cut.on(own.shape)

        def own_part(x: torch.Tensor) -> torch.Tensor:
            own, spread = on_mesh(next(cuts) if x.ndim else everywhere)
            return part_of(x, own, spread, tuple(dim is None for dim in spread))

        def joined(x: torch.Tensor) -> torch.Tensor:
            own, spread = on_mesh(next(cuts) if x.ndim else everywhere)
            copies = self._ranks // share(own.shape, spread)
            return lifted(joined_parts(_Shared.apply(x, copies) if x.requires_grad else x, own, spread), mesh)  # type: ignore[no-untyped-call]

        inputs = map_tensors(own_part, self._args)
        with randomness.apart(_place_among_parts(*on_mesh((*self.inputs, everywhere)[0])), current_device()):
            results = self._op.forward(*inputs)
        cuts = iter(self._result_cuts(results))
        results = map_tensors(joined, results)
        shapes = [tuple(x.shape) for x in tensors_in(results)]
        if hasattr(self._op, "infer_shape") and shapes != [tuple(x.shape) for x in tensors_in(self.fake_results())]:
            self._checker.fail(
                f"its parts add up to the shapes {shapes}, but `infer_shape` gives {self._inferred()[0]}"
            )
        return results


class _Shared(torch.autograd.Function):
    """Each of a part's copies gets an equal share of its gradient."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, copies: int) -> torch.Tensor:
        ctx.copies = copies
        return x.clone()

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None]:
        return grad / ctx.copies, None


def _scaled(shape: Shape, cut: Cut, power: int) -> Shape:
    counts = parts(cut.matrix, cut.dims)
    return tuple(round(size * math.pow(counts.get(dim, 1), power)) for dim, size in enumerate(shape))


def _place_among_parts(mesh: DeviceMesh, spread: Any) -> int:
    number = 0
    for size, place, dim in zip(mesh.shape, mesh.get_coordinate() or (), spread, strict=True):
        number = number if dim is None else number * size + place
    return number
