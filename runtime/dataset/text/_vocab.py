"""Vocabularies."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from ..._state.tensors import as_arrays
from .._dataset import Dataset
from .._rows import Array, Names, listed, numpy_type, text_lines
from ..transforms._base import Transform
from ._base import each_string, strings

__all__ = ["Lookup", "Vocab"]


class Vocab:
    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._tokens: dict[int, str] = {}

    @classmethod
    def from_dict(cls, word_dict: Mapping[str, int]) -> Vocab:
        vocab = cls()
        vocab._ids, vocab._tokens = dict(word_dict), {number: word for word, number in word_dict.items()}
        return vocab

    @classmethod
    def from_list(
        cls, word_list: Sequence[str], special_tokens: Sequence[str] | None = None, special_first: bool = True
    ) -> Vocab:
        special = listed(special_tokens)
        words = [*special, *word_list] if special_first else [*word_list, *special]
        if repeated := [word for word, count in Counter(words).items() if count > 1]:
            raise ValueError(f"The vocabulary would have {repeated[0]!r} twice")
        return cls.from_dict({word: number for number, word in enumerate(words)})

    @classmethod
    def from_file(
        cls,
        file_path: str,
        delimiter: str = "",
        vocab_size: int | None = None,
        special_tokens: Sequence[str] | None = None,
        special_first: bool = True,
    ) -> Vocab:
        """Each line is a word, also an empty one. It ends at the first of the characters in `delimiter`."""
        lines = text_lines(file_path, keep_empty=True)[: None if vocab_size in (None, -1) else vocab_size]
        words = [re.split(f"[{re.escape(delimiter)}]", line)[0] for line in lines] if delimiter else lines
        return cls.from_list(words, special_tokens, special_first)

    @classmethod
    def from_dataset(
        cls,
        dataset: Dataset,
        columns: Names = None,
        freq_range: tuple[int | None, int | None] | None = None,
        top_k: int | None = None,
        special_tokens: Sequence[str] | None = None,
        special_first: bool = True,
    ) -> Vocab:
        """Words are numbered by falling frequency, and then in alphabetical order."""
        counts = Counter[str]()
        for row in dataset.create_tuple_iterator(listed(columns) or None, num_epochs=1, output_numpy=True):
            for cell in row:
                counts.update(strings(cell, cls()).ravel().tolist())
        least, most = freq_range or (None, None)
        words = [word for word, count in counts.items() if (least or 0) <= count <= (most or math.inf)]
        words.sort(key=lambda word: (-counts[word], word))
        return cls.from_list(words[:top_k], special_tokens, special_first)

    def vocab(self) -> dict[str, int]:
        return dict(self._ids)

    def tokens_to_ids(self, tokens: Any) -> Any:
        return _looked_up(self._ids, tokens, -1)

    def ids_to_tokens(self, ids: Any) -> Any:
        return _looked_up(self._tokens, ids, "")


def _looked_up(table: Mapping[Any, Any], keys: Any, missing: Any) -> Any:
    """One result comes without its list."""
    found = [table.get(key, missing) for key in np.ravel(as_arrays(keys)).tolist()]
    return found[0] if len(found) == 1 else found


class Lookup(Transform):
    def __init__(self, vocab: Vocab, unknown_token: str | None = None, data_type: torch.dtype = torch.int32) -> None:
        self.vocab, self.unknown_token, self.data_type = vocab, unknown_token, numpy_type(data_type)

    def _id(self, token: str) -> int:
        known = token if token in self.vocab._ids else self.unknown_token
        if known not in self.vocab._ids:
            raise RuntimeError(f"The vocabulary has neither {token!r} nor the unknown_token {self.unknown_token!r}")
        return self.vocab._ids[known]

    def _on_arrays(self, tokens: Array) -> Array:
        return each_string(self._id, tokens, self, self.data_type)
