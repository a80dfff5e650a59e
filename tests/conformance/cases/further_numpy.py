"""The rarer functions of `mindspore.numpy`."""

import numpy as np

from ..case import case, each, floats, given, ints

PAIR = {"x": floats(2, 3), "y": floats(3)}
WHOLE = {"x": ints(2, 3, low=-9, high=10), "y": ints(3, low=1, high=7)}
BINARY = ("copysign", "heaviside", "hypot", "kron", "cross", "divmod")
UNARY = ("fabs", "fix", "positive", "radians", "signbit", "diagflat", "ediff1d", "diff", "gradient", "trapz")
OF_VECTORS = ("correlate", "polyadd", "polysub", "polyval")
WITH_NAN = given([[1.0, np.nan, -2.0], [3.0, 0.5, 2.0]])
SKIPPING = ("nanmax", "nanmin", "nansum", "nanmean", "nanvar", "nanstd")
SHARED = each(
    *(f"mnp.{name}(x, y)" for name in BINARY),
    *(f"mnp.{name}(x)" for name in UNARY),
    *(f"mnp.{name}(x.ravel(), y)" for name in OF_VECTORS),
    "mnp.float_power(y * y, x), mnp.ptp(x, -1), mnp.average(x, -1, y * y, True), mnp.vander(y), mnp.polyder(y), "
    "mnp.polyint(y)",
)

