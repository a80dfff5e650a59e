"""The rarer mathematical operators."""

import math

import numpy as np

from ..case import case, each, floats, given, ints


def exponential(x):
    return sum(np.linalg.matrix_power(x.astype("float64"), k) / math.factorial(k) for k in range(30)).astype(x.dtype)


def reflector(x):
    vector = np.float32([1, *x[1:, 0]])
    return np.eye(3, dtype="float32") - x[0, 0] * np.outer(vector, vector)


BESSEL = ("i0", "i0e", "i1", "i1e", "j0", "j1", "k0", "k0e", "k1", "k1e", "y0", "y1")
POSITIVE = {"x": floats(2, 2, low=0.3, high=6), "y": floats(2, low=0.3, high=3)}
PAIR = {"x": floats(2, 3), "y": floats(3)}
SQUARE = {"x": given([[2.0, 0.5, -1.0], [0.3, 1.5, 0.2], [0.4, -0.7, 3.0]]), "y": floats(3, 2)}
PIVOTS = "Tensor([2, 3, 3], ms.int32)"
BAND = "Tensor([-1, 2], ms.int32)"
ALIGNMENTS = ("LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT")
WITH_NAN = given([[1.0, np.nan, -2.0, 0.5], [3.0, 0.0, 2.0, -1.0]])
SEGMENTS = "Tensor([0, 0, 2, 2], ms.int32)"
CURVE = """
class Curve(nn.Cell):
    def construct(self, x):
        return ops.exp(ops.sin(x))

curve = Curve()
"""

