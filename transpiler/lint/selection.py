"""Which codes are reported."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...rules.discovery import lint_rules
from ...rules.interface.findings import Code
from ..sources.files import UsageError

_ALL = "ALL"
_ALWAYS = {code.value for code in Code if code.severity == "error"}


def selectors(given: Iterable[str], origin: str) -> list[str]:
    """Codes and prefixes of codes, which may be joined by commas. `origin` names the option or setting."""
    found = [word.upper() for text in given for word in text.replace(",", " ").split()]
    for word in found:
        if word != _ALL and not (word.startswith("MST") and any(code.startswith(word) for code in _codes())):
            raise UsageError(f"{origin}: no rule has the code {word!r}; `mstorch rule` lists them")
    return ["" if word == _ALL else word for word in found]


def _codes() -> set[str]:
    return {*lint_rules(), *(code.value for code in Code)}


@dataclass(frozen=True)
class Choice:
    """What the settings or the command line say. `select` replaces whatever was chosen before."""

    select: Sequence[str] | None = None
    extend: Sequence[str] = ()
    ignore: Sequence[str] = ()


def enabled_codes(*choices: Choice) -> frozenset[str]:
    """Later choices win. Within one, the longest prefix that matches a code decides, and `ignore` wins a tie."""
    enabled = _codes() - {code for code, rule in lint_rules().items() if not rule.is_default}
    for choice in choices:
        enabled = enabled if choice.select is None else enabled & _ALWAYS
        steps = [(prefix, False) for prefix in (*(choice.select or ()), *choice.extend)]
        steps += [(prefix, True) for prefix in choice.ignore]
        for prefix, is_ignored in sorted(steps, key=lambda step: len(step[0])):
            matching = {code for code in _codes() if code.startswith(prefix)}
            enabled = enabled - matching if is_ignored else enabled | matching
    return frozenset(enabled)
