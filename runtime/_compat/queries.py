"""MindSpore's private ways to the parallel settings, which published scripts use all the same."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch.distributed as dist

from .._base import settings
from .._base.unsupported import missing_names

__all__ = [
    "_get_enable_parallel_optimizer", "_get_full_batch", "_get_global_rank", "_get_pipeline_stages",
    "_is_in_auto_parallel_mode", "_is_initialized", "auto_parallel_context",
]  # fmt: skip

# The keys of `set_auto_parallel_context` that have a `get_` and a `set_` method.
_KEYS = frozenset(
    """auto_parallel_search_mode dataset_strategy device_num enable_alltoall enable_parallel_optimizer full_batch
    global_rank grad_accumulation_step gradient_fp32_sync gradients_mean loss_repeated_mean optimizer_weight_shard_size
    optimizer_weight_shard_aggregated_save parallel_mode parameter_broadcast pipeline_interleave pipeline_scheduler
    pipeline_segments pipeline_stages strategy_ckpt_load_file strategy_ckpt_save_file""".split()  # noqa: SIM905
)
_KEYS_WITH_IS_SET = frozenset({"device_num", "full_batch", "global_rank", "parameter_broadcast"})
_FUSION_SWITCHES = frozenset(f"enable_{name}_fusion" for name in ("all_gather", "all_reduce", "reduce_scatter"))
_DEFAULT_FUSION_GROUPS = ("", "hccl_world_groupsum1", "nccl_world_groupsum1")


def _is_initialized() -> bool:
    return dist.is_available() and dist.is_initialized()


_get_enable_parallel_optimizer, _get_full_batch, _get_global_rank, _get_pipeline_stages = (
    functools.partial(settings.get_auto_parallel_context, key)
    for key in ("enable_parallel_optimizer", "full_batch", "global_rank", "pipeline_stages")
)


def _is_in_auto_parallel_mode() -> bool:
    return settings._get_parallel_mode() in settings.GLOBAL_MODES


def _set(key: str, /, *args: Any, **kwargs: Any) -> None:
    (value,) = (*args, *kwargs.values())
    if key in _FUSION_SWITCHES:
        settings._settings[key] = value
    else:
        settings.set_auto_parallel_context(**{key: value})


def _fusion_key(kind: str, group: str) -> str:
    if group not in _DEFAULT_FUSION_GROUPS:
        return f"fusion_{kind}_of_{group}"
    return "all_reduce_fusion_config" if kind == "indices" else f"fusion_{kind}"


class _AutoParallelContext:
    """Fusion hints are stored among the other settings, so that a reset clears them too."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        verb, _, key = name.partition("_")
        if verb == "set" and key in _KEYS | _FUSION_SWITCHES:
            return functools.partial(_set, key)
        if verb == "get" and key in _KEYS:
            return lambda: settings.get_auto_parallel_context(key)
        if verb == "get" and key in _FUSION_SWITCHES:
            return lambda: settings._settings.get(key, False)
        if verb == "get" and key.removesuffix("_is_set") in _KEYS_WITH_IS_SET:
            return lambda: key.removesuffix("_is_set") in settings._settings
        return missing_names("auto_parallel_context()")(name)

    def set_all_reduce_fusion_split_indices(self, indices: Sequence[int], group: str = "") -> None:
        settings._settings[_fusion_key("indices", group)] = list(indices)

    def get_all_reduce_fusion_split_indices(self, group: str = "") -> list[int]:
        return list(settings._settings.get(_fusion_key("indices", group), ()))

    def set_all_reduce_fusion_split_sizes(self, sizes: Sequence[int], group: str = "") -> None:
        settings._settings[_fusion_key("sizes", group)] = list(sizes)

    def get_all_reduce_fusion_split_sizes(self, group: str = "") -> list[int]:
        return list(settings._settings.get(_fusion_key("sizes", group), ()))

    def reset(self) -> None:
        settings.reset_auto_parallel_context()


@functools.cache
def auto_parallel_context() -> _AutoParallelContext:
    return _AutoParallelContext()
