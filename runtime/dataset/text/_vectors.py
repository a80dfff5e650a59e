"""Pre-trained word vectors."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from .._rows import Array
from ..transforms._base import Transform
from ._base import strings

__all__ = ["FastText", "GloVe", "ToVectors", "Vectors"]


class Vectors:
    def __init__(self, table: dict[str, Array]) -> None:
        self._table = table

    @classmethod
    def from_file(cls, file_path: str, max_vectors: int | None = None) -> Vectors:
        """Each line has a word and its numbers. A first line may give their counts."""
        table: dict[str, Array] = {}
        with open(file_path, encoding="utf-8-sig") as file:
            rows = (line.rstrip().split(" ") for line in file)
            for word, *numbers in itertools.islice((row for row in rows if len(row) > 2), max_vectors or None):
                table[word] = np.array(numbers, np.float32)
        if len(sizes := set(map(len, table.values()))) != 1:
            raise RuntimeError(f"The vectors in {file_path} must have one size, but have {sorted(sizes)}")
        return cls(table)


class GloVe(Vectors): ...


class FastText(Vectors): ...


class ToVectors(Transform):
    def __init__(self, vectors: Vectors, unk_init: Sequence[float] | None = None, lower_case_backup: bool = False):
        self.vectors, self.lower_case_backup = vectors, lower_case_backup
        zeros = np.zeros_like(next(iter(vectors._table.values())))
        self.unk_init = np.array(unk_init, np.float32) if unk_init else zeros
        if len(self.unk_init) != len(zeros):
            raise RuntimeError(f"`unk_init` has {len(self.unk_init)} numbers, and the vectors {len(zeros)}")

    def _vector(self, word: str) -> Array:
        table = self.vectors._table
        if word not in table and self.lower_case_backup:
            word = word.encode().lower().decode()  # only ASCII letters, as in MindSpore
        return table.get(word, self.unk_init)

    def _on_arrays(self, words: Array) -> Array:
        rows = np.array([self._vector(word) for word in strings(words, self).ravel().tolist()])
        return rows[0] if len(rows) == 1 else rows
