"""Transforms of sequences of tokens."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._rows import Array, listed, numpy_type
from ..transforms._base import Transform
from ._base import each_string, strings

__all__ = [
    "AddToken", "Ngram", "SlidingWindow", "ToNumber", "Truncate", "TruncateSequencePair", "to_bytes", "to_str",
]  # fmt: skip


def to_str(array: Array, encoding: str = "utf8") -> Array:
    return np.char.decode(array, encoding)


def to_bytes(array: Array, encoding: str = "utf8") -> Array:
    return np.char.encode(array, encoding)


def _of_rank(array: Array, user: object, *ranks: int) -> Array:
    if array.ndim not in ranks:
        raise RuntimeError(f"{type(user).__name__} takes {' or '.join(map(str, ranks))} axes, not {array.ndim}")
    return array


class AddToken(Transform):
    def __init__(self, token: str, begin: bool = True) -> None:
        self.token, self.begin = token, begin

    def _on_arrays(self, tokens: Array) -> Array:
        tokens = strings(_of_rank(tokens, self, 1, 2), self)
        added = np.full((*tokens.shape[:-1], 1), self.token)
        return np.concatenate([added, tokens] if self.begin else [tokens, added], -1)


class Truncate(Transform):
    def __init__(self, max_seq_len: int) -> None:
        self.max_seq_len = max_seq_len

    def _on_arrays(self, tokens: Array) -> Array:
        return _of_rank(tokens, self, 1, 2)[..., : self.max_seq_len].copy()


class TruncateSequencePair(Transform):
    def __init__(self, max_length: int) -> None:
        self.max_length = max_length

    def _on_arrays(self, first: Array, second: Array) -> tuple[Array, Array]:
        """The longer one is cut first, and of two equal ones the second."""
        first, second = _of_rank(first, self, 1), _of_rank(second, self, 1)
        kept = first[: max(self.max_length - len(second), (self.max_length + 1) // 2)]
        return kept.copy(), second[: self.max_length - len(kept)].copy()


class SlidingWindow(Transform):
    def __init__(self, width: int, axis: int = 0) -> None:
        if axis not in (0, -1):
            raise ValueError("SlidingWindow takes vectors, so its axis is 0 or -1")
        self.width = width

    def _on_arrays(self, tokens: Array) -> Array:
        if len(_of_rank(tokens, self, 1)) < self.width:
            return tokens[:0]
        return np.lib.stride_tricks.sliding_window_view(tokens, self.width).copy()


class Ngram(Transform):
    def __init__(
        self,
        n: int | Sequence[int],
        left_pad: tuple[str, int] = ("", 0),
        right_pad: tuple[str, int] = ("", 0),
        separator: str = " ",
    ) -> None:
        self.ngrams, self.left_pad, self.right_pad, self.separator = listed(n), left_pad, right_pad, separator

    def _on_arrays(self, tokens: Array) -> Array:
        words, grams = strings(_of_rank(tokens, self, 1), self).tolist(), []
        for n in self.ngrams:
            left, right = ([token] * min(width, n - 1) for token, width in (self.left_pad, self.right_pad))
            padded = left + words + right
            grams += [self.separator.join(padded[start : start + n]) for start in range(len(padded) - n + 1)] or [""]
        return np.array(grams)


class ToNumber(Transform):
    def __init__(self, data_type: Any) -> None:
        self.data_type = numpy_type(data_type)

    def _number(self, text: str) -> float:
        try:
            if self.data_type.kind == "f":
                return float(text)
            number, limits = int(text.partition(".")[0]), np.iinfo(self.data_type)
        except ValueError:
            raise RuntimeError(f"ToNumber cannot read {text!r}") from None
        if not limits.min <= number <= limits.max:
            raise RuntimeError(f"{text} does not fit {self.data_type}")
        return number

    def _on_arrays(self, texts: Array) -> Array:
        return each_string(self._number, texts, self, self.data_type)
