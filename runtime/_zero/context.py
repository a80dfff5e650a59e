"""The `with` block and its arguments."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from .._base.devices import OVERRIDE, device_for, local_rank
from .._base.launchers import TORCHRUN, current_launch
from .._base.unsupported import reject
from ..communication._startup import start
from .shards import Builder

Config = Mapping[str, Any] | str | os.PathLike[str] | None

_HALF_TYPES = {"fp16": torch.float16, "bf16": torch.bfloat16, "bfloat16": torch.bfloat16}
_LOSSY_SETTINGS = ("zero_quantized_weights", "zero_quantized_nontrainable_weights", "zero_quantized_gradients")


class zero_init:
    """Inside the block, no rank holds the whole of the weights that are made.

    When the block ends, FSDP2 takes their modules over. A process that is alone keeps plain modules. Four arguments
    tune DeepSpeed's memory and traffic and cannot change a value: `mem_efficient_linear`, `pin_memory`,
    `zero_param_parallel_group` and `tensor_overrides`.
    """

    _is_open = False

    def __init__(
        self,
        module: torch.nn.Module | None = None,
        data_parallel_group: Any = None,
        mem_efficient_linear: bool = True,
        remote_device: str | None = None,
        pin_memory: bool = False,
        config_dict_or_path: Config = None,
        config: Config = None,
        enabled: bool = True,
        dtype: torch.dtype | None = None,
        mpu: Any = None,
        zero_param_parallel_group: Any = None,
        zero_quantized_weights: bool = False,
        zero_quantized_nontrainable_weights: bool = False,
        sequence_data_parallel_group: Any = None,
        param_swapper: Any = None,
        tensor_overrides: Any = None,
    ) -> None:
        self._enabled, self._exit = enabled, contextlib.ExitStack()
        if not enabled:
            return
        settings = _read(config_dict_or_path or config)
        zero = settings.get("zero_optimization", {})
        if param_swapper or {remote_device, zero.get("offload_param", {}).get("device")} - {None, "none"}:
            reject("zero.Init that offloads weights to the CPU or to NVMe")
        if zero_quantized_weights or zero_quantized_nontrainable_weights or any(map(zero.get, _LOSSY_SETTINGS)):
            reject("zero.Init with quantized weights or gradients")
        if tensor_overrides is not None and dtype and "dtype" not in str(tensor_overrides).lower():
            reject("zero.Init with a `dtype` that `tensor_overrides` leaves out")
        self._dtype = dtype or _dtype_in(settings)
        self._group = sequence_data_parallel_group or data_parallel_group or (mpu and mpu.get_data_parallel_group())
        if module is not None and (builder := self._builder()):
            builder.finish([module])

    def _builder(self) -> Builder | None:
        if not dist.is_initialized() and current_launch().size == 1 and current_launch().launcher != TORCHRUN:
            return None
        from torch.distributed.device_mesh import DeviceMesh

        can_use_cuda = torch.cuda.is_available() and os.environ.get(OVERRIDE, "") in ("", "cuda")
        device = torch.device("cpu")
        if can_use_cuda and not dist.is_initialized():
            torch.cuda.set_device(device := device_for("GPU", local_rank()))
        elif can_use_cuda and "nccl" in dist.get_backend():
            device = torch.device("cuda")
        start(device)
        with torch.device("cpu"):
            return Builder(
                DeviceMesh.from_group(self._group or dist.distributed_c10d._get_default_group(), device.type)
            )

    def __enter__(self) -> zero_init:
        if not self._enabled:
            return self
        with contextlib.ExitStack() as stack:
            if self._dtype:
                stack.callback(torch.set_default_dtype, torch.get_default_dtype())
                torch.set_default_dtype(self._dtype)
            if zero_init._is_open and self._group:
                reject("A zero.Init with a group of its own inside another")
            if not zero_init._is_open and (builder := self._builder()):
                zero_init._is_open = True
                stack.callback(setattr, zero_init, "_is_open", False)
                stack.enter_context(builder.building())
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._exit.__exit__(*error)


def _dtype_in(settings: Mapping[str, Any]) -> torch.dtype | None:
    for key, dtype in _HALF_TYPES.items():
        is_enabled = settings.get(key, {}).get("enabled", False)
        if not isinstance(is_enabled, bool):
            raise ValueError(f"{key}.enabled is true or false in a DeepSpeed configuration, not {is_enabled!r}")
        if is_enabled:
            return dtype
    return None


def _read(config: Config) -> Mapping[str, Any]:
    if config is None or isinstance(config, Mapping):
        return config or {}
    try:
        settings = json.loads(Path(config).read_bytes())
    except ValueError as error:
        raise ValueError(f"{config} is not a DeepSpeed configuration in JSON: {error}") from None
    if not isinstance(settings, dict):
        raise ValueError(f"{config} is not a DeepSpeed configuration: it holds no JSON object")
    return settings
