"""Split and normalise strings."""

from __future__ import annotations

import enum
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._rows import Array
from ..transforms._base import Transform
from ._base import each_string, pattern, strings
from ._vocab import Vocab

__all__ = [
    "BasicTokenizer", "BertTokenizer", "CaseFold", "NormalizeForm", "NormalizeUTF8", "PythonTokenizer", "RegexReplace",
    "RegexTokenizer", "UnicodeCharTokenizer", "WhitespaceTokenizer", "WordpieceTokenizer",
]  # fmt: skip

# A token, and the bytes at which it starts and ends.
Token = tuple[str, int, int]

_MARKS = r"\[(?:CLS|SEP|UNK|PAD|MASK)\]"
_ALONE = (
    r"[!-/:-@\[-`{-\~\p{P}\u3400-\u4DBF\u4E00-\u9FFF\uF900-\uFAFF\U00020000-\U0002A6DF\U0002A700-\U0002CEAF"
    r"\U0002F800-\U0002FA1F]"
)
_WORD = re.compile(r"[\S\x1c-\x1f]+")  # Python alone counts those four as spaces


class NormalizeForm(enum.IntEnum):
    NONE, NFC, NFKC, NFD, NFKD = range(5)


def _normalised(text: str, form: NormalizeForm) -> str:
    return unicodedata.normalize(form.name, text) if form else text  # type: ignore[arg-type]


