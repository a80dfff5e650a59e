"""Loss-scale managers: the settings from which `Model` builds its step."""

from __future__ import annotations

import torch

from .. import nn

__all__ = ["DynamicLossScaleManager", "FixedLossScaleManager", "LossScaleManager"]

_MOST_OVERFLOWS_IN_A_ROW = 1000


class LossScaleManager:
    def get_loss_scale(self) -> float | None: ...

    def update_loss_scale(self, overflow: bool) -> None: ...

    def get_update_cell(self) -> torch.nn.Module | None: ...

    def get_drop_overflow_update(self) -> bool:
        return False


def _checked(scale: float) -> float:
    if scale < 1:
        raise ValueError(f"A loss scale must be at least 1, not {scale}")
    return scale


class FixedLossScaleManager(LossScaleManager):
    """With `drop_overflow_update=False` nothing divides the gradients again, except the optimizer's `loss_scale`."""

    def __init__(self, loss_scale: float = 128.0, drop_overflow_update: bool = True) -> None:
        self._loss_scale = _checked(loss_scale)
        self._drop_overflow_update = drop_overflow_update

    def get_loss_scale(self) -> float:
        return self._loss_scale

    def get_drop_overflow_update(self) -> bool:
        return self._drop_overflow_update

    def get_update_cell(self) -> torch.nn.Module | None:
        return nn.FixedLossScaleUpdateCell(self._loss_scale) if self._drop_overflow_update else None


class DynamicLossScaleManager(LossScaleManager):
    """Follows on the host what its update cell does in the step, and ends a run that only overflows."""

    def __init__(self, init_loss_scale: float = 2**24, scale_factor: float = 2, scale_window: int = 2000) -> None:
        if scale_factor <= 0 or scale_window <= 0:
            raise ValueError("`scale_factor` and `scale_window` must be positive")
        self.loss_scale = _checked(init_loss_scale)
        self.scale_factor, self.scale_window = scale_factor, scale_window
        self.cur_iter, self.last_overflow_iter, self.bad_step = 1, 0, 0

    def get_loss_scale(self) -> float:
        return self.loss_scale

    def get_drop_overflow_update(self) -> bool:
        return True

    def get_update_cell(self) -> torch.nn.Module:
        return nn.DynamicLossScaleUpdateCell(self.loss_scale, self.scale_factor, self.scale_window)

    def update_loss_scale(self, overflow: bool) -> None:
        self.bad_step = self.bad_step + 1 if overflow else 0
        if self.bad_step > _MOST_OVERFLOWS_IN_A_ROW:
            raise RuntimeError(f"The gradients overflowed in {self.bad_step} steps in a row, so training stops")
        if overflow:
            self.loss_scale, self.last_overflow_iter = max(self.loss_scale / self.scale_factor, 1), self.cur_iter
        elif (self.cur_iter - self.last_overflow_iter) % self.scale_window == 0:
            self.loss_scale *= self.scale_factor
        self.cur_iter += 1
