"""Whether a converted program's notes are MindSpore's."""

import numpy as np

from ..conformance.expected import HALF_TOLERANCE, TOLERANCE


def first_difference(actual, expected, has_halves):
    """The step that differs, with both its notes. A program that stopped has fewer notes, which is no difference."""
    tolerance = HALF_TOLERANCE["float16"] if has_halves else TOLERANCE
    return next(((*e, a[1]) for a, e in zip(actual, expected, strict=False) if not _same(a, e, tolerance)), None)


def _same(actual, expected, tolerance):
    if type(actual) is not type(expected):
        return False
    if isinstance(expected, dict):
        return actual.keys() == expected.keys() and all(_same(actual[k], expected[k], tolerance) for k in expected)
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(_same, actual, expected, [tolerance] * len(actual)))
    if isinstance(expected, float):
        return bool(np.isclose(actual, expected, equal_nan=True, **tolerance))
    return actual == expected


def shown(value):
    if isinstance(value, dict) and "values" in value:
        return f"{value['is']}<{value['dtype']}{value['shape']}>{[round(x, 4) for x in value['values']]}"
    return f"({', '.join(map(shown, value))})" if isinstance(value, list) else repr(value)
