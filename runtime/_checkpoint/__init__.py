"""MindSpore's checkpoint files, read and written without MindSpore."""

from .distributed import (
    load_distributed_checkpoint,
    merge_sliced_parameter,
    rank_list_for_transform,
    transform_checkpoint_by_rank,
    transform_checkpoints,
    unified_safetensors,
)
from .files import (
    async_ckpt_thread_status,
    ckpt_to_safetensors,
    load_checkpoint,
    load_checkpoint_async,
    safetensors_to_ckpt,
    save_checkpoint,
)
from .loading import load_param_into_net
from .redundancy import get_ckpt_path_with_strategy
from .sharded import load_sharded, save_sharded
from .stored import CheckpointError
from .strategy_file import build_searched_strategy, merge_pipeline_strategys

__all__ = [
    "CheckpointError",
    "async_ckpt_thread_status",
    "build_searched_strategy",
    "ckpt_to_safetensors",
    "get_ckpt_path_with_strategy",
    "load_checkpoint",
    "load_checkpoint_async",
    "load_distributed_checkpoint",
    "load_param_into_net",
    "load_sharded",
    "merge_pipeline_strategys",
    "merge_sliced_parameter",
    "rank_list_for_transform",
    "safetensors_to_ckpt",
    "save_checkpoint",
    "save_sharded",
    "transform_checkpoint_by_rank",
    "transform_checkpoints",
    "unified_safetensors",
]  # fmt: skip
