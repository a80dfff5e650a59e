"""A tensor that is described now and read later, so that a file can be handled one tensor at a time."""

from __future__ import annotations

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

MAX_AXES = 32
MAX_TENSOR_BYTES = 256 << 30


class CheckpointError(ValueError):
    """A checkpoint cannot be read. The message names the file and the cause."""


@dataclass(frozen=True)
class Stored:
    dtype: torch.dtype
    shape: tuple[int, ...]
    read: Callable[[], torch.Tensor]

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

    def __init__(self, file: io.BufferedIOBase, path: str) -> None:
        self.file, self.path = file, path
        self.size = file.seek(0, io.SEEK_END)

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

    def tensor(self, name: str, dtype: torch.dtype, shape: Sequence[int], spans: Sequence[Span]) -> Stored:
        """Check what the file claims against what it holds, before any memory is taken."""
        if len(shape) > MAX_AXES:
            raise self.fail(f"is corrupt: {name!r} has more than {MAX_AXES} axes")
        size, needed = sum(length for _, length in spans), math.prod(shape) * dtype.itemsize
        if size != needed:
            raise self.fail(f"is truncated or corrupt: {name!r} has {size} bytes, and its shape needs {needed}")
        if math.prod(filter(None, shape)) * dtype.itemsize > MAX_TENSOR_BYTES:
            raise self.fail(f"gives {name!r} the shape {tuple(shape)}, over the limit of {MAX_TENSOR_BYTES >> 30} GiB")

        def read() -> torch.Tensor:
            if not size:
                return torch.empty(tuple(shape), dtype=dtype, device="cpu")
            return torch.frombuffer(self.read(*spans), dtype=dtype).reshape(shape)

        return Stored(dtype, tuple(shape), read)
