"""Compare optimizer steps."""

from __future__ import annotations

import math

import numpy as np

from .checks import Check, norm
from .replay import Replay


def step_checks(replay: Replay) -> list[Check]:
    manifest, tolerance, outputs = replay.manifest, replay.tolerance("step"), []
    replay.start()
    steps = replay.side.train(replay.inputs, manifest.learning_rate)
    for index, (actual, expected) in enumerate(zip(steps, manifest.step_outputs, strict=True)):
        template = Check("", "step", f"the model's output{{}} in step {index + 1}", tolerance=tolerance)
        outputs += replay.compare_all(template, expected, actual)
    return [_update_check(replay, trainable, tolerance) for trainable in (True, False)] + outputs


def _update_check(replay: Replay, trainable: bool, tolerance: float) -> Check:
    """How the steps changed all weights, or all statistics. The one that is furthest off takes the blame."""
    weights, side, gaps, changes = replay.manifest.weights, replay.side, {}, []
    for key, weight in weights.items():
        if weight.trainable == trainable and weight.after_steps:
            before, after = (
                replay.archive.array(value).astype(np.float64) for value in (weight.value, weight.after_steps)
            )
            finite = np.isfinite(after)  # a mask may hold infinities
            gap = norm(after[finite] - side.array(side.weights[key]).reshape(after.shape)[finite])
            gaps[key] = math.inf if math.isnan(gap) else gap
            changes.append(norm(after[finite] - before[finite]))
    if not (gap := math.hypot(*gaps.values())):
        return Check("", "step", "the update", 0.0, tolerance)
    worst = max(gaps, key=gaps.__getitem__)
    subject = f"the update over {replay.manifest.request.steps} steps, most of all that of {worst},"
    return Check(weights[worst].module, "step", subject, gap / (math.hypot(*changes) or 1), tolerance)
