"""What the text transforms share."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._base.lazy import require
from .._rows import Array


def strings(array: Array, user: object) -> Array:
    if array.dtype.kind not in "SU" and array.size:
        raise RuntimeError(f"{type(user).__name__} takes strings, not {array.dtype}")
    return np.char.decode(array, "utf8") if array.dtype.kind == "S" else array


def each_string(function: Callable[[str], Any], array: Array, user: object, dtype: Any = str) -> Array:
    return np.array([function(text) for text in strings(array, user).ravel().tolist()], dtype).reshape(array.shape)


@functools.cache
def pattern(source: str) -> Any:
    """MindSpore's patterns are ICU's, which have Unicode's classes, and write a code point in braces."""
    regex = require("A pattern in mindspore.dataset.text", "text", "regex")
    return regex.compile(re.sub(r"\\x\{(\w+)\}", lambda found: f"\\U{found[1]:0>8}", source), regex.VERSION1)
