"""Optimizers as they were in MindSpore 2.0."""

from __future__ import annotations

import abc
from typing import Any

import torch

from .. import nn

__all__ = ["SGD", "Optimizer"]


class Optimizer(nn.Optimizer, metaclass=abc.ABCMeta):
    """`get_lr` counts the step, and only if a rate or a decay depends on it."""

    def get_lr(self) -> Any:
        lr = super().get_lr()
        if self._is_dynamic_lr_or_weight_decay():
            with torch.no_grad():
                self.global_step.add_(1)
        return lr

    @classmethod
    def __subclasshook__(cls, subclass: type) -> Any:
        """The built-in optimizers serve every dialect, and `isinstance` must still recognise them."""
        return issubclass(subclass, nn.Optimizer) if cls is Optimizer else NotImplemented


class SGD(nn.SGD, metaclass=abc.ABCMeta):
    """Weight decay also reaches `gamma` and `beta`."""

    def _set_decays(self, *args: Any) -> None:
        super()._set_decays(*args)
        if not self.is_group:
            self.decay_flags = (True,) * len(self.parameters)

    @classmethod
    def __subclasshook__(cls, subclass: type) -> Any:
        return issubclass(subclass, nn.SGD) if cls is SGD else NotImplemented
