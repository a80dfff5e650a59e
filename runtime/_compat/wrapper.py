"""`AutoParallel`: the parallel settings as methods of a cell, in force while it runs."""

from __future__ import annotations

from typing import Any

import torch

from .._base import settings
from .._base.context import BROADCAST_LEVEL, speed_up_settings
from .._base.programs import call_cell
from .._base.unsupported import missing_names, reject
from .._cell.module import Module

__all__ = ["AutoParallel"]

_SEARCHES = ("sharding_propagation", "recursive_programming")
_SWITCHES = {
    "disable_gradient_fp32_sync": ("gradient_fp32_sync", False),
    "disable_loss_repeated_mean": ("loss_repeated_mean", False),
    "disable_strategy_file_only_for_trainable_params": ("strategy_ckpt_config", {"only_trainable_params": False}),
    "enable_fp32_communication": ("force_fp32_communication", True),
    "enable_gradients_mean": ("gradients_mean", True),
}
_SETTERS = {
    "comm_fusion": "comm_fusion",
    "dataset_strategy": "dataset_strategy",
    "load_param_strategy_file": "strategy_ckpt_load_file",
    "save_param_strategy_file": "strategy_ckpt_save_file",
    "set_group_ckpt_save_file": "group_ckpt_save_file",
}


class AutoParallel(Module):
    def __init__(self, network: Any, parallel_mode: str = "semi_auto") -> None:
        super().__init__(auto_prefix=False)
        if parallel_mode not in ("semi_auto", *_SEARCHES):
            raise ValueError(f"parallel_mode is 'semi_auto' or one of {_SEARCHES}, not {parallel_mode!r}")
        self.network = network
        self._asked: dict[str, Any] = {"parallel_mode": settings.ParallelMode.SEMI_AUTO_PARALLEL}
        if parallel_mode in _SEARCHES:
            self._asked = {"parallel_mode": settings.ParallelMode.AUTO_PARALLEL, "search_mode": parallel_mode}

    def __getattr__(self, name: str) -> Any:
        if name in _SWITCHES:
            return lambda: self._asked.update([_SWITCHES[name]])
        if name in _SETTERS:
            return lambda *args, **kwargs: self._asked.update({_SETTERS[name]: (*args, *kwargs.values())[0]})
        if "local_norm" in name or "operator_strategy" in name:
            missing_names("AutoParallel")(name)
        return super().__getattr__(name)

    def no_init_parameters_in_compile(self) -> None:
        """No weight waits for a compiler here."""

    def transformer_opt(self, file_path: str | None) -> None:
        if any(speed_up_settings(file_path).values()):
            reject(f"AutoParallel.transformer_opt with {BROADCAST_LEVEL}")

    def hsdp(self, shard_size: int = -1, threshold: int = 64, optimizer_level: str = "level1") -> None:
        self._asked.update(enable_parallel_optimizer=True, optimizer_weight_shard_size=shard_size)

    def pipeline(
        self, stages: int = 1, output_broadcast: bool = False, interleave: bool = False, scheduler: str = "1f1b"
    ) -> None:
        config = {"pipeline_interleave": interleave, "pipeline_scheduler": scheduler}
        self._asked.update(pipeline_stages=stages, pipeline_config=config)

    def get_pipeline_stages(self) -> int:
        return int(self._asked.get("pipeline_stages", 1))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with settings.changed(**self._asked):
            return call_cell(self, *args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        network: torch.nn.Module = self.network
        return network(*args, **kwargs)
