"""The choices that audio transforms take."""

from __future__ import annotations

import enum

__all__ = [
    "BorderType", "FadeShape", "GainType", "MelType", "NormMode", "NormType", "ResampleMethod", "ScaleType",
    "WindowType",
]  # fmt: skip


class BorderType(str, enum.Enum):
    CONSTANT = "constant"
    EDGE = "edge"
    REFLECT = "reflect"
    SYMMETRIC = "symmetric"


class FadeShape(str, enum.Enum):
    QUARTER_SINE = "quarter_sine"
    HALF_SINE = "half_sine"
    LINEAR = "linear"
    LOGARITHMIC = "logarithmic"
    EXPONENTIAL = "exponential"


class GainType(str, enum.Enum):
    AMPLITUDE = "amplitude"
    POWER = "power"
    DB = "db"


class MelType(str, enum.Enum):
    HTK = "htk"
    SLANEY = "slaney"


class NormMode(str, enum.Enum):
    ORTHO = "ortho"
    NONE = "none"


class NormType(str, enum.Enum):
    SLANEY = "slaney"
    NONE = "none"


class ResampleMethod(str, enum.Enum):
    SINC_INTERPOLATION = "sinc_interpolation"
    KAISER_WINDOW = "kaiser_window"


class ScaleType(str, enum.Enum):
    POWER = "power"
    MAGNITUDE = "magnitude"


class WindowType(str, enum.Enum):
    BARTLETT = "bartlett"
    BLACKMAN = "blackman"
    HAMMING = "hamming"
    HANN = "hann"
    KAISER = "kaiser"
