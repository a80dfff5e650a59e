"""SentencePiece, through its own library."""

from __future__ import annotations

import enum
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..._base.lazy import require
from .._dataset import Dataset
from .._rows import Array
from ..transforms._base import Transform
from ._base import strings

__all__ = ["SPieceTokenizerOutType", "SentencePieceModel", "SentencePieceTokenizer", "SentencePieceVocab"]


def _library() -> Any:
    return require("SentencePiece", "text", "sentencepiece")


class SentencePieceModel(enum.IntEnum):
    UNIGRAM, BPE, CHAR, WORD = range(4)


class SPieceTokenizerOutType(enum.IntEnum):
    STRING, INT = range(2)


class SentencePieceVocab:
    _model = b""

    @classmethod
    def _trained(cls, size: int, coverage: float, kind: SentencePieceModel, options: Mapping[str, Any]) -> Any:
        settings = {"vocab_size": size, "character_coverage": coverage, "model_type": kind.name.lower()}
        vocab, written = cls(), io.BytesIO()
        _library().SentencePieceTrainer.train(model_writer=written, **{"minloglevel": 1, **options, **settings})
        vocab._model = written.getvalue()
        return vocab

    @classmethod
    def from_file(
        cls,
        file_path: Sequence[str],
        vocab_size: int,
        character_coverage: float,
        model_type: SentencePieceModel,
        params: Mapping[str, str],
    ) -> Any:
        return cls._trained(vocab_size, character_coverage, model_type, {**params, "input": list(file_path)})

    @classmethod
    def from_dataset(
        cls,
        dataset: Dataset,
        col_names: Sequence[str],
        vocab_size: int,
        character_coverage: float,
        model_type: SentencePieceModel,
        params: Mapping[str, str],
    ) -> Any:
        rows = dataset.create_tuple_iterator(list(col_names), num_epochs=1, output_numpy=True)
        sentences = (strings(row[0], cls()).item() for row in rows)
        return cls._trained(vocab_size, character_coverage, model_type, {**params, "sentence_iterator": sentences})

    @classmethod
    def save_model(cls, vocab: SentencePieceVocab, path: str, filename: str) -> None:
        Path(path, filename).write_bytes(vocab._model)


class SentencePieceTokenizer(Transform):
    def __init__(self, mode: str | SentencePieceVocab, out_type: SPieceTokenizerOutType) -> None:
        model = mode._model if isinstance(mode, SentencePieceVocab) else Path(mode).read_bytes()
        self._processor, self.out_type = _library().SentencePieceProcessor(model_proto=model), out_type

    def _on_arrays(self, text: Array) -> Array:
        sentence = strings(text, self).item()
        if self.out_type == SPieceTokenizerOutType.INT:
            return np.array(self._processor.encode(sentence), np.int32)
        return np.array(self._processor.encode(sentence, out_type=str), str)
