"""Run the conversion from end to end with nothing set back, as its user will."""

from __future__ import annotations

import contextlib
import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..runtime._state.tensors import map_tensors
from .checks import Check, relative_error, some_of
from .probe.drawing import draw_other_input
from .probe.tracing import Visit, tracing
from .replay import Replay

_NOISE_MARGIN = 10
_NOTICEABLE = 1e-3  # a relative change of the outputs


class FreeRun:
    def __init__(self, replay: Replay, warnings: list[str]) -> None:
        self.replay, self.side, self.warnings = replay, replay.side, warnings

    def _call(self, inputs: list[Any], watch: Callable[[Visit], Any]) -> tuple[list[Any], Counter[str]]:
        with tracing(self.side, watch) as counts, torch.no_grad():
            return self.side.tensors(self.side.model(*inputs)), counts

    def run(self) -> list[Check]:
        """Also finds the modules that are called more or less often, which cannot be paired call by call."""
        replay = self.replay
        outputs, counts = self._call(replay.start(), Visit.run)
        self.outputs = [self.side.array(y).copy() for y in outputs]
        if unpaired := [path for path, count in replay.counts.items() if counts[path] != count]:
            replay.calls = {key: call for key, call in replay.calls.items() if counts[key[0]] == replay.counts[key[0]]}
            self.warnings.append(
                "These modules are not called as often as in the original, and count as part of their callers: "
                f"{some_of(unpaired)}"
            )
        template = Check("", "output", "the whole model's output{}", tolerance=replay.tolerance("output"))
        return replay.compare_all(template, replay.manifest.calls[0].outputs, outputs)

    def _change(self, inputs: list[Any], watch: Callable[[Visit], Any] = Visit.run) -> float:
        """How far the outputs move from those of `run`."""
        pairs = zip(self.outputs, map(self.side.array, self._call(inputs, watch)[0]), strict=False)
        return max(relative_error(old, new) if old.shape == new.shape else math.inf for old, new in pairs)

    def allow_for_rounding(self, checks: list[Check]) -> None:
        """Every module matches and the whole does not. See whether rounding alone moves this model that far."""

        def shaken(y: torch.Tensor) -> torch.Tensor:
            return y * (1 + torch.randn_like(y) * torch.finfo(y.dtype).eps) if y.is_floating_point() else y

        if "output" in self.replay.tolerances.chosen or any(check.detail for check in checks):
            return
        noise = self._change(self.replay.start(), lambda visit: map_tensors(shaken, visit.run()))
        if all(check.error <= max(check.tolerance, _NOISE_MARGIN * noise) < math.inf for check in checks):
            for check in checks:
                check.tolerance = max(check.tolerance, _NOISE_MARGIN * noise)
            self.warnings.append(
                f"Rounding alone moves this model's output by {noise:.0e}, so the match rests on its modules."
            )

    def check_dependence(self) -> None:
        side, request = self.side, self.replay.manifest.request
        rng = np.random.RandomState(request.seed ^ 1)
        others = [
            side.tensor(draw_other_input(rng, text, side.array(x)), side.dtype_of(x))
            for text, x in zip(request.inputs, self.replay.start(), strict=True)
        ]
        with contextlib.suppress(Exception):  # shuffled data need not be valid, and a model that refuses it has read it
            if others and self._change(others) <= _NOTICEABLE:
                self.warnings.append("The output does not depend on the input, so a match proves little.")
