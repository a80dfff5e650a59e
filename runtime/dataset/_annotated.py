"""Images with boxes, masks or captions: COCO, VOC and manifests."""

from __future__ import annotations

import collections
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from .._base.unsupported import reject
from ._images import _folder
from ._listed import ListedDataset, Picture, chosen
from ._mapping import DatasetCache
from ._rows import Array, text_lines

__all__ = [
    "CocoDataset", "ManifestDataset", "VOCDataset",
]  # fmt: skip

# For each task, its columns after the image, and the field of an annotation that each holds.
_COCO_TASKS = {
    "Captioning": {"captions": "caption"},
    "Detection": {"bbox": "bbox", "category_id": "category_id", "iscrowd": "iscrowd"},
    "Keypoint": {"keypoints": "keypoints", "num_keypoints": "num_keypoints"},
    "Panoptic": {"bbox": "bbox", "category_id": "category_id", "iscrowd": "iscrowd", "area": "area"},
    "Stuff": {"segmentation": "segmentation", "iscrowd": "iscrowd"},
}


def _existing(path: str) -> Path:
    if not Path(path).is_file():
        raise ValueError(f"The file {path} does not exist")
    return Path(path)


def _coco_column(field: str, objects: Sequence[Mapping[str, Any]]) -> Array:
    values = [each[field] for each in objects]
    if field == "caption":
        return np.array(values)[:, None]
    if field not in ("bbox", "keypoints", "segmentation"):
        return np.array(values).astype(np.uint32)[:, None]
    if field == "segmentation":  # a row for each list of run lengths, and for each polygon
        values = [row for each in values for row in ([each["counts"]] if isinstance(each, dict) else each)]
    width = max(map(len, values))
    return np.array([[*row, *[-1] * (width - len(row))] for row in values], np.float32)


class CocoDataset(ListedDataset):
    """Images without an annotation are left out."""

    def __init__(
        self,
        dataset_dir: str,
        annotation_file: str,
        task: str = "Detection",
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        decode: bool = False,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        extra_metadata: bool = False,
        decrypt: Callable[[str], bytes] | None = None,
    ) -> None:
        if extra_metadata:
            reject("CocoDataset with extra_metadata")
        super().__init__(num_parallel_workers, sampler, num_samples, shuffle, num_shards, shard_id)
        self.dataset_dir, self.annotation_file = str(_folder(dataset_dir)), str(_existing(annotation_file))
        self.task, self.decode, self.decrypt = chosen("task", task, *_COCO_TASKS), decode, decrypt
        self.column_names = ["image", *_COCO_TASKS[task]]

    def _document(self) -> Any:
        try:
            return json.loads(Path(self.annotation_file).read_bytes())
        except ValueError as error:
            raise RuntimeError(f"{self.annotation_file} is no JSON file: {error}") from None

    def _list(self) -> list[tuple[Any, ...]]:
        document, fields = self._document(), _COCO_TASKS[self.task].values()
        objects: dict[Any, list[Any]] = collections.defaultdict(list)
        try:
            for each in document["annotations"]:
                objects[each["image_id"]] += each["segments_info"] if self.task == "Panoptic" else [each]
            return [
                (Picture(Path(self.dataset_dir, image["file_name"])), *(_coco_column(name, own) for name in fields))
                for image in document["images"]
                if (own := objects[image["id"]])
            ]
        except KeyError as error:
            raise RuntimeError(f"{self.annotation_file} lacks the field {error}, which {self.task} needs") from None

    def get_class_indexing(self) -> dict[str, Any]:
        if self.task not in ("Detection", "Panoptic"):
            raise NotImplementedError(f"The task {self.task} has no classes")
        fields = ("id", "isthing") if self.task == "Panoptic" else ("id",)
        return {each["name"]: [each[name] for name in fields] for each in self._document()["categories"]}


