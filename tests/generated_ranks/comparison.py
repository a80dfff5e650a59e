"""Compare what a rank noted with what one process noted for that rank."""

import numpy as np

# Of the largest element. Float32 rounding stays far below it, since nothing in the programs magnifies errors.
TOLERANCE = 1e-5
_SMALLEST_SCALE = 0.1  # a value near 0 is a difference of larger ones, and has their rounding


def deviation(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    if actual.shape != expected.shape:
        return np.inf
    finite = np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite]) or not np.isfinite(actual[finite]).all():
        return np.inf
    scale = np.abs(expected[finite]).max(initial=_SMALLEST_SCALE)
    return float(np.abs(actual[finite] - expected[finite]).max(initial=0) / scale)


def compare(actual, expected):
    """The largest deviation, and a description of the first one that is too large, if any is."""
    labels = [[label for label, _ in notes] for notes in (actual, expected)]
    if labels[0] != labels[1]:
        pairs = zip([*labels[0], "nothing"], [*labels[1], "nothing"], strict=False)
        return np.inf, "noted {!r} where one process noted {!r}".format(*next((a, b) for a, b in pairs if a != b))
    deviations = [deviation(a, b) for (_, a), (_, b) in zip(actual, expected, strict=True)]
    wrong = [index for index, each in enumerate(deviations) if each > TOLERANCE]
    if not wrong:
        return max(deviations), None
    first = wrong[0]
    ours, theirs = (
        np.array2string(np.ravel(notes[first][1]), precision=6, threshold=8, max_line_width=200)
        for notes in (actual, expected)
    )
    return max(deviations), (
        f"{len(wrong)} of {len(deviations)} values differ; "
        f"the first is '{labels[0][first]}', by {deviations[first]:.1e}\n"
        f"two ranks:   {ours}\none process: {theirs}"
    )
