"""The private objects through which libraries steer MindSpore's executor and ask about its chip."""

from __future__ import annotations

from typing import NoReturn

import torch

from .. import hal
from .._base.unsupported import missing_names

__all__ = ["MSContext", "_pynative_executor"]


class _EagerExecutor:
    sync = staticmethod(hal.synchronize)
    grad_flag = enable_grad = staticmethod(torch.is_grad_enabled)

    def __getattr__(self, name: str) -> NoReturn:
        missing_names("_pynative_executor")(name)

    def set_grad_flag(self, flag: bool) -> None:
        torch.set_grad_enabled(flag)

    set_enable_grad = set_grad_flag

    def set_async_for_graph(self, flag: bool) -> None:
        """No call waits for a graph here."""

    def set_is_run_recompute(self, flag: bool) -> None:
        """A replay is known as such already."""

    def clear_res(self) -> None:
        """Tensors are freed as their names go."""


_pynative_executor = _EagerExecutor()


class MSContext:
    def __getattr__(self, name: str) -> NoReturn:
        missing_names("MSContext")(name)

    @classmethod
    def get_instance(cls) -> MSContext:
        return cls()

    def get_ascend_soc_version(self) -> str:
        """As MindSpore answers on a machine without Ascend."""
        return ""
