"""The base of all datasets. A dataset only describes a pipeline; each iterator runs it afresh."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch.utils import data

from .._base.unsupported import missing_names
from . import config
from ._iterators import DictIterator, TupleIterator
from ._rows import Names, PadInfo, Row, listed
from ._saving import save
from ._stages import Stage
from ._workers import without_workers

__all__ = ["Dataset"]

_SPLIT_BUFFER = 10000
_UNSUPPORTED = frozenset(
    """build_sentencepiece_vocab build_vocab copy_batch_size create_ir_tree device_que disable_sync get_sync_notifiers
    input_indexs is_sync iterator_bootstrap parse parse_tree post_parse pre_parse pre_process recv send sync_update
    sync_wait to_json""".split()  # noqa: SIM905
)


class Dataset(data.IterableDataset[list[Any]]):
    # Defaults, since subclasses often skip `__init__`.
    children: Sequence[Dataset] = ()
    dataset_size: int | None = None
    _init_step: int | None = None

    def __init__(self, children: Any = None, num_parallel_workers: int | None = None) -> None:
        if num_parallel_workers is not None and num_parallel_workers < 1:
            raise ValueError(f"num_parallel_workers must be positive, not {num_parallel_workers}")
        self.children, self.num_parallel_workers = listed(children), num_parallel_workers

    def _stage(self) -> Stage:
        """Start one run of the pipeline up to here."""
        raise NotImplementedError

    def _size(self) -> int:
        """Counts the rows, where a subclass knows no better way."""
        return sum(1 for _ in self._stage().tickets())

    def _unsampled(self) -> Dataset:
        """Without the sampler that a source may have."""
        return self

    def _workers(self) -> int:
        return self.num_parallel_workers or int(config.get_num_parallel_workers())

    def __getattr__(self, name: str) -> Any:
        if name in _UNSUPPORTED:
            missing_names("mindspore.dataset.Dataset")(name)
        return object.__getattribute__(self, name)

    # Operations. Their modules subclass `Dataset`, so they are imported late.

    def map(self, operations: Any, *args: Any, **kwargs: Any) -> Dataset:
        from ._mapping import MapDataset

        return MapDataset(self, operations, *args, **kwargs)

    def filter(
        self, predicate: Callable[..., Any], input_columns: Names = None, num_parallel_workers: int | None = None
    ) -> Dataset:
        from ._mapping import FilterDataset

        return FilterDataset(self, predicate, input_columns)

    def project(self, columns: Names) -> Dataset:
        from ._mapping import ProjectDataset

        return ProjectDataset(self, columns)

    def rename(self, input_columns: Names, output_columns: Names) -> Dataset:
        from ._mapping import RenameDataset

        return RenameDataset(self, input_columns, output_columns)

    def batch(self, batch_size: int | Callable[[Any], int], *args: Any, **kwargs: Any) -> Dataset:
        from ._batching import BatchDataset

        return BatchDataset(self, batch_size, *args, **kwargs)

    def padded_batch(
        self,
        batch_size: int | Callable[[Any], int],
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        pad_info: PadInfo | None = None,
    ) -> Dataset:
        return self.batch(batch_size, drop_remainder, num_parallel_workers, pad_info=pad_info)

    def bucket_batch_by_length(self, *args: Any, **kwargs: Any) -> Dataset:
        from ._batching import BucketBatchByLengthDataset

        return BucketBatchByLengthDataset(self, *args, **kwargs)

    def shuffle(self, buffer_size: int) -> Dataset:
        from ._ordering import ShuffleDataset

        return ShuffleDataset(self, buffer_size)

    def repeat(self, count: int | None = None) -> Dataset:
        from ._ordering import RepeatDataset

        return RepeatDataset(self, count)

    def skip(self, count: int) -> Dataset:
        from ._ordering import SliceDataset

        return SliceDataset(self, count, None)

    def take(self, count: int = -1) -> Dataset:
        from ._ordering import SliceDataset

        return SliceDataset(self, 0, None if count == -1 else count)

    def zip(self, datasets: Dataset | Sequence[Dataset]) -> Dataset:
        from ._joining import ZipDataset

        return ZipDataset([self, *listed(datasets)])

    def concat(self, datasets: Dataset | Sequence[Dataset]) -> Dataset:
        from ._joining import ConcatDataset

        return ConcatDataset([self, *listed(datasets)])

    def __add__(self, other: Any) -> Any:
        return self.concat(other)

    def apply(self, apply_func: Callable[[Dataset], Dataset]) -> Dataset:
        return apply_func(self)

    def flat_map(self, func: Callable[..., Dataset]) -> Dataset:
        first, *rest = [func(*row) for row in self.create_tuple_iterator(num_epochs=1, output_numpy=True)]
        return first.concat(rest)

    def split(self, sizes: Sequence[float], randomize: bool = True) -> tuple[Dataset, ...]:
        from ._ordering import split_bounds

        if self.is_sharded():
            raise RuntimeError("Split a dataset before it is sharded")
        if self.is_shuffled():
            warnings.warn("The dataset is shuffled before it is split, so its parts may overlap", stacklevel=2)
        return tuple(self._part(*bounds, randomize) for bounds in split_bounds(sizes, self.get_dataset_size()))

    def _part(self, start: int, stop: int, randomize: bool) -> Dataset:
        from ._ordering import ShuffleDataset, SliceDataset

        return SliceDataset(ShuffleDataset(self, _SPLIT_BUFFER, config.get_seed()) if randomize else self, start, stop)

    # Reading.

    def create_tuple_iterator(
        self, columns: Names = None, num_epochs: int = -1, output_numpy: bool = False, do_copy: bool = False
    ) -> TupleIterator:
        return TupleIterator(self if columns is None else self.project(columns), num_epochs, output_numpy)

    def create_dict_iterator(
        self, num_epochs: int = -1, output_numpy: bool = False, do_copy: bool = False
    ) -> DictIterator:
        return DictIterator(self, num_epochs, output_numpy)

    def __iter__(self) -> TupleIterator:
        return self.create_tuple_iterator(num_epochs=1)

    def save(self, file_name: str, num_files: int = 1, file_type: str = "mindrecord") -> None:
        if file_type != "mindrecord":
            raise ValueError(f"A dataset is saved as 'mindrecord', not as {file_type!r}")
        save(self.get_col_names(), self._stage().passes()(), file_name, num_files)

    def set_init_step(self, init_step: int) -> None:
        """Make later iterators start this many rows into the run."""
        self._init_step = init_step

    def get_init_step(self) -> int:
        if self._init_step is not None:
            return self._init_step
        return self.children[0].get_init_step() if len(self.children) == 1 else 0

    def reset(self) -> None:
        """A dataset has no position of its own, in MindSpore either."""

    # Questions.

    def get_dataset_size(self) -> int:
        if self.dataset_size is None:
            self.dataset_size = self._size()
        return self.dataset_size

    def __len__(self) -> int:
        return self.get_dataset_size()

    def get_col_names(self) -> list[str]:
        return self.children[0].get_col_names()

    def get_batch_size(self) -> int:
        return self.children[0].get_batch_size() if self.children else 1

    def get_repeat_count(self) -> int:
        return self.children[0].get_repeat_count() if self.children else 1

    def num_classes(self) -> int | None:
        return self.children[0].num_classes() if self.children else None

    def get_class_indexing(self) -> dict[str, Any]:
        return self.children[0].get_class_indexing() if self.children else {}

    def is_shuffled(self) -> bool:
        return any(child.is_shuffled() for child in self.children)

    def is_sharded(self) -> bool:
        return any(child.is_sharded() for child in self.children)

    def output_shapes(self, estimate: bool = False) -> list[list[int | None]]:
        """With `estimate`, an axis whose size differs between the first two rows is None."""
        shapes = [[np.shape(cell) for cell in row] for row in self._first_rows(2 if estimate else 1)]
        return [
            [size if size == other else None for size, other in zip(first, last, strict=True)]
            for first, last in zip(shapes[0], shapes[-1], strict=True)
        ]

    def output_types(self) -> list[np.dtype[Any]]:
        dtypes = [np.asarray(cell).dtype for cell in self._first_rows(1)[0]]
        return [np.dtype(dtype.kind) if dtype.kind in "SU" else dtype for dtype in dtypes]

    def _first_rows(self, count: int) -> list[Row]:
        with without_workers():
            return list(self.take(count)._stage().passes()()) or [()]
