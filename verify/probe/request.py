"""What the user asks to have run. This needs no NumPy, so that recording needs none beside the command itself."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

FLOATS = ("float64", "float32", "float16", "bfloat16")  # most precise first
_INTEGER_BITS = {"int8": 7, "uint8": 8, "int16": 15, "int32": 31, "int64": 63}
_DTYPES = (*FLOATS, *_INTEGER_BITS, "bool")
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_RANGE = re.compile(rf"(?:({_NUMBER})(?:\.\.|-))?({_NUMBER})")


class VerifyError(Exception):
    """No comparison can be made. The message says which side failed, and what to do."""


@dataclass
class Request:
    model: str
    inputs: list[str] = field(default_factory=list)
    ckpt: str | None = None
    train: bool = False
    gradients: bool = True
    steps: int = 0
    optimizer: str | None = None
    seed: int = 0


@dataclass(frozen=True)
class InputSpec:
    shape: tuple[int, ...]
    dtype: str
    bounds: tuple[float, float] | None  # the upper one is excluded


def is_file_input(text: str) -> bool:
    return text.endswith(".npy")


def parse_input(text: str) -> InputSpec:
    """`SHAPE[:DTYPE][:LOW..HIGH]`. A range of whole numbers without a dtype means int32."""
    dims, *options = text.replace(" ", "").split(":")
    if not re.fullmatch(r"([1-9][0-9]*(,|$))*", dims):
        raise ValueError(f"{text!r} is neither a shape such as 2,3,224,224 nor an .npy file")
    dtype, bounds = "", None
    for option in options:
        if option in _DTYPES and not dtype:
            dtype = option
        elif (found := _RANGE.fullmatch(option)) and not bounds:
            bounds = float(found[1] or 0), float(found[2])
            is_whole = "." not in (found[1] or "") + found[2]
        else:
            raise ValueError(f"{option!r} is neither a range such as 0..100 nor one of {', '.join(_DTYPES)}")
    dtype = dtype or ("int32" if bounds and is_whole else "float32")
    if bounds and not _can_hold(dtype, *bounds):
        raise ValueError(f"the range of {text!r} is empty, or does not fit {dtype}")
    return InputSpec(tuple(int(size) for size in dims.split(",") if size), dtype, bounds)


def _can_hold(dtype: str, low: float, high: float) -> bool:
    if dtype in FLOATS:
        return low < high
    top = 1 << _INTEGER_BITS.get(dtype, 1)
    return low.is_integer() and high.is_integer() and (-top if dtype.startswith("int") else 0) <= low < high <= top
