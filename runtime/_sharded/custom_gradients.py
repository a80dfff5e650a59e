"""A `bprop` around a strategy that sums over ranks.

MindSpore gives each copy of a tensor a share of its gradient, and the backward pass of a sum over ranks puts the shares
together. A `bprop` takes the place of that, and sees this rank's parts. Programs scale their results to make up for it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh

from .._base.unsupported import reject
from .._state.tensors import leaves, map_tensors, tensors_in
from .cuts import Spread, share
from .guard import guard_set_aside
from .spreading import joined_parts, laid_out_like, part_of, spread_on


class Placements:
    """What the strategies in a cell's `forward` did with its tensors."""

    def __init__(self, mesh: DeviceMesh) -> None:
        self._mesh, self.sums_over_ranks = mesh, False
        self._first: dict[int, tuple[torch.Tensor, Spread]] = {}  # the tensor is kept so that its id stays its own

    def note(self, given: Any, placed: Any, result: Any) -> None:
        for x, moved in zip(tensors_in(given), tensors_in(placed), strict=True):
            self._first.setdefault(id(x), (x, spread_on(self._mesh, moved)))
        before, after = ([self._parts(spread_on(self._mesh, x)) for x in tensors_in(each)] for each in (placed, result))
        self.sums_over_ranks |= min(after, default=self._mesh.size()) < max(before, default=1)

    def _parts(self, spread: Spread) -> int:
        return share(self._mesh.shape, spread)

    def on_parts(self, cell: Any, args: tuple[Any, ...]) -> Callable[..., Any]:
        """What to call in place of `cell.bprop`."""
        if not self.sums_over_ranks:
            return cell.bprop  # type: ignore[no-any-return]
        if next(cell.parameters(), None) is not None:
            reject(f"{type(cell).__name__}.bprop, around a sum over ranks in a cell that has weights,")
        mesh, first = self._mesh, self._first
        spreads = {id(x): first[id(x)][1] if id(x) in first else spread_on(mesh, x) for x in tensors_in(args)}
        first.clear()

        def part(x: torch.Tensor) -> torch.Tensor:
            return part_of(x, mesh, spreads.get(id(x)) or spread_on(mesh, x))

        def share_of(grad: torch.Tensor, spread: Spread) -> torch.Tensor:
            return part_of(grad, mesh, spread) / (mesh.size() // self._parts(spread))

        def summed(x: Any, grad: Any) -> Any:
            if not (isinstance(x, torch.Tensor) and x.is_floating_point() and isinstance(grad, torch.Tensor)):
                return None
            spread = spreads[id(x)]
            return laid_out_like(joined_parts(grad, mesh, spread, tuple(dim is None for dim in spread)), x)

        def bprop(*given: Any) -> Any:
            *inputs, output, dout = given
            with guard_set_aside():
                of_outputs = (spread_on(mesh, x) for x in tensors_in(output))
                shares = map_tensors(lambda grad: share_of(grad, next(of_outputs)), dout)
                grads = cell.bprop(*map_tensors(part, (*inputs, output)), shares)
                grads = grads if isinstance(grads, tuple | list) else (grads,)
                if len(grads) != len(inputs):
                    return grads
                return tuple(list(map(summed, leaves(x), leaves(grad))) for x, grad in zip(inputs, grads, strict=True))

        return bprop
