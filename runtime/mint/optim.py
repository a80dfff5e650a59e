"""Optimizers with the signatures of `mindspore.mint.optim`."""

from __future__ import annotations

import torch

from .._base.unsupported import missing_names as _missing_names
from ..experimental.optim._adam import AnyAdam, AnyAdamW
from ..experimental.optim._descent import AnySGD
from ..experimental.optim._optimizer import Group, Plan
from ..ops._control import _update_rules as rules

__all__ = ["SGD", "Adam", "AdamW", "FusedAdamW"]


class Adam(AnyAdam):
    _float_start = 0


class AdamW(AnyAdamW):
    _float_start = -1


class FusedAdamW(AdamW): ...


class SGD(AnySGD):
    def _add_state(self) -> None:
        self.momentum_buf = self.parameters.clone("momentum_buf", "zeros")
        self.step_t = self._count()

    def _plan(self, group: Group, own: slice) -> Plan:
        if not group["momentum"]:
            return rules.descent, [], {}
        share = torch.where(self.step_t == 1, 1.0, 1 - group["dampening"]) if group["dampening"] else None
        settings = {"decay": group["momentum"], "nesterov": group["nesterov"], "share": share}
        return rules.momentum, [self.momentum_buf[own]], settings


__getattr__ = _missing_names("mindspore.mint.optim")
