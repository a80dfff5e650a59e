"""Single comparisons, and the report that they add up to."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .probe.recording import Array, Module
from .probe.request import FLOATS

REPORT_VERSION = 1


@dataclass
class Check:
    module: str  # whose code is at fault if this fails
    kind: str  # weight, setting, output, state, gradient, step or error
    subject: str
    error: float = math.inf
    tolerance: float = 0.0
    detail: str | None = None  # in place of an error, for what cannot be measured
    sites: tuple[str | None, str | None] = None, None  # lines on both sides, if more exact than the module's own

    @property
    def passed(self) -> bool:
        return self.detail is None and self.error <= self.tolerance

    def __str__(self) -> str:
        return f"{self.subject} {self.detail or f'differs by {self.error:.1e}, and {self.tolerance:.0e} is allowed'}"


def some_of(names: list[str], shown: int = 5) -> str:
    return ", ".join(names[:shown]) + (", ..." if len(names) > shown else "")


def norm(array: Array) -> float:
    return float(np.sqrt(np.square(np.abs(array), dtype=np.float64).sum()))


def relative_error(expected: Array, actual: Array, floor: float = 0.0) -> float:
    """Infinities and NaNs must be the same on both sides. A norm below `floor` is taken to be rounding noise."""
    finite = np.isfinite(expected)
    if not finite.all():
        if not np.array_equal(expected[~finite], actual[~finite], equal_nan=True):
            return math.inf
        expected, actual = expected[finite], actual[finite]
    gap, size = norm(np.subtract(actual, expected, dtype=np.result_type(expected, actual, np.float32))), norm(expected)
    if not gap:
        return 0.0
    return gap / (max(size, floor) or gap) if math.isfinite(gap) else math.inf


def measure(check: Check, expected: tuple[Array, str], actual: tuple[Array, str], floor: float = 0.0) -> Check:
    """Fill in `check` from two arrays and their dtypes. Integers must be equal, but their width may differ."""
    (want, want_dtype), (got, got_dtype) = expected, actual
    if want.shape != got.shape:
        check.detail = f"has the shape {want.shape} under MindSpore, and {got.shape} after conversion"
    elif want_dtype != got_dtype and not ("int" in want_dtype and "int" in got_dtype):
        check.detail = f"is {want_dtype} under MindSpore, and {got_dtype} after conversion"
    elif want_dtype in FLOATS or "complex" in want_dtype:
        check.error = relative_error(want, got, floor)
    elif different := np.count_nonzero(want != got):
        check.detail = f"differs in {different} of {want.size} elements"
    else:
        check.error = 0.0
    return check


@dataclass
class Report:
    frameworks: tuple[str, str]
    modules: tuple[dict[str, Module], dict[str, Module]]  # under MindSpore, and after conversion
    order: list[str]  # the modules that MindSpore called, by first call
    checks: list[Check] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    totals: dict[str, float] = field(default_factory=dict)
    cause: Check | None = None  # where a wrong gradient starts, which is not where it is first seen

    @property
    def first_divergence(self) -> Check | None:
        return self.cause or next((check for check in self.checks if not check.passed), None)

    def locations(self, check: Check) -> list[str | None]:
        found = []
        for site, modules in zip(check.sites, self.modules, strict=True):
            parts = check.module.split(".")
            lineage = (modules.get(".".join(parts[:end])) for end in range(len(parts), -1, -1))
            found.append(site or next((module.location for module in lineage if module and module.location), None))
        return found

    def rows(self) -> list[dict[str, Any]]:
        """Each module with its worst error of each kind, parents first and siblings in call order."""
        by_module: dict[str, list[Check]] = {path: [] for path in self.order}
        for check in [*self.checks, *filter(None, [self.cause])]:
            by_module.setdefault(check.module, []).append(check)
        ranks: dict[tuple[str, ...], tuple[int, ...]] = {(): ()}
        for path in filter(None, by_module):
            parts = tuple(path.split("."))
            for end in range(1, len(parts) + 1):
                ranks.setdefault(parts[:end], (*ranks[parts[: end - 1]], len(ranks)))
        return [self._row(".".join(parts), by_module) for parts in sorted(ranks, key=ranks.__getitem__)]

    def _row(self, path: str, by_module: dict[str, list[Check]]) -> dict[str, Any]:
        checks, module = by_module.get(path, []), self.modules[0].get(path) or self.modules[1].get(path)
        row: dict[str, Any] = {
            "path": path,
            "type": module and module.type,
            "match": all(check.passed for check in checks),
        }
        for kind in ("output", "gradient"):
            row[f"{kind}_error"] = max((check.error for check in checks if check.kind == kind), default=None)
        return row

    def as_json(self) -> dict[str, Any]:
        first = self.first_divergence
        failures = [check for check in self.checks if not check.passed and check is not first]
        return {
            "format_version": REPORT_VERSION,
            "match": first is None,
            "first_divergence": first and first.module,
            "mismatches": [self._mismatch(check) for check in ([first] if first else []) + failures],
            "errors": _finite(self.totals),
            "modules": [_finite(row) for row in self.rows()],
            "warnings": self.warnings,
            "mindspore": self.frameworks[0],
            "torch": self.frameworks[1],
        }

    def _mismatch(self, check: Check) -> dict[str, Any]:
        source, converted = self.locations(check)
        found = {"module": check.module, "kind": check.kind, "message": str(check), "error": check.error}
        return _finite({**found, "tolerance": check.tolerance, "source": source, "converted": converted})


def _finite(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinity."""
    return {key: None if value == math.inf else value for key, value in fields.items()}
