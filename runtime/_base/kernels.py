"""The settings of `set_context` that choose kernels: TF32 and determinism. MindSpore's defaults are torch's too."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import torch

DEFAULTS = {"deterministic": "OFF", "conv_allow_tf32": True, "matmul_allow_tf32": False}

_BACKENDS: dict[str, Any] = {"conv_allow_tf32": torch.backends.cudnn, "matmul_allow_tf32": torch.backends.cuda.matmul}
_GPU_KEYS = (*_BACKENDS, "conv_fprop_algo", "conv_dgrad_algo", "conv_wgrad_algo")
# HF32 is Ascend's counterpart of TF32.
_ASCEND_NAMES = {"conv_allow_hf32": "conv_allow_tf32", "matmul_allow_hf32": "matmul_allow_tf32"}


def kernel_settings(given: Mapping[str, Any], target: str | None) -> dict[str, Any]:
    """Those among the arguments of `set_context`, checked. MindSpore passes over another target's dictionary."""
    found = {key: given[key] for key in DEFAULTS if key in given}
    if unknown := [key for key in given.get("gpu_config", ()) if key not in _GPU_KEYS]:
        raise ValueError(f"The keys of `gpu_config` are {', '.join(_GPU_KEYS)}, not {unknown[0]!r}")
    if target in (None, "GPU"):
        found |= {key: value for key, value in given.get("gpu_config", {}).items() if key in _BACKENDS}
    if target in (None, "Ascend", "Davinci"):
        ascend = given.get("ascend_config", {})
        found |= {ours: ascend[key] for key, ours in _ASCEND_NAMES.items() if key in ascend}
    for key, value in found.items():
        if key == "deterministic" and value not in ("ON", "OFF"):
            error = ValueError if isinstance(value, str) else TypeError
            raise error(f"`deterministic` is 'ON' or 'OFF', not {value!r}")
        if key != "deterministic" and value not in (True, False):
            raise ValueError(f"`{key}` is True or False, not {value!r}")
    return found


def use_kernels(settings: Mapping[str, Any]) -> None:
    for key, backend in _BACKENDS.items():
        if key in settings:
            backend.allow_tf32 = bool(settings[key])
    if settings.get("deterministic") == "ON":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS repeats only with a fixed workspace
        torch.use_deterministic_algorithms(True, warn_only=True)
    elif "deterministic" in settings and torch.are_deterministic_algorithms_enabled():
        torch.use_deterministic_algorithms(False)
