"""Sources of labelled images."""

from __future__ import annotations

import functools
import math
import os
import struct
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._mapping import DatasetCache
from ._rows import Array, Row
from ._sources import MappableDataset

__all__ = ["Cifar10Dataset", "Cifar100Dataset", "FashionMnistDataset", "ImageFolderDataset", "MnistDataset"]

_CIFAR_SHAPE = 3, 32, 32
_IDX_OF_BYTES = 0x800


def _folder(path: str) -> Path:
    if not os.path.isdir(path):
        raise ValueError(f"The dataset folder {path} does not exist")
    return Path(path)


class _InMemory(MappableDataset):
    """Binary files of small images, which are read whole."""

    column_names: Sequence[str] = ("image", "label")
    _usages: Mapping[str, str]  # what the names of each part's files hold

    def __init__(
        self,
        dataset_dir: str,
        usage: str | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        super().__init__(num_parallel_workers, sampler, num_samples, shuffle, num_shards, shard_id)
        self.dataset_dir, self.usage = str(_folder(dataset_dir)), usage or "all"
        if self.usage not in self._usages:
            raise ValueError(f"usage is 'train', 'test' or 'all', not {usage!r}")

    def _files(self, pattern: str) -> list[Path]:
        pattern = pattern.format(self._usages[self.usage]).replace("**", "*")
        found = sorted(path for path in Path(self.dataset_dir).glob(pattern) if path.suffix != ".gz")
        if not found:
            raise RuntimeError(f"{self.dataset_dir} holds no unpacked file named {pattern}")
        return found

    def _load(self) -> Sequence[Array]:
        """One array for each column."""
        raise NotImplementedError

    @functools.cached_property
    def _columns(self) -> Sequence[Array]:
        return self._load()

    def _length(self) -> int:
        return len(self._columns[0])

    def _read(self, index: int) -> Row:
        return tuple(np.array(column[index], order="C") for column in self._columns)

    def _labels(self, column: str) -> Sequence[Any]:
        return list(self._columns[1].tolist())


def _read_idx(path: Path, rank: int) -> Array:
    data, start = path.read_bytes(), 4 + 4 * rank
    magic, *shape = struct.unpack(f">{rank + 1}I", data[:start].ljust(start, b"\xff"))
    if len(data) < start or magic != _IDX_OF_BYTES + rank:
        raise RuntimeError(f"{path} is not an MNIST file: it starts with {data[:start]!r}")
    if len(data) - start < math.prod(shape):
        raise RuntimeError(f"{path} is truncated: it has {len(data) - start} of {math.prod(shape)} bytes")
    return np.frombuffer(data, np.uint8, math.prod(shape), start).reshape(shape)


class MnistDataset(_InMemory):
    _usages = {"train": "train", "test": "t10k", "all": ""}  # noqa: RUF012

    def _load(self) -> Sequence[Array]:
        images = [_read_idx(path, 3) for path in self._files("*{}-images*idx3-ubyte*")]
        labels = [_read_idx(path, 1) for path in self._files("*{}-labels*idx1-ubyte*")]
        counts = [list(map(len, each)) for each in (images, labels)]
        if counts[0] != counts[1]:
            raise RuntimeError(f"The files in {self.dataset_dir} hold {counts[0]} images, but {counts[1]} labels")
        return np.concatenate(images)[..., None], np.concatenate(labels).astype(np.uint32)


class FashionMnistDataset(MnistDataset):
    pass


class Cifar10Dataset(_InMemory):
    _usages = {"train": "data_batch", "test": "test_batch", "all": "batch"}  # noqa: RUF012

    def _load(self) -> Sequence[Array]:
        labels = len(self.column_names) - 1
        width, files = labels + math.prod(_CIFAR_SHAPE), self._files("*{}*.bin")
        for path in files:
            if not path.stat().st_size or path.stat().st_size % width:
                raise RuntimeError(f"{path} is truncated or no CIFAR file: its size is no multiple of {width} bytes")
        records = np.concatenate([np.fromfile(path, np.uint8) for path in files]).reshape(-1, width)
        images = records[:, labels:].reshape(-1, *_CIFAR_SHAPE).transpose(0, 2, 3, 1)
        return images, *records[:, :labels].T.astype(np.uint32)


class Cifar100Dataset(Cifar10Dataset):
    column_names = ("image", "coarse_label", "fine_label")
    _usages = {"train": "train", "test": "test", "all": ""}  # noqa: RUF012


class ImageFolderDataset(MappableDataset):
    """One subfolder for each class."""

    column_names = ("image", "label")

    def __init__(
        self,
        dataset_dir: str,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        sampler: Any = None,
        extensions: Sequence[str] | None = None,
        class_indexing: Mapping[str, int] | None = None,
        decode: bool = False,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        decrypt: Callable[[str], bytes] | None = None,
    ) -> None:
        super().__init__(num_parallel_workers, sampler, num_samples, shuffle, num_shards, shard_id)
        self.dataset_dir, self.extensions = str(_folder(dataset_dir)), extensions
        self.class_indexing, self.decode, self.decrypt = class_indexing, decode, decrypt

    @functools.cached_property
    def _classes(self) -> dict[str, int]:
        names = sorted(entry.name for entry in Path(self.dataset_dir).iterdir() if entry.is_dir())
        if missing := sorted(set(self.class_indexing or ()).difference(names)):
            raise RuntimeError(f"class_indexing names {missing[0]!r}, which is no folder in {self.dataset_dir}")
        return dict(self.class_indexing or {name: label for label, name in enumerate(names)})

    @functools.cached_property
    def _files(self) -> list[tuple[str, int]]:
        files = [
            (os.path.join(self.dataset_dir, name, file), label)
            for name, label in sorted(self._classes.items())
            for file in sorted(os.listdir(os.path.join(self.dataset_dir, name)))
            if not self.extensions or os.path.splitext(file)[1] in self.extensions
        ]
        if not files:
            raise RuntimeError(f"{self.dataset_dir} has no subfolder with images in it")
        return files

    def _length(self) -> int:
        return len(self._files)

    def _read(self, index: int) -> Row:
        path, label = self._files[index]
        content = Path(path).read_bytes() if self.decrypt is None else self.decrypt(path)
        image = np.frombuffer(bytearray(content), np.uint8)
        if self.decode:
            from .vision._formats import decode

            image = decode(image, path)
        return image, np.array(label, np.int32)

    def _labels(self, column: str) -> Sequence[Any]:
        return [label for _, label in self._files]

    def get_class_indexing(self) -> dict[str, Any]:
        return dict(self._classes)

    def num_classes(self) -> int:
        return len(self._classes)