class VOCDataset(ListedDataset):
    def __init__(
        self,
        dataset_dir: str,
        task: str = "Segmentation",
        usage: str = "train",
        class_indexing: Mapping[str, int] | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        decode: bool = False,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        extra_metadata: bool = False,
        decrypt: Callable[[str], bytes] | None = None,
    ) -> None:
        if extra_metadata:
            reject("VOCDataset with extra_metadata")
        super().__init__(num_parallel_workers, sampler, num_samples, shuffle, num_shards, shard_id)
        self.dataset_dir, self.task = str(_folder(dataset_dir)), chosen("task", task, "Segmentation", "Detection")
        self.class_indexing, self.decode, self.decrypt = class_indexing, decode, decrypt
        has_boxes = task == "Detection"
        if class_indexing and not has_boxes:
            raise ValueError("`class_indexing` is only for the task 'Detection'")
        self.column_names = ["image", *(["bbox", "label", "difficult", "truncate"] if has_boxes else ["target"])]
        self._index = _existing(f"{dataset_dir}/ImageSets/{'Main' if has_boxes else 'Segmentation'}/{usage}.txt")

    def _image(self, name: str) -> Picture:
        return Picture(Path(self.dataset_dir, "JPEGImages", f"{name}.jpg"))

    @functools.cached_property
    def _objects(self) -> list[tuple[str, list[tuple[Any, ...]]]]:
        """For each image that has any: the class, the box and the two flags of each object that is wanted."""
        found = [(name, self._parsed(Path(self.dataset_dir, "Annotations", f"{name}.xml"))) for name in self._names()]
        return [(name, objects) for name, objects in found if objects]

    def _names(self) -> list[str]:
        return text_lines(self._index)

    def _parsed(self, path: Path) -> list[tuple[Any, ...]]:
        objects = []
        try:
            for each in ElementTree.parse(path).iterfind("object"):
                left, top, right, bottom = (
                    float(each.findtext(f"bndbox/{side}") or 0) for side in ("xmin", "ymin", "xmax", "ymax")
                )
                flags = ([int(float(each.findtext(flag) or 0))] for flag in ("difficult", "truncated"))
                name = each.findtext("name") or ""
                if not (left < right and top < bottom):
                    raise ValueError(f"the box of a {name} is empty")
                if name in self.class_indexing if self.class_indexing else name:
                    objects.append((name, [left, top, right - left, bottom - top], *flags))
        except (ElementTree.ParseError, ValueError) as error:
            raise RuntimeError(f"Cannot read {path}: {error}") from None
        return objects

    def _list(self) -> list[tuple[Any, ...]]:
        if self.task == "Segmentation":
            masks = Path(self.dataset_dir, "SegmentationClass")
            return [(self._image(name), Picture(masks / f"{name}.png")) for name in self._names()]
        classes, rows = self.get_class_indexing(), []
        for name, objects in self._objects:
            kinds, boxes, *flags = zip(*objects, strict=True)
            counts = (np.array(each, np.uint32) for each in ([[classes[kind]] for kind in kinds], *flags))
            rows.append((self._image(name), np.array(boxes, np.float32), *counts))
        return rows

    def get_class_indexing(self) -> dict[str, Any]:
        if self.task != "Detection":
            raise NotImplementedError(f"The task {self.task} has no classes")
        kinds = sorted({each[0] for _, objects in self._objects for each in objects})
        return dict(self.class_indexing or {kind: label for label, kind in enumerate(kinds)})


class ManifestDataset(ListedDataset):
    """A JSON object on each line names an image, its usage and its classes."""

    column_names = ("image", "label")

    def __init__(
        self,
        dataset_file: str,
        usage: str = "train",
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        sampler: Any = None,
        class_indexing: Mapping[str, int] | None = None,
        decode: bool = False,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        super().__init__(num_parallel_workers, sampler, num_samples, shuffle, num_shards, shard_id)
        self.dataset_file, self.usage = (
            str(_existing(dataset_file)),
            chosen("usage", usage, "train", "eval", "inference"),
        )
        self.class_indexing, self.decode = class_indexing, decode

    @functools.cached_property
    def _entries(self) -> list[tuple[str, list[str]]]:
        entries = []
        for line in text_lines(self.dataset_file):
            try:
                entry = json.loads(line)
                names = [each["name"] for each in entry["annotation"]]
                wanted = [name for name in names if not self.class_indexing or name in self.class_indexing]
                if wanted and entry.get("usage", "").lower() == self.usage:
                    entries.append((entry["source"], wanted))
            except (KeyError, TypeError, ValueError) as error:
                raise RuntimeError(f"Cannot read {line!r:.80} in {self.dataset_file}: {error!r}") from None
        return entries

    def _list(self) -> list[tuple[Picture, Array]]:
        classes = self.get_class_indexing()
        return [
            (Picture(Path(source)), np.array([classes[name] for name in names], np.int32).squeeze())
            for source, names in self._entries
        ]

    def _labels(self, column: str) -> Sequence[Any]:
        return [labels.flat[0] for _, labels in self._samples]

    def get_class_indexing(self) -> dict[str, Any]:
        names = sorted({name for _, names in self._entries for name in names})
        return dict(self.class_indexing or {name: label for label, name in enumerate(names)})

    def num_classes(self) -> int:
        return len({name for _, names in self._entries for name in names})
