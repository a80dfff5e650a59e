"""How far apart two results may be, as a relative L2 error."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .probe.request import FLOATS

KINDS = ("module", "output", "gradient", "step")
# MindSpore's CPU tanh is up to 4.7e-5 from exact, and the two forms of GELU are 1e-4 apart.
_DEFAULTS = {
    "float64": (1e-6, 1e-5, 1e-5, 1e-3),
    "float32": (5e-5, 1e-3, 1e-3, 2e-2),
    "float16": (5e-3, 2e-2, 3e-2, 1e-1),
    "bfloat16": (3e-2, 1e-1, 1e-1, 3e-1),
}


@dataclass(frozen=True)
class Tolerances:
    chosen: Mapping[str, float]

    def of(self, kind: str, dtypes: Iterable[str]) -> float:
        """The least precise dtype that took part decides."""
        dtype = max(set(dtypes).intersection(FLOATS), key=FLOATS.index, default="float32")
        return self.chosen.get(kind, _DEFAULTS[dtype][KINDS.index(kind)])


def parse_tolerances(texts: Iterable[str]) -> Tolerances:
    """Each text is `KIND=ERROR`, or an error for all kinds."""
    chosen: dict[str, float] = {}
    for text in texts:
        kind, _, number = text.rpartition("=")
        if kind not in ("", *KINDS) or not float(number) >= 0:
            raise ValueError(f"{text!r} is not a number from 0 up, alone or after one of {'=, '.join(KINDS)}=")
        chosen |= dict.fromkeys([kind] if kind else KINDS, float(number))
    return Tolerances(chosen)