def _folded(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return unicodedata.normalize("NFKC", pattern(r"\p{Default_Ignorable_Code_Point}").sub("", folded))


class NormalizeUTF8(Transform):
    def __init__(self, normalize_form: NormalizeForm = NormalizeForm.NFKC) -> None:
        self.normalize_form = normalize_form

    def _on_arrays(self, texts: Array) -> Array:
        return each_string(lambda text: _normalised(text, self.normalize_form), texts, self)


class CaseFold(Transform):
    def _on_arrays(self, texts: Array) -> Array:
        return each_string(_folded, texts, self)


class RegexReplace(Transform):
    def __init__(self, pattern: str, replace: str, replace_all: bool = True) -> None:
        self.pattern, self.replace, self.replace_all = pattern, replace, replace_all

    def _replacement(self, found: Any) -> str:
        """ICU writes a group as `$1` or `${name}`."""

        def expanded(part: re.Match[str]) -> str:
            return part[1] or found[part[3] or int(part[2])] or ""

        return re.sub(r"\\(.)|\$(\d)|\$\{(\w+)\}", expanded, self.replace)

    def _on_arrays(self, texts: Array) -> Array:
        count = 0 if self.replace_all else 1
        return each_string(lambda text: pattern(self.pattern).sub(self._replacement, text, count), texts, self)


class _Tokenizer(Transform):
    def __init__(self, with_offsets: bool = False) -> None:
        self.with_offsets = with_offsets

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        raise NotImplementedError

    def _tokens(self, text: str) -> list[Token]:
        places = [0, *itertools.accumulate(len(character.encode()) for character in text)]
        return [(text[start:end], places[start], places[end]) for start, end in self._spans(text) if start < end]

    def _columns(self, tokens: list[Token]) -> Any:
        words, starts, ends = zip(*(tokens or [("", 0, 0)]), strict=True)
        return (np.array(words), np.uint32(starts), np.uint32(ends)) if self.with_offsets else np.array(words)  # type: ignore[arg-type]

    def _on_arrays(self, text: Array) -> Any:
        if text.ndim:
            raise RuntimeError(f"{type(self).__name__} takes one string, not the shape {text.shape}")
        return self._columns(self._tokens(strings(text, self).item()))


class UnicodeCharTokenizer(_Tokenizer):
    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        return itertools.pairwise(range(len(text) + 1))


class WhitespaceTokenizer(_Tokenizer):
    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        return (word.span() for word in _WORD.finditer(text))


class RegexTokenizer(_Tokenizer):
    def __init__(self, delim_pattern: str, keep_delim_pattern: str = "", with_offsets: bool = False) -> None:
        super().__init__(with_offsets)
        self.delim_pattern, self.keep_delim_pattern = delim_pattern, keep_delim_pattern

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        start = 0
        for delimiter in pattern(self.delim_pattern).finditer(text):
            yield start, delimiter.start()
            if self.keep_delim_pattern and pattern(self.keep_delim_pattern).fullmatch(delimiter[0]):
                yield delimiter.span()
            start = delimiter.end()
        yield start, len(text)


class BasicTokenizer(RegexTokenizer):
    def __init__(
        self,
        lower_case: bool = False,
        keep_whitespace: bool = False,
        normalization_form: NormalizeForm = NormalizeForm.NONE,
        preserve_unused_token: bool = True,
        with_offsets: bool = False,
    ) -> None:
        kept = rf"{_MARKS}|\[unused\d+\]|{_ALONE}" if preserve_unused_token else _ALONE
        super().__init__(rf"\s+|{kept}", rf"\s+|{kept}" if keep_whitespace else kept, with_offsets)
        self.lower_case, self.normalization_form = lower_case, normalization_form
        self.preserve_unused_token = preserve_unused_token

    def _tokens(self, text: str) -> list[Token]:
        if self.lower_case:
            parts = re.split(f"({_MARKS})", text) if self.preserve_unused_token else [text]
            text = "".join(part if index % 2 else _folded(part) for index, part in enumerate(parts))
            text = pattern(r"\p{Mn}").sub("", unicodedata.normalize("NFD", text))
        else:
            text = _normalised(text, self.normalization_form)
        return super()._tokens(pattern(r"[\p{Cc}\p{Cf}]").sub(" ", text))


class WordpieceTokenizer(_Tokenizer):
    def __init__(
        self,
        vocab: Vocab,
        suffix_indicator: str = "##",
        max_bytes_per_token: int = 100,
        unknown_token: str = "[UNK]",
        with_offsets: bool = False,
    ) -> None:
        super().__init__(with_offsets)
        self.vocab, self.suffix_indicator = vocab, suffix_indicator
        self.max_bytes_per_token, self.unknown_token = max_bytes_per_token, unknown_token

    def _pieces(self, word: str, offset: int) -> list[Token]:
        """Each piece is the longest that the vocabulary has."""
        size, unknown = len(word.encode()), self.unknown_token or word
        if size > self.max_bytes_per_token:
            return [(unknown, offset, offset + len(unknown.encode()))]
        pieces: list[Token] = []
        start = offset
        while word:
            mark = self.suffix_indicator if pieces else ""
            length = next((end for end in range(len(word), 0, -1) if mark + word[:end] in self.vocab._ids), 0)
            if not length:
                return [(unknown, offset, offset + size)]
            pieces.append((mark + word[:length], start, start := start + len(word[:length].encode())))
            word = word[length:]
        return pieces

    def _on_arrays(self, text: Array) -> Any:
        return self._columns(
            [piece for word in strings(text, self).ravel().tolist() for piece in self._pieces(word, 0)]
        )


class BertTokenizer(_Tokenizer):
    def __init__(
        self,
        vocab: Vocab,
        suffix_indicator: str = "##",
        max_bytes_per_token: int = 100,
        unknown_token: str = "[UNK]",
        lower_case: bool = False,
        keep_whitespace: bool = False,
        normalization_form: NormalizeForm = NormalizeForm.NONE,
        preserve_unused_token: bool = True,
        with_offsets: bool = False,
    ) -> None:
        super().__init__(with_offsets)
        self._words = BasicTokenizer(lower_case, keep_whitespace, normalization_form, preserve_unused_token)
        self._parts = WordpieceTokenizer(vocab, suffix_indicator, max_bytes_per_token, unknown_token)

    def _tokens(self, text: str) -> list[Token]:
        return [piece for word, start, _ in self._words._tokens(text) for piece in self._parts._pieces(word, start)]


class PythonTokenizer(Transform):
    _has_user_code = True

    def __init__(self, tokenizer: Callable[[str], Any]) -> None:
        self.pyfunc = tokenizer

    def _on_arrays(self, texts: Array) -> Array:
        rows = [self.pyfunc(text) for text in strings(texts, self).ravel().tolist()]
        return np.array(rows, str).reshape(*texts.shape, len(rows[0]))
