"""`dataset_broadcast_opt_level`: of the ranks that need the same rows, the first reads them. The rest have dummies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch.distributed as dist

from .._base import settings
from .._base.context import BROADCAST_LEVEL, get_context
from .._base.layout import Layout
from .._checkpoint.redundancy import get_parameter_redundancy
from ..communication._groups import create_group, get_group_size, get_rank, process_group

_BETWEEN_STAGES, _WITHIN_STAGE = 1, 2  # bits of the level


def _same_rows_in_stage(ranks: int) -> Sequence[int]:
    strategy = settings.get_auto_parallel_context("dataset_strategy")
    layout: Any = ([ranks], [-1] if strategy == "full_batch" else [0])
    if isinstance(strategy, tuple) and isinstance(strategy[0], Layout):
        layout = [strategy[0].to_dict()[key] for key in ("device_matrix", "tensor_map")]
    elif isinstance(strategy, tuple):
        parts = max(count for entry in strategy for count in entry)
        is_right = settings.get_auto_parallel_context("dataset_repeat_dim_right")
        layout = ([parts, ranks // parts], [1]) if is_right else ([ranks // parts, parts], [0])
    return next(each for each in get_parameter_redundancy({"batch": layout})["batch"] if get_rank() in each)


def shared(batch: Sequence[Any]) -> Sequence[Any]:
    if not (settings.is_global() and dist.is_initialized() and (level := get_context(BROADCAST_LEVEL))):
        return batch
    stages = settings.get_auto_parallel_context("pipeline_stages")
    size = get_group_size() // stages
    ranks = list(_same_rows_in_stage(size)) if level & _WITHIN_STAGE else [get_rank()]
    if level & _BETWEEN_STAGES:
        ranks = [stage * size + rank % size for stage in range(stages) for rank in ranks]
    if len(ranks) == 1:
        return batch
    create_group(group := f"readers of {ranks}", ranks)
    dist.broadcast_object_list(kinds := [(x.shape, x.dtype) for x in batch], ranks[0], process_group(group))
    copies = [
        x.contiguous() if get_rank() == ranks[0] else x.new_empty(shape, dtype=dtype)
        for x, (shape, dtype) in zip(batch, kinds, strict=True)
    ]
    for x in copies:
        dist.broadcast(x, ranks[0], process_group(group))
    return copies
