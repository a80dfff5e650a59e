"""A tensor that is described now and read later, so that a file can be handled one tensor at a time."""

from __future__ import annotations

import io
import itertools
import math
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch

from .._base.formulas import Region, shape_of

MAX_AXES = 32
MAX_TENSOR_BYTES = 256 << 30


class CheckpointError(ValueError):
    """A checkpoint cannot be read. The message names the file and the cause."""


@dataclass(frozen=True)
class Stored:
    dtype: torch.dtype
    shape: tuple[int, ...]
    read: Callable[[], torch.Tensor]
    read_part: Callable[[Region], torch.Tensor] | None = None
    origin: str | None = None  # the same on ranks that read the same values

    def part(self, region: Region) -> torch.Tensor:
        return self.read_part(region) if self.read_part else self.read()[region].clone()

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def content(self) -> memoryview:
        return self.read().contiguous().reshape(-1).view(torch.uint8).numpy().data


Contents = dict[str, Stored | str]
Filter = Callable[[str], bool]
Span = tuple[int, int]  # an offset and a length


class Source:
    """An open file whose faults are reported under its name."""

    def __init__(self, file: io.BufferedIOBase, path: str, changed_at: Callable[[], int] = int) -> None:
        self.file, self.path = file, path
        self.notes: dict[str, str] = {}  # what the file says of itself, once it has been read
        self.size = file.seek(0, io.SEEK_END)
        self._changed_at, self._opened_at = changed_at, changed_at()

    def fail(self, cause: str) -> CheckpointError:
        return CheckpointError(f"{self.path} {cause}")

    def read(self, *spans: Span) -> bytearray:
        if any(offset + length > self.size for offset, length in spans):
            raise self.fail("is truncated")
        data = bytearray(sum(length for _, length in spans))
        view = memoryview(data)
        for offset, length in spans:
            self.file.seek(offset)
            if self.file.readinto(view[:length]) != length:
                raise self.fail("was truncated while it was being read")
            view = view[length:]
        return data

    def _values(self, spans: Iterable[Span], dtype: torch.dtype, shape: Sequence[int]) -> torch.Tensor:
        """Past the file's buffer, which would read ahead into other ranks' slices."""
        values = torch.empty(tuple(shape), dtype=dtype, device="cpu")
        view, raw = values.view(-1).view(torch.uint8).numpy().data, getattr(self.file, "raw", self.file)
        position = raw.tell()
        for offset, length in spans:
            raw.seek(offset)
            while length and (count := raw.readinto(view[:length])):
                view, length = view[count:], length - count
        raw.seek(position)
        if len(view) or self._changed_at() != self._opened_at:
            raise self.fail("was changed or truncated while it was being read")
        return values

    def tensor(self, name: str, dtype: torch.dtype, shape: Sequence[int], spans: Sequence[Span]) -> Stored:
        """Check what the file claims against what it holds, before any memory is taken."""
        if len(shape) > MAX_AXES:
            raise self.fail(f"is corrupt: {name!r} has more than {MAX_AXES} axes")
        size, needed = sum(length for _, length in spans), math.prod(shape) * dtype.itemsize
        if size != needed:
            raise self.fail(f"is truncated or corrupt: {name!r} has {size} bytes, and its shape needs {needed}")
        if math.prod(filter(None, shape)) * dtype.itemsize > MAX_TENSOR_BYTES:
            raise self.fail(f"gives {name!r} the shape {tuple(shape)}, over the limit of {MAX_TENSOR_BYTES >> 30} GiB")

        if any(offset + length > self.size for offset, length in spans):
            raise self.fail("is truncated")

        def read_part(region: Region) -> torch.Tensor:
            return self._values(_in_file(_runs(shape, region, dtype.itemsize), spans), dtype, shape_of(region))

        origin = f"{name} in {os.path.realpath(self.path)} of {self.size} bytes"
        return Stored(dtype, tuple(shape), lambda: self._values(spans, dtype, shape), read_part, origin)


def _runs(shape: Sequence[int], region: Region, item_size: int) -> Iterator[Span]:
    """The stretches of a tensor's bytes that lie in the region."""
    cut = max((dim for dim, size in enumerate(shape_of(region)) if size != shape[dim]), default=0)
    steps = [math.prod(shape[dim + 1 :]) * item_size for dim in range(cut + 1)]
    last = region[cut] if region else slice(0, 1)
    for index in itertools.product(*(range(bounds.start, bounds.stop) for bounds in region[:cut])):
        yield sum(map(operator.mul, (*index, last.start), steps)), (last.stop - last.start) * steps[cut]


def _in_file(runs: Iterable[Span], spans: Sequence[Span]) -> Iterator[Span]:
    """A large tensor lies in several spans."""
    for start, length in runs:
        for offset, size in spans:
            if (low := max(start, 0)) < (high := min(start + length, size)):
                yield offset + low, high - low
            start -= size
