"""Distances, histograms, covariances, and blocks of a tensor."""

import numpy as np

from ..case import case, floats, given, ints

PAIR = {"x": floats(3, 2), "y": floats(3, 2)}
MARGINS = "[[1, 0], [0, 2]]"


def to_batch(x):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 0), (0, 2)])
    return np.concatenate([padded[..., i::2, j::2] for i in range(2) for j in range(2)])


def to_space(x):
    whole = np.zeros((len(x) // 4, x.shape[1], 2 * x.shape[2], 2 * x.shape[3]), x.dtype)
    for position, part in enumerate(np.split(x, 4)):
        whole[..., position // 2 :: 2, position % 2 :: 2] = part
    return whole[..., 1:, :-2]


CASES = [
    case("ops.dist(x, y), ops.dist(x, y, 1), ops.pdist(x), ops.pdist(x, 1.0)", **PAIR),
    case("ops.cov(x), ops.cov(x, correction=0), x.cov(aweights=y[0].abs())", **PAIR, host=True),
    case("ops.renorm(x, 2, 0, 1.0), x.renorm(1, 1, 2.0)", x=floats(3, 2), grad=False),
    case("ops.histc(x, 3), x.histc(4, -1.0, 1.0), x.int().histc(2)", x=floats(9), host=True, grad=False),
    case("ops.bucketize(x, [0.0, 1.0]), ops.bucketize(x, [0.0, 1.0], right=True)", x=given([-1, 0, 0.5, 1, 2])),
    case("ops.block_diag(x, y[0]), ops.cartesian_prod(x[0], y[:, 0])", **PAIR),
    case("ops.tril_indices(3, 2), ops.triu_indices(2, 3, 1, dtype=ms.int32)"),
    case("ops.slice_scatter(x, y[:2], 0, 0, 3, 2), ops.select_scatter(x, y[:, 0], 1, 1)", **PAIR),
    case(
        f"ops.SpaceToBatchND([2, 3], {MARGINS})(x), ops.space_to_batch_nd(x, 2, {MARGINS})",
        x=floats(2, 2, 3, 4), grad=False,
    ),
    case(f"ops.batch_to_space_nd(x, [2, 3], {MARGINS})", x=floats(12, 1, 2, 2), grad=False),
    case(f"ops.SpaceToBatch(2, {MARGINS})(x)", x=floats(2, 1, 3, 2), numpy=to_batch),
    *(
        case(f"ops.{name}(2, {MARGINS})(x)", x=floats(8, 1, 2, 2), numpy=to_space)
        for name in ("BatchToSpace", "BatchToSpaceND")
    ),
    case("x.copysign(y), x.abs().float_power(2), x.fmax(y), x.xdivy(y)", **PAIR, grad=False),
    case("x.fmin(y)", **PAIR, numpy=lambda x, y: np.fmin(x, y)),
    case("x[0].ger(y[0]), x.inner(y), x.logcumsumexp(1)", **PAIR, grad=False),
    case("x.logdet(), x.slogdet(), x.matrix_power(2)", x=given([[2.0, 0.5], [0.3, 1.5]]), grad=False),
    case("x.bincount(), x.unique_consecutive()", x=ints(6), grad=False, host=True),
]  # fmt: skip
