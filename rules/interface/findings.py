"""What a conversion tells its user. The codes are stable."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "todo", "warning"]


class Code(enum.Enum):
    UNREADABLE = "MST001"
    INTERNAL_ERROR = "MST002"
    UNSUPPORTED_API = "MST201"
    UNSUPPORTED_MEMBER = "MST202"
    AMBIGUOUS_RECEIVER = "MST203"
    DYNAMIC_IMPORT = "MST204"
    NAME_CLASH = "MST205"
    UNCONVERTED_LIBRARY = "MST206"
    DIALECT = "MST301"
    DIFFERENCE = "MST302"

    @property
    def severity(self) -> Severity:
        """An error leaves the file unconverted, a TODO leaves a comment at the line, and a warning only reports."""
        return "error" if self.value[3] == "0" else "todo" if self.value[3] == "2" else "warning"


class Tier(enum.Enum):
    TORCH = "torch"
    RUNTIME = "runtime"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True)
class Finding:
    line: int
    column: int
    code: Code
    message: str
    api: str | None = None
    end_column: int | None = None  # if the place ends on the same line
    cell: int | None = None  # in a notebook, from 1; `line` then counts within the cell
