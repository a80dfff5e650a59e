"""Exchanges between neighbouring ranks. As in MindSpore, most arguments are checked at the first call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..communication._differentiable import exchange, operand
from ..communication._groups import WORLD, checked_int, checked_name, get_rank
from ._collectives import Collective
from ._primitive import Primitive

__all__ = ["NeighborExchange", "NeighborExchangeV2"]

_NOBODY = -1
# The row and column of each neighbour in a 3 x 3 grid, clockwise from the top.
_PLACES = ((0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0), (0, 0))
_MIDDLE = (1, 1)


def _int_list(name: str, values: object, length: int | None = None) -> list[int]:
    if not isinstance(values, list):
        raise TypeError(f"`{name}` must be a list of ints, not {type(values).__name__}")
    numbers = [checked_int(f"{name}[{index}]", value) for index, value in enumerate(values)]
    if length not in (None, len(numbers)):
        raise ValueError(f"`{name}` must have {length} entries, not {len(numbers)}")
    return numbers


def _shapes(name: str, values: object) -> list[tuple[int, ...]]:
    if not isinstance(values, tuple):
        raise TypeError(f"`{name}` must be a tuple of lists, not {type(values).__name__}")
    return [tuple(_int_list(f"{name}[{index}]", shape)) for index, shape in enumerate(values)]


class NeighborExchange(Primitive):
    def __init__(
        self,
        send_rank_ids: list[int],
        recv_rank_ids: list[int],
        recv_shapes: tuple[list[int], ...],
        send_shapes: tuple[list[int], ...],
        recv_type: torch.dtype,
        group: str = WORLD,
    ) -> None:
        self.send_rank_ids, self.recv_rank_ids, self.group = send_rank_ids, recv_rank_ids, group
        self.send_shapes, self.recv_shapes, self.recv_type = send_shapes, recv_shapes, recv_type

    def forward(self, input_x: Sequence[Tensor] = ()) -> tuple[Tensor, ...]:
        sent, wanted = _shapes("send_shapes", self.send_shapes), _shapes("recv_shapes", self.recv_shapes)
        targets = _int_list("send_rank_ids", self.send_rank_ids, len(sent))
        sources = _int_list("recv_rank_ids", self.recv_rank_ids, len(wanted))
        if not isinstance(self.recv_type, torch.dtype):
            raise TypeError(f"`recv_type` must be a MindSpore dtype, not {self.recv_type!r}")
        if not isinstance(input_x, tuple | list):
            raise TypeError(f"NeighborExchange takes a tuple of tensors, not {type(input_x).__name__}")
        if (given := [tuple(x.shape) for x in input_x]) != sent:
            raise ValueError(f"NeighborExchange: `send_shapes` is {sent}, but the inputs have the shapes {given}")
        incoming = [(peer, shape, self.recv_type) for peer, shape in zip(sources, wanted, strict=True)]
        return exchange(list(zip(targets, input_x, strict=True)), incoming, checked_name(self.group))


class NeighborExchangeV2(Collective):
    """Surrounds an image with the edges of its neighbours' images. Lengths are top, bottom, left and right."""

    def __init__(
        self,
        send_rank_ids: list[int],
        send_lens: list[int],
        recv_rank_ids: list[int],
        recv_lens: list[int],
        data_format: str,
        group: str = WORLD,
    ) -> None:
        super().__init__(group)
        self.send_rank_ids, self.recv_rank_ids, self.data_format = send_rank_ids, recv_rank_ids, data_format
        self.send_lens, self.recv_lens = send_lens, recv_lens
        for peer in (*send_rank_ids, *recv_rank_ids):
            if peer != _NOBODY and not 0 <= checked_int("a neighbour's rank", peer) < self.rank_size:
                raise ValueError(f"A neighbour is one of the {self.rank_size} ranks, or -1 for none, not {peer}")

    def _neighbours(self, name: str) -> dict[tuple[int, int], int]:
        peers = _int_list(name, getattr(self, name), len(_PLACES))
        found = {place: peer for place, peer in zip(_PLACES, peers, strict=True) if peer != _NOBODY}
        if len(set(found.values())) < len(found):
            raise ValueError(f"`{name}` names a rank twice: {peers}")
        return found

    def _lengths(self, name: str) -> list[int]:
        lengths = _int_list(name, getattr(self, name), 4)
        if min(lengths) < 0:
            raise ValueError(f"`{name}` must not be negative: {lengths}")
        return lengths

    def forward(self, *inputs: Any) -> Tensor:
        targets, sources = self._neighbours("send_rank_ids"), self._neighbours("recv_rank_ids")
        (top, bottom, left, right), halo = self._lengths("send_lens"), self._lengths("recv_lens")
        if len(inputs) != 1 or self.data_format != "NCHW" or inputs[0].ndim != 4:
            raise ValueError("NeighborExchangeV2 takes one tensor with four axes, in the format 'NCHW'")
        x = operand(inputs[0])
        height, width = x.shape[2:]
        if max(top, bottom) > height or max(left, right) > width:
            raise ValueError(f"`send_lens` {self.send_lens} does not fit an image of {height} x {width}")
        for row, column in _PLACES[1::2]:
            if ((row, column) in sources) != ((row, 1) in sources and (1, column) in sources):
                raise ValueError(f"A corner is received just when both its sides are: {self.recv_rank_ids}")

        rows = slice(top), slice(None), slice(height - bottom, None)
        columns = slice(left), slice(None), slice(width - right, None)
        heights, widths = (halo[0], height, halo[1]), (halo[2], width, halo[3])
        # The image itself goes through the exchange, so that a rank that only sends gets its gradients too.
        targets, sources = ({_MIDDLE: get_rank(self.group), **each} for each in (targets, sources))
        parts = exchange(
            [(peer, x[..., rows[row], columns[column]]) for (row, column), peer in targets.items()],
            [(peer, (*x.shape[:2], heights[row], widths[column]), x.dtype) for (row, column), peer in sources.items()],
            self.group,
        )
        grid = dict(zip(sources, parts, strict=True))
        bands = [[grid[row, column] for column in range(3) if (row, column) in grid] for row in range(3)]
        return torch.cat([torch.cat(band, 3) for band in bands if band], 2)
