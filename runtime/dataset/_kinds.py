"""The classes that MindSpore sorts its datasets under, for `isinstance`."""

from __future__ import annotations

from ._dataset import Dataset
from ._files import FileSource, TextFileDataset
from ._sources import MappableDataset

__all__ = ["SourceDataset", "VisionBaseDataset"]


class SourceDataset(Dataset):
    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        return (cls is SourceDataset and not {MappableDataset, FileSource}.isdisjoint(other.__mro__)) or NotImplemented


class VisionBaseDataset(Dataset):
    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        is_one = Dataset in other.__mro__ and TextFileDataset not in other.__mro__
        return (cls is VisionBaseDataset and is_one) or NotImplemented
