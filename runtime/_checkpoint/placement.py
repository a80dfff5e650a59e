"""Which block of a parameter each rank holds."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch

from .._base.formulas import Region
from .replacing import PathLike
from .stored import CheckpointError
from .strategy_file import ParallelLayouts, build_searched_strategy

MAX_RANKS = 1 << 16

Block = tuple[int, ...]  # a position along each axis


@dataclass(frozen=True)
class Placement:
    devices: tuple[int, ...]
    axes: tuple[tuple[int, ...], ...]  # for each axis of the tensor, the axes of `devices` that split it
    optimizer_parts: int = 1  # replicas split axis 0 further
    rows: tuple[int, ...] = ()  # the blocks' lengths along axis 0, if they are uneven
    fields: int = 0  # axis 0 is this many groups of rows, and each rank has a share of every group
    stages: tuple[int, ...] = (0,)

    @classmethod
    def of(cls, layout: ParallelLayouts) -> Placement:
        devices = tuple(layout.dev_matrix[0].dim) if layout.dev_matrix else ()
        maps = [row.dim for row in layout.tensor_map]
        groups = [row for row in maps if row] if len(maps) > 1 else [[axis] for row in maps for axis in row]
        axes = tuple(tuple(len(devices) - 1 - axis for axis in group if axis != -1) for group in groups)
        used = [axis for group in axes for axis in group]
        if min(devices, default=1) < 1 or math.prod(devices) > MAX_RANKS:
            raise ValueError(f"its device matrix {devices} is not one of 1 to {MAX_RANKS} ranks")
        if len(set(used)) < len(used) or not set(used) <= set(range(len(devices))):
            raise ValueError(f"its tensor map {groups} does not fit the device matrix {devices}")
        replicas = math.prod(devices) // math.prod(devices[axis] for axis in used)
        parts = (layout.opt_weight_shard_step and layout.opt_weight_shard_size) or 1
        parts = replicas if parts == -1 else parts
        if parts < 1 or replicas % parts or (parts > 1 and not axes):
            raise ValueError(f"its {replicas} replicas cannot be split {parts} ways for the optimizer")
        rows = tuple(layout.param_split_shape[0].dim) if layout.param_split_shape else ()
        if len(rows) == len(axes) and not layout.indices_offset:
            rows = ()  # uneven rows come with offsets, and libraries that write these files put a shape here
        result = cls(devices, axes, parts, rows, 0 if rows else layout.field)
        if rows and ((len(rows),) != result.counts[:1] or min(rows) < 1):
            raise ValueError(f"its row counts {rows} do not fit its blocks")
        if result.fields < 0 or (result.fields and not axes):
            raise ValueError(f"it cannot have {result.fields} fields")
        return result

    @property
    def ranks(self) -> int:
        """The ranks of one pipeline stage."""
        return math.prod(self.devices)

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of blocks along each axis."""
        counts = [math.prod(self.devices[axis] for axis in group) for group in self.axes]
        return tuple(count * (1 if index else self.optimizer_parts) for index, count in enumerate(counts))

    def position(self, rank: int, group: Sequence[int]) -> int:
        """Along these axes of `devices`, taken as one."""
        result = 0
        for axis in group:
            result = result * self.devices[axis] + rank // math.prod(self.devices[axis + 1 :]) % self.devices[axis]
        return result

    def block(self, rank: int) -> Block:
        block = [self.position(rank, group) for group in self.axes]
        if self.optimizer_parts > 1:
            unused = [axis for axis in range(len(self.devices)) if not any(axis in group for group in self.axes)]
            block[0] = block[0] * self.optimizer_parts + self.position(rank, unused) % self.optimizer_parts
        return tuple(block)

    def block_shape(self, whole: Sequence[int], block: Block) -> tuple[int, ...]:
        shape = tuple(size // count for size, count in zip(whole, self.counts, strict=True))
        return (self.rows[block[0]], *shape[1:]) if self.rows else shape

    def region(self, whole: Sequence[int], block: Block) -> Region:
        """Without fields."""
        sizes = self.block_shape(whole, block)
        starts = [sum(self.rows[:at]) if self.rows and not dim else at * sizes[dim] for dim, at in enumerate(block)]
        return tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))

    def whole_shape(self, part: Sequence[int]) -> tuple[int, ...]:
        shape = tuple(size * count for size, count in zip(part, self.counts, strict=True))
        return (sum(self.rows), *shape[1:]) if self.rows else shape

    def fits(self, whole: Sequence[int]) -> bool:
        if len(whole) != len(self.axes):
            return False
        part = self.block_shape(whole, (0,) * len(whole))
        return self.whole_shape(part) == tuple(whole) and not (self.fields and part[0] % self.fields)

    def view(self, whole: torch.Tensor, block: Block) -> torch.Tensor:
        """The elements of a block, in order. With fields, axis 0 comes back as two."""
        if self.fields:
            whole = whole.unflatten(0, (self.fields, -1))
        for index, (position, count) in enumerate(zip(block, self.counts, strict=True)):
            sizes = list(self.rows) if self.rows and not index else None
            axis = index + bool(self.fields)
            whole = (whole.split(sizes, axis) if sizes else whole.tensor_split(count, axis))[position]
        return whole

    def overlaps(self, block: Block, other: Placement, other_block: Block) -> bool:
        if self.rows or self.fields or other.rows or other.fields:
            return True
        places = zip(block, self.counts, other_block, other.counts, strict=False)
        return all(i * n < (j + 1) * m and j * m < (i + 1) * n for i, m, j, n in places)


Strategy = dict[str, Placement]


def read_strategy(path: PathLike) -> Strategy:
    return placements(build_searched_strategy(path), path)


def placement_in(path: PathLike, name: str, layout: ParallelLayouts) -> Placement:
    try:
        return Placement.of(layout)
    except ValueError as error:
        raise CheckpointError(f"{path} is corrupt at {name!r}: {error}") from None


def placements(layouts: Mapping[str, ParallelLayouts], path: PathLike) -> Strategy:
    """Each parameter's placement. One that several pipeline stages hold lists them all."""
    strategy: Strategy = {}
    for key, layout in layouts.items():
        staged = re.fullmatch(r"([0-9]{1,4})-(.*)", key)
        stage, name = (int(staged[1]), staged[2]) if staged else (0, key)
        placement, earlier = placement_in(path, name, layout), strategy.get(name)
        if earlier and dataclasses.replace(earlier, stages=(0,)) != placement:
            raise CheckpointError(f"{path} splits {name!r} differently in two stages, which is not supported")
        strategy[name] = dataclasses.replace(placement, stages=(*(earlier.stages if earlier else ()), stage))
    if not strategy:
        raise CheckpointError(f"{path} holds no layouts")
    return strategy


def rank_count(strategy: Strategy) -> int:
    return max(placement.ranks * (max(placement.stages) + 1) for placement in strategy.values())
