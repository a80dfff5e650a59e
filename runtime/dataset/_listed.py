"""The base of sources that list their samples first, and open a sample's files when its row is read."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._rows import Array, Row
from ._sources import MappableDataset


class Picture(NamedTuple):
    path: Path


class ListedDataset(MappableDataset):
    decode: bool | None = False
    decrypt: Callable[[str], bytes] | None = None

    def _list(self) -> Sequence[Sequence[Any]]:
        """For each row, a value or a `Picture` in each column."""
        raise NotImplementedError

    @functools.cached_property
    def _samples(self) -> Sequence[Sequence[Any]]:
        return self._list()

    def _length(self) -> int:
        return len(self._samples)

    def _read(self, index: int) -> Row:
        return tuple(self._picture(x.path) if isinstance(x, Picture) else np.array(x) for x in self._samples[index])

    def _picture(self, path: Path) -> Array:
        content = path.read_bytes() if self.decrypt is None else self.decrypt(str(path))
        encoded = np.frombuffer(bytearray(content), np.uint8)
        if not self.decode:
            return encoded
        from .vision._formats import decode

        return decode(encoded, str(path))


def chosen(name: str, value: Any, *allowed: Any) -> Any:
    if value not in allowed:
        raise ValueError(f"`{name}` is one of {', '.join(map(repr, allowed))}, not {value!r}")
    return value
