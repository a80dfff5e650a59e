"""Initializers."""

from __future__ import annotations

from ..interface.mapping import call, note, runtime
from ..questions.guards import equals

_INITIALIZER = "common.initializer.initializer(init, shape, dtype=ms.float32)"

MAPPINGS = [
    runtime(
        "common.initializer",
        """initializer Initializer Constant Zero One Identity Dirac Uniform Normal TruncatedNormal XavierNormal
        XavierUniform HeNormal HeUniform Orthogonal Sparse VarianceScaling _assignment _INITIALIZER_ALIAS _register
        _calculate_gain _calculate_correct_fan _calculate_fan_in_and_fan_out _calculate_in_and_out""",
    ),
    call(
        _INITIALIZER,
        to="torch.zeros(shape, dtype=dtype, device=device)",
        when={"init": equals("zeros", "zero", "Zero", 0, 0.0)},
    ),
    call(
        _INITIALIZER,
        to="torch.ones(shape, dtype=dtype, device=device)",
        when={"init": equals("ones", "one", "One", 1, 1.0)},
    ),
    note(
        "common.initializer.initializer",
        "The tensor is filled at once. Random values come from torch's generator, so they follow MindSpore's "
        "distribution but not its sequence.",
    ),
    note(
        "common.initializer.VarianceScaling",
        "`truncated_normal` draws the documented distribution, cut at two standard deviations. MindSpore draws a "
        "uniform one of the same variance.",
    ),
]