CASES = [
    case(
        each(*(f"ops.bessel_{kind}(x), ops.Bessel{kind.capitalize()}()(x)" for kind in BESSEL)),
        x=floats(3, low=0.2, high=9),
    ),
    case("ops.i0(x), ops.bessel_j1(x), ops.Sinc()(x), ops.Logit()(x.abs() / 4), ops.Logit(0.3)(x)", x=floats(4)),
    case(
        each(
            "ops.igamma(x, y), ops.igammac(x, y), ops.Igamma()(y, x), ops.Igammac()(y, x), ops.Digamma()(x), "
            "ops.Lgamma()(x)",
            "ops.mvlgamma(x + 1, 2), ops.Mvlgamma(3)(x + 1), ops.polygamma(Tensor(1), x), "
            "ops.Polygamma()(Tensor(3), x + 1)",
            "ops.zeta(x + 1, y), ops.zeta(2.5, y), ops.Zeta()(x[0] + 1, y), ops.Betainc()(x, x.T * 9, x / 6)",
        ),
        **POSITIVE,
        host=True,
    ),
    case(
        each(
            "ops.logaddexp2(x, y), ops.ldexp(x, y), ops.Hypot()(x, y)",
            "ops.positive(x), ops.sgn(x), ops.Fmax()(x, y)",
            "ops.soft_shrink(x, 0.7), ops.tensor_expm1(x), ops.IdentityN()([x, y])",
            "ops.NanToNum(1.0, 2.0)(x.log())",
        ),
        **PAIR,
    ),
    case(
        "ops.Fmin()(x, y), ops.accumulate_n([x, x * x]), ops.AccumulateNV2()([y, y]), ops.LerpScalar()(x, y, 0.25), "
        "ops.fills(x, 2), ops.Fills()(y, Tensor(1.5)), y.fills(3.0), ops.EuclideanNorm(True)(x, (-1,))",
        **PAIR,
        numpy=lambda x, y: (
            np.fmin(x, y),
            x + x * x,
            y + y,
            x + (y - x) / 4,
            x * 0 + 2,
            y * 0 + 1.5,
            y * 0 + 3,
            np.linalg.norm(x, axis=-1, keepdims=True),
        ),
    ),
    case(
        "ops.matrix_exp(x), ops.MatrixExp()(x), ops.cholesky_inverse(x.tril()), x.tril().cholesky_inverse()",
        x=SQUARE["x"],
        numpy=lambda x: (exponential(x), exponential(x), *[np.linalg.inv(np.tril(x) @ np.tril(x).T)] * 2),
    ),
    case(
        each(
            "ops.eps(x) * 1e7",
            "ops.Eps()(x.double()) * 1e16, ops.heaviside(x.round(), y), ops.Heaviside()(x, y)",
            "ops.isreal(x), ops.is_nonzero(y[:1]), ops.CheckNumerics()(x), ops.sgn(ops.Polar()(x.abs(), x))",
        ),
        **PAIR,
        grad=False,
        host=True,
    ),
    case(
        "(ops.nextafter(x, y) - x) * 1e7, (ops.NextAfter()(x, y) - x) * 1e7, (x.nextafter(y) - x) * 1e7",
        **PAIR,
        grad=False,
        numpy=lambda x, y: [(np.nextafter(x, y) - x) * np.float32(1e7)] * 3,
    ),
    case("ops.linearize(curve, x)[1](y)", x=floats(2), y=floats(2), prelude=CURVE, grad=False),
    case("ops.CheckNumerics()(x)", x=given([1.0, np.nan]), raises=True),
    case(
        each(
            "ops.gcd(x, y), ops.lcm(x, y), ops.Gcd()(x, y), ops.Lcm()(x, y), ops.heaviside(x, y), ops.ldexp(x, y % 3)",
            "ops.LeftShift()(x, y % 3), ops.RightShift()(x, y % 3), ops.population_count(x.astype(ms.int16))",
            "ops.CompareAndBitpack()(x, y[0]), ops.MapUniform()(x.abs() % 8, 4, 2), ops.vander(y[:3]), "
            "ops.vander(y, 2)",
            "ops.addr(x, x[:, 0], y, beta=2, alpha=3), ops.vecdot(x, y)",
        ),
        x=ints(2, 8, low=-12, high=13),
        y=ints(8, low=-6, high=7),
    ),
    case(
        each(
            "ops.addr(x, y[:, 0], y[:, 1], alpha=0.5), ops.adjoint(y), ops.vecdot(y, y[0]), ops.vecdot(x, x, axis=0)",
            "ops.CholeskyInverse(True)(x.triu()), ops.cholesky_solve(y, x.tril())",
            "ops.CholeskySolve(True)(y, x.triu()), ops.Cross()(y, y * y), ops.Cross(-1)(x, x.T), "
            "ops.MatrixPower(-2)(x[None])",
            "ops.MatrixSolve(True)(x, y), ops.MatrixTriangularSolve()(x, y), "
            "ops.MatrixTriangularSolve(False, True)(x, y)",
            "ops.addbmm(y[0], x, y, alpha=2), ops.baddbmm(y, x, y, 3)",
            "ops.Trace()(x), ops.log_matrix_determinant(x), ops.LogMatrixDeterminant()(-x), ops.matrix_determinant(x)",
            "ops.MatrixSolveLs()(y, x, Tensor(0.3, ms.float64)), "
            "ops.MatrixSolveLs()(y.T, y[:2], Tensor(0.3, ms.float64))",
        ),
        **SQUARE,
    ),
    case(
        each(
            "ops.NuclearNorm()(y), ops.NuclearNorm((-1, 1), True)(y[None]), ops.qr(y), ops.Qr()(x)",
            "ops.TridiagonalMatMul()(x[:1], x[1:2], x[2:], y), ops.MatrixSolveLs(False)(y, x, Tensor(0.3, ms.float64))",
            "ops.FillDiagonal(3.0, True)(ops.cat([y, y])), ops.Cummax(1)(x), ops.Cummin(-2)(x)",
            "ops.cond(x), ops.cond(x, 1), ops.cond(ops.stack([x, x @ x]), 'fro'), ops.qr(y, 'complete'), "
            "ops.Qr(True)(y)",
            "ops.geqrf(y), ops.Geqrf()(x), ops.orgqr(y, y[0]), ops.Orgqr()(x, y[0]), ops.lstsq(y, x), "
            "ops.Lstsq()(y.T, y[:2])",
            f"ops.lu_solve(y, x, {PIVOTS}), ops.LuSolve()(y[None], x[None], {PIVOTS}[None]), "
            f"ops.lu_unpack(x, {PIVOTS})",
            f"ops.lu_unpack(x, {PIVOTS}, False), ops.LuUnpack(True, False)(x, {PIVOTS})",
            "ops.eigvals(x).real().sort()[0], ops.ComplexAbs()(ops.eig(x)[1]).sum(1), ops.Eig()(x)[0].real().sum()",
            "ops.ComplexAbs()(ops.Eig(True)(x)[1]).sum()",
            "ops.MatrixLogarithm()(ops.Complex()(x, x.T)), ops.adjoint(ops.Complex()(y, y * y))",
        ),
        **SQUARE,
        grad=False,
        host=True,
    ),
    case(
        "ops.ormqr(x, x[0, :1], y), ops.Ormqr(False)(x, x[0, :1], y.T), x.ormqr(x[0, :1], y)",
        **SQUARE,
        grad=False,
        numpy=lambda x, y: (reflector(x) @ y, y.T @ reflector(x), reflector(x) @ y),
    ),
    case(
        each(
            *(f"ops.matrix_diag_part(x, {BAND}, Tensor(9.0), '{align}')" for align in ALIGNMENTS),
            "ops.MatrixDiagPartV3()(x, Tensor(-1, ms.int32), Tensor(0.0)), "
            f"ops.matrix_set_diag(x, y, {BAND}, 'LEFT_RIGHT')",
            "ops.MatrixSetDiagV3()(x, y[:, 0], Tensor(1, ms.int32)), ops.matrix_diag(x[0]), "
            f"ops.matrix_diag(y, {BAND})",
            "ops.matrix_diag(y[0, 0], -1, 4, 5, 7.0), ops.matrix_diag(y[0, 0], 1, 3)",
            f"ops.MatrixDiagV3('LEFT_LEFT')(y, {BAND}, Tensor(-1, ms.int32), Tensor(4, ms.int32), Tensor(5.0))",
            "ops.matrix_band_part(x, 1, 0), ops.MatrixBandPart()(x, -1, Tensor(1))",
            "ops.diagonal_scatter(x, y[:, 0], 1, 1, 2)",
            "ops.TrilIndices(3, 4, -1)(), ops.TriuIndices(3, 2, dtype=ms.int64)()",
        ),
        x=floats(2, 3, 4),
        y=floats(2, 4, 3),
        host=True,
    ),
    case(
        each(
            "ops.msort(x), ops.trapz(x), ops.trapz(x, dx=0.5, dim=0), ops.trapz(x, x[0]), "
            "ops.Median(False, -1, True)(x)",
            "ops.Median(True)(x)[0], ops.NthElement()(x, 1), ops.NthElement(True)(x, Tensor(0, ms.int32))",
            "ops.CumulativeLogsumexp(False, True)(x, Tensor(-1))",
            "ops.CumulativeLogsumexp(True)(x, Tensor(0))[1:]",
            "ops.Cdist(1.0)(x, x[:2] * 2), ops.Pdist()(x), ops.Renorm(2, 0, 1.5)(x)",
            *(f"ops.Segment{how}()(x, {SEGMENTS})" for how in ("Max", "Mean", "Min", "Sum")),
        ),
        x=floats(4, 3),
        host=True,
    ),
    case("ops.nanmedian(x), ops.nanmedian(x, 0, True), ops.Median(axis=1, ignore_nan=True)(x)", x=WITH_NAN, grad=False),
    case(
        "ops.quantile(x[1], 0.3), ops.nanquantile(x, 0.6, -1, True), ops.Quantile(1, False, True)(x, 0.5), "
        "x[1].quantile(0.9), x.nanquantile(0.2)",
        x=WITH_NAN,
        grad=False,
        host=True,
        numpy=lambda x: tuple(
            np.float32(np.nanquantile(*args, keepdims=keep))
            for *args, keep in [
                (x[1], 0.3, False),
                (x, 0.6, -1, True),
                (x, 0.5, 1, False),
                (x[1], 0.9, False),
                (x, 0.2, False),
            ]
        ),
    ),
    case(
        each(
            "ops.SearchSorted(ms.int32, True)(x, y)",
            "ops.LowerBound()(x, y), ops.UpperBound(ms.int64)(x, y), ops.Bucketize([0.0, 1.0])(y)",
            "ops.Histogram(3)(y), ops.Histogram(2, 0.0, 2.0)(y.int())",
            "ops.Bincount()(y.abs().int(), Tensor(3, ms.int32), y)",
            f"ops.CumulativeLogsumexp(True)(x, Tensor(1)), ops.SegmentProd()(x.T + 2, {SEGMENTS})",
            f"ops.sparse_segment_mean(y.T, Tensor([3, 0, 1, 1], ms.int32), {SEGMENTS})",
        ),
        x=given([[0, 1, 1, 2.5]]),
        y=given([[1, -1, 0, 2.5, 4]]),
        grad=False,
        host=True,
    ),
    case(
        "ops.HistogramFixedWidth(3)(x, Tensor([0, 3], ms.int32)), ops.ConfusionMatrix(2)(x % 2, x // 4 % 2, x), "
        "ops.CountNonZero()(x), ops.SearchSorted()(-x, x[:2], Tensor([4, 3, 2, 1, 0]))",
        x=given([-1, 0, 1, 2, 7], "int32"),
        numpy=lambda x: (np.int32([2, 1, 2]), np.int32([[2, 0], [1, 6]]), np.int64(4), np.int64([2, 3])),
    ),
    case(
        each(
            "ops.stft(x, 4), ops.stft(x[0], 6, 2, 4, x[1, :4], False, normalized=True, onesided=False)",
            "ops.stft(x, 4, 3, pad_mode='CONSTANT', return_complex=True), "
            "ops.STFT(4, 2, 4, False, True, False)(x, x[0, :4])",
            "ops.fftfreq(5, 0.1), ops.rfftfreq(4), ops.rfftfreq(5, 2.0, ms.float64), "
            "ops.BartlettWindow(False)(Tensor(4))",
            "ops.BlackmanWindow(dtype=ms.float64)(Tensor(5)), ops.HammingWindow(alpha=0.6)(Tensor([4]))",
            "ops.LogSpace(3, 2)(x[0, 0], x[0, 1])",
        ),
        x=floats(2, 8),
        grad=False,
        host=True,
    ),
    case(
        "ops.jet(curve, x, y), ops.derivative(curve, x, 3)",
        x=floats(2),
        y=floats(3, 2),
        prelude=CURVE,
        grad=False,
        dialect="2.10 graph",
    ),
    case("ops.NthElement()(x, 0), ops.NthElement(True)(x, 2)", x=floats(2, 3)),
    case("ops.cond(x, 1), ops.cond(x, 'fro')", x=SQUARE["x"]),
    case(
        "ops.trapz(x), ops.cond(x), ops.diagonal_scatter(x.half(), x[0].float())",
        x=floats(2, 2, dtype="float64"),
        grad=False,
    ),
    case(f"ops.SegmentMean()(x, {SEGMENTS})", x=given([-1, -2, 1, 2], "int32"), host=True),
]
