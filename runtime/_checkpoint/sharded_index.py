"""Read the index of a sharded state. torch stores it as a pickle, which could otherwise run any code."""

from __future__ import annotations

import contextlib
import io
import pickle
import weakref
from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch
from torch.distributed.checkpoint.default_planner import DefaultLoadPlanner
from torch.distributed.checkpoint.filesystem import FileSystem, FileSystemReader
from torch.distributed.checkpoint.metadata import ChunkStorageMetadata, Metadata
from torch.distributed.checkpoint.planner import LoadPlan
from torch.distributed.checkpoint.planner_helpers import create_read_items_for_chunk_list

from .._base.formulas import Region, shape_of
from .stored import CheckpointError, Stored

# Not `BytesStorageMetadata`: torch would unpickle such an entry too.
_TYPES = {
    "torch.distributed.checkpoint.metadata": {
        "ChunkStorageMetadata", "Metadata", "MetadataIndex", "StorageMeta", "TensorProperties", "TensorStorageMetadata",
        "_MEM_FORMAT_ENCODING",
    },
    "torch.distributed.checkpoint.filesystem": {"_StorageInfo"},
    "torch.serialization": {"_get_layout"},
    "torch": {"Size", *(name for name, value in vars(torch).items() if isinstance(value, torch.dtype))},
}  # fmt: skip


class _IndexUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "pathlib" and name.endswith("Path"):  # where it was saved, on any system
            return lambda *parts: "/".join(parts)
        if name not in _TYPES.get(module, ()):
            raise pickle.UnpicklingError(f"an index holds no {module}.{name}")
        return super().find_class(module, name)


class Reader(FileSystemReader):
    def read_metadata(self, *args: Any, **kwargs: Any) -> Metadata:
        with Path(self.path, ".metadata").open("rb") as file:
            index: Metadata = _IndexUnpickler(file).load()
        return index

    def tensors(self, keys: Collection[str]) -> dict[str, Stored]:
        """To be read later, and only in part. The files stay open, whatever becomes of the folder."""
        index = self.read_metadata()
        self.set_up_storage_reader(index, is_coordinator=False)
        self.fs = files = _OpenFiles()
        for place in (place for entry, place in index.storage_data.items() if entry.fqn in keys):
            if files.opened(Path(self.path, place.relative_path)).seek(0, io.SEEK_END) < place.offset + place.length:
                raise CheckpointError(f"{place.relative_path} is truncated")

        def stored(key: str) -> Stored:
            entry: Any = index.state_dict_metadata[key]

            def read_part(region: Region) -> torch.Tensor:
                planner = _Filling(torch.empty(shape_of(region), dtype=entry.properties.dtype, device="cpu"))
                chunk = ChunkStorageMetadata(torch.Size(bounds.start for bounds in region), planner.part.shape)
                self.read_data(LoadPlan(create_read_items_for_chunk_list(key, entry, [chunk])), planner).wait()
                return planner.part

            whole, origin = tuple(slice(0, size) for size in entry.size), f"{key} in {self.path}"
            return Stored(entry.properties.dtype, tuple(entry.size), lambda: read_part(whole), read_part, origin)

        return {key: stored(key) for key in keys}


class _Filling(DefaultLoadPlanner):
    def __init__(self, part: torch.Tensor) -> None:
        super().__init__()
        self.part = part

    def lookup_tensor(self, index: Any) -> torch.Tensor:
        return self.part


class _OpenFiles(FileSystem):
    def __init__(self) -> None:
        self._files: dict[Path, io.BufferedReader] = {}
        self._stack = contextlib.ExitStack()
        weakref.finalize(self, self._stack.close)

    def opened(self, path: Path) -> io.BufferedReader:
        if path not in self._files:
            self._files[path] = self._stack.enter_context(path.open("rb"))
        return self._files[path]

    def create_stream(self, path: Any, mode: str) -> Any:
        return contextlib.nullcontext(self.opened(Path(path)))
