"""Feed a dataset to a loop, with or without MindSpore's sink mode."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ._shared_batches import shared

__all__ = ["DatasetHelper", "connect_network_with_dataset", "data_sink"]


class DatasetHelper:
    """Each iteration is one epoch. In sink mode that is `sink_size` batches, which go on where the last ones ended."""

    def __init__(self, dataset: Any, dataset_sink_mode: bool = True, sink_size: int = -1, epoch_num: int = 1) -> None:
        if sink_size < -1 or sink_size == 0:
            raise ValueError(f"`sink_size` is -1 or positive, not {sink_size}")
        self._size: int = dataset.get_dataset_size() if sink_size == -1 else sink_size
        self._iterator = dataset.create_tuple_iterator(num_epochs=-1)
        self._stream = self._without_end() if dataset_sink_mode else None

    def _epoch(self) -> Iterator[Any]:
        """A hand-written dataset may be its own iterator, which each further `iter` would rewind."""
        batches = iter(iter(self._iterator).__next__, None)
        return (shared((batch,) if isinstance(batch, torch.Tensor) else batch) for batch in batches)

    def _without_end(self) -> Iterator[Any]:
        while True:
            batches = self._epoch()
            if (first := next(batches, None)) is None:
                raise ValueError("The dataset has no more batches")
            yield first
            yield from batches

    def __iter__(self) -> Iterator[Any]:
        return self._epoch() if self._stream is None else itertools.islice(self._stream, self._size)

    def sink_size(self) -> int:
        return self._size

    def release(self) -> None:
        """There is no queue on the device to stop, resume or free."""

    stop_send = continue_send = release


def connect_network_with_dataset(network: Any, dataset_helper: DatasetHelper) -> Any:
    """The helper hands over its batches in every mode, so the network needs no queue."""
    return network


def data_sink(
    fn: Callable[..., Any], dataset: Any, sink_size: int = 1, jit_config: Any = None, input_signature: Any = None
) -> Callable[[], Any]:
    """Each call runs `fn` on the next `sink_size` batches, and gives the last result."""
    batches = DatasetHelper(dataset, True, sink_size)

    def run() -> Any:
        for batch in batches:
            result = fn(*batch)
        return result

    return run
