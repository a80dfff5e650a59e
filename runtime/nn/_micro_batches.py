"""Cells that run a network on each micro-batch and sum the results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch

from .. import ops
from .._base import settings
from .._base.running import Running, running
from .._cell.cells import cells_and_names
from .._cell.module import Module
from .._cell.recompute.calls import call_unnoticed
from .._state.parameters import parameter
from .._state.tensors import map_tensors, tensors_in

__all__ = ["GradAccumulationCell", "MicroBatchInterleaved", "PipelineCell", "PipelineGradReducer", "_MicroBatch"]


class _MicroBatch(Module):
    """The `i`-th share of each input's rows."""

    def __init__(self, micro_size: int) -> None:
        super().__init__()
        self.micro_size, self.strided_slice = micro_size, ops.StridedSlice()

    def forward(self, i: int, *inputs: Any) -> tuple[Any, ...]:
        _check_divides(inputs, self.micro_size)
        running.accumulations += 1
        return tuple(x.chunk(self.micro_size)[i] for x in inputs)


def _check_divides(inputs: tuple[Any, ...], count: int) -> None:
    for x in tensors_in(inputs):
        if x.ndim == 0 or len(x) % count:
            raise ValueError(f"An input of shape {tuple(x.shape)} does not divide into {count} micro-batches")


class _Summing(Module):
    def __init__(self, network: torch.nn.Module, count: int) -> None:
        super().__init__(auto_prefix=False)
        if not isinstance(network, torch.nn.Module) or not isinstance(count, int):
            raise TypeError(f"{self.cls_name} takes a cell and an int, not {type(network).__name__} and {count!r}")
        if count < 1:
            raise ValueError(f"{self.cls_name} needs at least one micro-batch, not {count}")
        self.network, self._count = network, count

    def _micro_batches(self, inputs: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        return [map_tensors(lambda x, index=index: x.chunk(self._count)[index], inputs) for index in range(self._count)]  # type: ignore[misc]

    def _call_earlier(self, batch: tuple[Any, ...]) -> Any:
        return self.network(*batch)

    def forward(self, *inputs: Any) -> Any:
        _check_divides(inputs, self._count)
        *earlier, last = self._micro_batches(inputs)
        results = [*map(self._call_earlier, earlier), self.network(*last)]
        totals = iter([sum(column[1:], column[0]) for column in zip(*map(tensors_in, results), strict=True)])
        return map_tensors(lambda _: next(totals), results[0])


class MicroBatchInterleaved(_Summing):
    def __init__(self, network: torch.nn.Module, interleave_num: int = 2) -> None:
        super().__init__(network, interleave_num)
        self.interleave_num = interleave_num


class GradAccumulationCell(_Summing):
    def __init__(self, network: torch.nn.Module, micro_size: int) -> None:
        super().__init__(network, micro_size)
        self.micro_size = micro_size

    def _call_earlier(self, batch: tuple[Any, ...]) -> Any:
        """It keeps no activations, and runs again when the backward pass has finished with the later ones."""
        return call_unnoticed(self.network, batch)

    def forward(self, *inputs: Any) -> Any:
        running.accumulations += 1
        return super().forward(*inputs)


class PipelineCell(GradAccumulationCell):
    def __init__(
        self,
        network: torch.nn.Module,
        micro_size: int,
        stage_config: Mapping[str, int] | None = None,
        segment_config: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(network, micro_size)
        cells = dict(cells_and_names(network))
        for attribute, config in (("pipeline_stage", stage_config), ("pipeline_segment", segment_config)):
            for name, number in (config or {}).items():
                if name not in cells:
                    raise KeyError(f"The network has no cell named {name!r}. It has {', '.join(filter(None, cells))}")
                setattr(cells[name], attribute, number)

    def forward(self, *inputs: Any) -> Any:
        if running.guard is None or settings.get_auto_parallel_context("pipeline_stages") == 1:
            return super().forward(*inputs)
        _check_divides(inputs, self._count)
        running.accumulations += 1
        return Running.programs().run_pipeline(self, inputs)


class PipelineGradReducer(Module):
    """Gradients arrive summed over micro-batches and ranks, which leaves only the loss scale."""

    def __init__(
        self, parameters: Iterable[torch.Tensor], scale_sense: float = 1.0, opt_shard: bool | None = None
    ) -> None:
        super().__init__(auto_prefix=False)
        self.scale_sense = parameter(scale_sense, "scale_sense", requires_grad=False)

    def forward(self, grads: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
        return tuple(grad / self.scale_sense.to(grad.dtype) for grad in grads)
