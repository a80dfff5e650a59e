"""Well-known collections of images, in the folders that their archives unpack to."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._base.lazy import require
from .._base.unsupported import reject
from ._images import MnistDataset, _folder, _InMemory
from ._listed import ListedDataset, Picture, chosen
from ._mapping import DatasetCache
from ._rows import Array, text_lines

__all__ = [
    "CelebADataset", "CityscapesDataset", "EMnistDataset", "FlickrDataset", "KMnistDataset", "STL10Dataset",
    "SVHNDataset",
]  # fmt: skip

_CELEBA_PARTS = ("train", "valid", "test")
_CITYSCAPES_TASKS = {"instance": "instanceIds.png", "semantic": "labelIds.png", "color": "color.png"}
_STL10_PARTS = {"train+unlabeled": ("train", "unlabeled"), "all": ("test", "train", "unlabeled")}


class KMnistDataset(MnistDataset): ...


class EMnistDataset(MnistDataset):
    def __init__(self, dataset_dir: str, name: str, *args: Any, **kwargs: Any) -> None:
        self.name = chosen("name", name, "byclass", "bymerge", "balanced", "letters", "digits", "mnist")
        self._usages = {"train": f"-{name}-train", "test": f"-{name}-test", "all": f"-{name}-*"}
        super().__init__(dataset_dir, *args, **kwargs)


class SVHNDataset(_InMemory):
    _usages = dict.fromkeys(("train", "test", "extra", "all"), "")

    def _load(self) -> Sequence[Array]:
        read = require("SVHNDataset", "data", "scipy").io.loadmat
        parts = ("train", "test", "extra") if self.usage == "all" else (self.usage,)
        files = [read(os.path.join(self.dataset_dir, f"{part}_32x32.mat")) for part in parts]
        images = np.concatenate([np.moveaxis(file["X"], -1, 0) for file in files])
        return images, np.concatenate([file["y"].ravel() for file in files]).astype(np.uint32) % 10


class STL10Dataset(_InMemory):
    _usages = dict.fromkeys(("train", "test", "unlabeled", *_STL10_PARTS), "")

    def _load(self) -> Sequence[Array]:
        images, labels = [], []
        for part in _STL10_PARTS.get(self.usage, (self.usage,)):
            images.append(np.fromfile(self._files(f"{part}_X.bin")[0], np.uint8).reshape(-1, 3, 96, 96))
            is_labelled = part != "unlabeled"
            known = np.fromfile(self._files(f"{part}_y.bin")[0], np.uint8) if is_labelled else np.zeros(len(images[-1]))
            labels.append(known.astype(np.int32) - 1)
        return np.concatenate(images).transpose(0, 3, 2, 1), np.concatenate(labels)


class CelebADataset(ListedDataset):
    column_names = ("image", "attr")

    def __init__(
        self,
        dataset_dir: str,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        usage: str = "all",
        sampler: Any = None,
        decode: bool = False,
        extensions: Sequence[str] | None = None,
        num_samples: int | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        decrypt: Callable[[str], bytes] | None = None,
    ) -> None:
        super().__init__(num_parallel_workers, sampler, num_samples, shuffle, num_shards, shard_id)
        self.dataset_dir, self.usage = str(_folder(dataset_dir)), chosen("usage", usage or "all", "all", *_CELEBA_PARTS)
        self.decode, self.extensions, self.decrypt = decode, extensions, decrypt

    def _list(self) -> list[tuple[Picture, Array]]:
        root = Path(self.dataset_dir)
        rows = [line.split() for line in text_lines(root / "list_attr_celeba.txt")[2:]]
        if self.usage != "all":
            parts = {line.split()[0]: int(line.split()[1]) for line in text_lines(root / "list_eval_partition.txt")}
            rows = [row for row in rows if _CELEBA_PARTS[parts[row[0]]] == self.usage]
        return [
            (Picture(root / name), np.array([flag == "1" for flag in flags], np.uint32))
            for name, *flags in rows
            if not self.extensions or Path(name).suffix in self.extensions
        ]


class CityscapesDataset(ListedDataset):
    column_names = ("image", "task")

    def __init__(
        self,
        dataset_dir: str,
        usage: str = "train",
        quality_mode: str = "fine",
        task: str = "instance",
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        decode: bool | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        if task == "polygon":
            reject("CityscapesDataset(task='polygon')")
        super().__init__(num_parallel_workers, sampler, num_samples, shuffle, num_shards, shard_id)
        is_fine = chosen("quality_mode", quality_mode, "fine", "coarse") == "fine"
        parts = ("train", "test" if is_fine else "train_extra", "val")
        self._parts = parts if chosen("usage", usage, "all", *parts) == "all" else (usage,)
        self.dataset_dir, self.task, self.decode = (
            str(_folder(dataset_dir)),
            chosen("task", task, *_CITYSCAPES_TASKS),
            decode,
        )
        self._truth = "gtFine" if is_fine else "gtCoarse"

    def _list(self) -> list[tuple[Picture, Picture]]:
        root, ending = Path(self.dataset_dir), f"{self._truth}_{_CITYSCAPES_TASKS[self.task]}"
        return [
            (Picture(x), Picture(root / self._truth / part / x.parent.name / (x.name.split("leftImg8bit")[0] + ending)))
            for part in self._parts
            for x in sorted(root.glob(f"leftImg8bit/{part}/*/*"))
        ]


class FlickrDataset(ListedDataset):
    column_names = ("image", "annotation")

    def __init__(
        self,
        dataset_dir: str,
        annotation_file: str,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        decode: bool | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        super().__init__(num_parallel_workers, sampler, num_samples, shuffle, num_shards, shard_id)
        self.dataset_dir, self.annotation_file, self.decode = str(_folder(dataset_dir)), annotation_file, decode

    def _list(self) -> list[tuple[Picture, list[str]]]:
        captions: dict[str, list[str]] = {}
        for line in text_lines(self.annotation_file):
            key, _, caption = line.partition("\t")
            captions.setdefault(key.rpartition("#")[0], []).append(caption)
        return [(Picture(Path(self.dataset_dir, name)), captions[name]) for name in sorted(captions)]
