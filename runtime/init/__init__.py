"""Initializers with the signatures of `mindspore.common.initializer`, and the private helpers that users import."""

from .._base.unsupported import missing_names as _missing_names
from ._base import _INITIALIZER_ALIAS, Constant, Initializer, _assignment, _register, initializer
from ._fixed import Dirac, Identity, One, Zero
from ._random import (
    HeNormal,
    HeUniform,
    Normal,
    Orthogonal,
    Sparse,
    TruncatedNormal,
    Uniform,
    VarianceScaling,
    XavierNormal,
    XavierUniform,
)
from ._scaling import _calculate_correct_fan, _calculate_fan_in_and_fan_out, _calculate_gain, _calculate_in_and_out

__all__ = [
    "_INITIALIZER_ALIAS",
    "Constant",
    "Dirac",
    "HeNormal",
    "HeUniform",
    "Identity",
    "Initializer",
    "Normal",
    "One",
    "Orthogonal",
    "Sparse",
    "TruncatedNormal",
    "Uniform",
    "VarianceScaling",
    "XavierNormal",
    "XavierUniform",
    "Zero",
    "_assignment",
    "_calculate_correct_fan",
    "_calculate_fan_in_and_fan_out",
    "_calculate_gain",
    "_calculate_in_and_out",
    "_register",
    "initializer",
]  # fmt: skip

__getattr__ = _missing_names("mindspore.common.initializer")