CASES = [
    case(SHARED, **PAIR),
    case(SHARED, **WHOLE, grad=False),
    case(
        each(
            "mnp.gcd(x, y), mnp.lcm(x, y), mnp.invert(x), mnp.invert(y.astype(ms.uint16)), "
            "mnp.bitwise_not(y, ms.int64), mnp.sometrue(x % 2, -1, True)",
            "mnp.array_equal(x, y), mnp.array_equal(y, y * 1.0), mnp.array_equiv(mnp.tile(y, (2, 1)), y), "
            "mnp.array_equiv(x.T, y)",
            "mnp.isscalar(1.0), mnp.isscalar(y[0]), mnp.isscalar('a'), mnp.isscalar([1]), mnp.asfarray(y), "
            "mnp.asfarray([1], ms.int8)",
            "mnp.promote_types('int8', ms.uint8), mnp.result_type(x, 1.0), mnp.result_type('int16', True), "
            "mnp.array_str(x)",
            "mnp.bincount(x.ravel()), mnp.bincount(y, y * 0.5, 9), mnp.bincount(y, length=3), "
            "mnp.matrix_power(x[:, :2], 3)",
            "mnp.unravel_index(x, (2, 3)), mnp.unravel_index(y, (2, 2, 3), 'F'), mnp.unravel_index(3, 5), "
            "mnp.argwhere(x % 2)",
            "mnp.ravel_multi_index(x, (3, 4)), mnp.ravel_multi_index(x, (3, 4), 'wrap', 'F')",
            "mnp.choose(y - 3, x), mnp.choose(x, [y, -y, 7], 'wrap'), mnp.setdiff1d(x.ravel() % 7, y), "
            "mnp.setdiff1d(x, y, True)",
            "mnp.intersect1d(x.ravel() % 7, y), mnp.intersect1d(x % 7, y, return_indices=True), mnp.ix_(y, x[:, 0])",
        ),
        **WHOLE,
        grad=False,
        host=True,
    ),
    case(
        each(
            *(f"mnp.{name}(x), mnp.{name}(x, -1, keepdims=True)" for name in SKIPPING),
            "mnp.nanvar(x, 1, ddof=1), mnp.nancumsum(x, 1), mnp.nancumsum(x), mnp.array_equal(x, x, True)",
            "mnp.isposinf(1 / (x - 1)), mnp.isneginf(-1 / (x - 1)), mnp.nanmax(x, 0)",
        ),
        x=WITH_NAN,
        grad=False,
    ),
    case(
        each(
            "mnp.average(x), mnp.average(x, 0, returned=True), mnp.average(x, (0, 1), x * x), mnp.cov(x), "
            "mnp.cov(x, y, bias=True)",
            "mnp.cov(x, rowvar=False, fweights=[1, 2], aweights=[3, 2]), mnp.corrcoef(x, y), mnp.cov(y, ddof=0)",
            "mnp.diff(x, 2, -1, 1, x), mnp.diff(x, axis=0), mnp.ediff1d(y, [1, 2], 0), "
            "mnp.gradient(x, 0.5, axis=-1), mnp.gradient(x, 2, 3)",
            "mnp.trapz(x, y), mnp.trapz(x, dx=0.3, axis=0), mnp.trapz(x, x * x), mnp.unwrap(x * 4), "
            "mnp.unwrap(x * 4, 5.0, 0)",
            "mnp.logaddexp(x, y), mnp.logaddexp2(x, y), mnp.cbrt(x)",
            "mnp.correlate(y[:2], x.ravel(), 'same'), mnp.correlate(x.ravel(), y[:2], 'same')",
            "mnp.correlate(y, x.ravel(), 'full'), mnp.polyder(y, 2), mnp.polyint(y, 2, [3, 4]), mnp.vander(y, 2, True)",
            "mnp.cross(x[:, :2], y[:2]), mnp.cross(x.T, y[:2], 0, 0, 0), mnp.multi_dot([y, x.T, x]), "
            "mnp.multi_dot([x, x.T])",
            "mnp.piecewise(y, [y < 0], [lambda v: -v, lambda v: v * v])",
            "mnp.apply_along_axis(mnp.diag, 0, x), mnp.apply_along_axis(mnp.sum, -1, x), "
            "mnp.apply_over_axes(mnp.sum, x, (0, -1))",
            "mnp.broadcast_arrays(x, y), mnp.diagflat(y, -1), mnp.rollaxis(x[None], 2), mnp.rollaxis(x[None], 0, -1)",
            "mnp.rollaxis(x[None], 0, 3), mnp.vsplit(x, 2), mnp.hsplit(x, [1]), mnp.dsplit(x[None], 3)",
        ),
        **PAIR,
        host=True,
    ),
    case(
        each(
            "mnp.interp(x, [-1, 0, 1.5], y), mnp.interp(x, [-1, 0, 1], y, 7, 8), "
            "mnp.convolve(y[:2], x.ravel(), 'same')",
            "mnp.convolve(x.ravel(), y, 'valid'), mnp.convolve([1, 2], [3, 4, 5]), mnp.polymul(y, x[0])",
            "mnp.select([x > 1, x > 0], [x, x * x], 5)",
            "mnp.searchsorted([-1, 0, 1], x), mnp.searchsorted(y, y, 'right', y.argsort()), "
            "mnp.digitize(x, [-1, 0, 1])",
            "mnp.digitize(x.round(), [1, 0, -1], True), mnp.histogram(x, 3), "
            "mnp.histogram(x, [-1, 0, 2], None, x * x, True)",
            "mnp.histogram_bin_edges(y, 2, (0, 1)), mnp.histogram_bin_edges(y[:1], 2), "
            "mnp.histogram2d(x[0], y, (2, 3))",
            "mnp.histogramdd(x.T, 2, ((-2, 2), (-2, 1)), density=True), mnp.piecewise(y, [y < 0, y >= 0], [-1, 1])",
            "mnp.geomspace(1, 256, 5), mnp.geomspace(y * y, 9.0, 3, False, axis=-1), mnp.tril_indices_from(x), "
            "mnp.triu_indices_from(x, 1)",
            "mnp.bartlett(4), mnp.blackman(5), mnp.hamming(1), mnp.hamming(4), mnp.hanning(5), "
            "mnp.mgrid[0:2, 1:4:2], mnp.mgrid[0:1:3j]",
            "mnp.ogrid[0:2, 0:3], mnp.indices((2, 3)), mnp.indices((2, 1), sparse=True), mnp.diag_indices(2, 3)",
            "mnp.tril_indices(3, -1), mnp.triu_indices(2, 0, 3)",
        ),
        **PAIR,
        grad=False,
        host=True,
    ),
    case(
        each(
            "mnp.pad(x, ((1, 0), (2, 3)), 'linear_ramp', end_values=(5, -4)), mnp.pad(x, 1, 'maximum')",
            "mnp.pad(x, (1, 2), 'mean', 2), mnp.pad(x, 1, 'minimum', ((1, 2), (2, 1))), "
            "mnp.pad(x, 1, 'empty')[1:-1, 1:-1]",
            "mnp.pad(x, ((1, 0), (2, 1)), 'reflect', reflect_type='odd'), "
            "mnp.pad(x, 2, 'symmetric', reflect_type='odd')",
            "mnp.pad(x, 1, lambda row, widths, axis, options: row + widths[0] + axis)",
        ),
        x=floats(2, 3),
        grad=False,
    ),
    case(
        "mnp.convolve(x[0], y), mnp.interp(x, [-1, 0, 1], y), mnp.select([x > 1, x > 0], [x, x * x], 5)",
        **PAIR,
        numpy=lambda x, y: (
            np.convolve(x[0], y),
            np.interp(x, [-1, 0, 1], y).astype(x.dtype),
            np.select([x > 1, x > 0], [x, x * x], 5),
        ),
    ),
    case("mnp.cbrt(x)", x=given([0, -8]), grad=False, numpy=lambda x: np.cbrt(x)),
    case("mnp.nanmean(x), mnp.fix(x), mnp.trapz(x)", x=floats(2, 3, dtype="float64"), grad=False),
    case("mnp.gradient(x), mnp.unwrap(x)", x=given([0.5, 1, 3], "float16"), grad=False),
    case("mnp.unravel_index(x, (2, 3))", x=given([0, 1, 5], "uint8")),
    case("mnp.hanning(3), ops.fftfreq(4)"),
]
