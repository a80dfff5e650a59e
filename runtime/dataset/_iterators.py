"""What `create_tuple_iterator` and `create_dict_iterator` return."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, Protocol

from ._rows import Row, delivered
from ._stages import Passes, Stage


class _Source(Protocol):
    def _stage(self) -> Stage: ...

    def get_col_names(self) -> list[str]: ...

    def get_init_step(self) -> int: ...

    def get_dataset_size(self) -> int: ...


class TupleIterator(Iterator[Any]):
    """Stops at the end of each epoch, and goes on with the next when it is iterated again."""

    def __init__(self, dataset: _Source, num_epochs: int, output_numpy: bool) -> None:
        if num_epochs == 0 or num_epochs < -1:
            raise ValueError(f"num_epochs is positive, or -1 for no limit, not {num_epochs}")
        self._columns, self._epochs_left, self._output_numpy = dataset.get_col_names(), num_epochs, output_numpy
        stage, step = dataset._stage(), dataset.get_init_step()
        if step:
            epochs_done, steps_done = divmod(step, dataset.get_dataset_size())
            for _ in itertools.chain.from_iterable(stage.tickets() for _ in range(epochs_done)):
                pass
            skips = itertools.chain([steps_done], itertools.repeat(0))
            stage = stage.reordered(lambda tickets: itertools.islice(tickets(), next(skips), None))
        self._passes: Passes | None = stage.passes()
        self._rows: Iterator[Row] | None = None

    def __next__(self) -> Any:
        if self._passes is None:
            raise RuntimeError("This iterator has been stopped, or has run for its num_epochs; create another")
        if self._rows is None:
            self._rows = self._passes()
        row = next(self._rows, None)
        if row is not None:
            return self._packed([delivered(cell, self._output_numpy) for cell in row])
        self._rows, self._epochs_left = None, self._epochs_left - 1
        if self._epochs_left == 0:
            self.stop()
        raise StopIteration

    def _packed(self, values: list[Any]) -> Any:
        return values

    def get_col_names(self) -> list[str]:
        return list(self._columns)

    def stop(self) -> None:
        """End the workers."""
        self._passes = self._rows = None

    release = stop


class DictIterator(TupleIterator):
    def _packed(self, values: list[Any]) -> Any:
        return dict(zip(self._columns, values, strict=True))
