"""The functions of `mindspore.mint`. Most have no CPU kernel, so a NumPy expression stands beside each call."""

import math

import numpy as np

from ..case import bools, case, floats, given, ints

MATRIX = floats(2, 3)
FLOATS = {"x": floats(2, 3), "y": floats(2, 3, low=0.5)}
BATCHES = {"x": floats(2, 2, 3), "y": floats(2, 3, 2)}
INDEXED = {"x": floats(2, 3), "i": given([[2, 0], [1, 2]], "int64")}


def with_positions(x, order, axis):
    return np.take_along_axis(x, order, axis), order


def scattered(base, index, source):
    result = base.copy()
    np.put_along_axis(result, index, source, 1)
    return result


HELPERS = {
    "np": np,
    "erf": lambda x: np.vectorize(math.erf)(x).astype(x.dtype),
    "f32": lambda values: np.array(values, "float32"),
    "scattered": scattered,
    "with_positions": with_positions,
}


def formulas(pairs, **options):
    """`pairs` maps a call, without `mint.`, to its NumPy expression."""
    expression = "".join(f"{formula}, " for formula in pairs.values())
    code = "".join(f"mint.{call}, " for call in pairs).rstrip()
    return case(code, numpy=lambda **inputs: eval(expression, HELPERS | inputs), **options)


def as_numpy(names, arguments):
    """A name is mint's and NumPy's, or `mint:numpy` where they differ."""
    spellings = [(name.split(":")[0], name.split(":")[-1]) for name in names.split()]
    return {f"{ours}({arguments})": f"np.{theirs}({arguments})" for ours, theirs in spellings}


ELEMENTWISE = [
    formulas(
        as_numpy(
            """abs acos:arccos arccos asin:arcsin arcsin asinh:arcsinh arcsinh atan:arctan arctan atanh:arctanh arctanh
            cos cosh exp exp2 expm1 log1p neg:negative negative sign sin sinc sinh square tan tanh""",
            "x",
        ),
        x=floats(3, low=-0.9, high=0.9),
    ),
    formulas(as_numpy("acosh:arccosh arccosh log log2 log10 reciprocal sqrt", "x"), x=floats(3, low=1.2, high=3)),
    formulas(as_numpy("ceil fix:trunc floor round trunc", "x"), x=floats(5)),
    formulas(as_numpy("isfinite isinf isnan isneginf nan_to_num", "x"), x=given([1.0, np.nan, -np.inf]), grad=False),
    formulas(
        {
            "erf(x)": "erf(x)", "erfc(x)": "1 - erf(x)", "erfinv(mint.erf(x))": "x", "frac(x)": "x - np.trunc(x)",
            "rsqrt(x * x)": "1 / abs(x)", "sigmoid(x)": "1 / (1 + np.exp(-x))", "clone(x)": "x",
            "clamp(x, -0.5, 0.5)": "x.clip(-0.5, 0.5)", "clip(x, max=0.5)": "x.clip(None, 0.5)",
            "softmax(x, 1)": "np.exp(x) / np.exp(x).sum(1, keepdims=True)",
        },
        x=floats(2, 3, low=-1.5, high=1.5),
    ),
    case("mint.add(x, y), mint.add(x, y, alpha=2), mint.sub(x, y), mint.sub(x, 1, alpha=2), mint.mul(x, y)", **FLOATS),
    case("mint.div(x, y), mint.divide(x, 2), mint.div(x, y, rounding_mode='floor'), mint.remainder(x, y)", **FLOATS),
    case("mint.maximum(x, y), mint.minimum(x, y), mint.minimum(x, 0.5), mint.where(x > 0, x, 0)", **FLOATS),
    formulas(as_numpy("atan2:arctan2 arctan2 floor_divide fmod logaddexp max:maximum min:minimum", "x, y"), **FLOATS),
    formulas(
        {
            "pow(y, x)": "y ** x", "pow(x, 2)": "x * x", "float_power(y, 2)": "np.float_power(y, 2)",
            "xlogy(x, y)": "x * np.log(y)", "lerp(x, y, 0.25)": "x + (y - x) / 4",
            "addcmul(x, x, y, value=2)": "x + 2 * x * y", "addcdiv(x, x, y, value=2)": "x + 2 * x / y",
        },
        **FLOATS,
    ),
    formulas({"polar(y, x)": "(y * np.exp(1j * x)).astype('complex64')"}, **FLOATS, grad=False),
    formulas(
        as_numpy(
            """eq:equal ne:not_equal not_equal gt:greater greater ge:greater_equal greater_equal lt:less less
            le:less_equal less_equal isclose bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor""",
            "x, y",
        )
        | as_numpy("bitwise_not logical_not", "x"),
        x=ints(6),
        y=ints(6),
    ),
    formulas({"equal(x, x)": "True", "equal(x, y)": "False", "allclose(x, y, atol=9.0)": "True"}, **FLOATS, host=True),
]  # fmt: skip

REDUCTIONS = [
    case("mint.sum(x), mint.sum(x, 1, True), mint.mean(x), mint.mean(x, dim=(0, 1), keepdim=True)", x=MATRIX),
    case("mint.sum(x, 1), mint.all(x), mint.all(x, 1, True)", x=ints(2, 3)),
    formulas(as_numpy("any", "x") | as_numpy("any count_nonzero", "x, 1"), x=bools(2, 3)),
    formulas(as_numpy("max min amax amin prod nansum argmax argmin trace", "x"), x=MATRIX),
    formulas(as_numpy("amax amin prod argmax argmin cumsum cumprod", "x, 1") | as_numpy("diff argsort", "x"), x=MATRIX),
    formulas({"cumsum(x, dim=0)": "x.cumsum(0, 'int64')", "cumprod(x, 0)": "x.cumprod(0, 'int64')"}, x=ints(2, 3)),
    formulas({"cumsum(x, 1, ms.int32)": "x.cumsum(1, 'int32')"}, x=ints(2, 3)),
    formulas(
        {
            "max(x, 1)": "(x.max(1), x.argmax(1))", "min(x, dim=0)": "(x.min(0), x.argmin(0))",
            "std(x)": "x.std(ddof=1)", "var(x, 1, correction=0, keepdim=True)": "x.var(1, keepdims=True)",
            "std_mean(x, 1)": "(x.std(1, ddof=1), x.mean(1))", "var_mean(x)": "(x.var(ddof=1), x.mean())",
            "logsumexp(x, 1)": "np.log(np.exp(x).sum(1))", "norm(x)": "np.linalg.norm(x)",
            "norm(x, 1)": "abs(x).sum()", "median(x)": "np.sort(x, None)[2]",
        },
        x=MATRIX,
    ),
    formulas(
        {
            "sort(x)": "with_positions(x, x.argsort(1), 1)",
            "sort(x, dim=0, descending=True)": "with_positions(x, (-x).argsort(0), 0)",
            "topk(x, 2)": "with_positions(x, (-x).argsort(1)[:, :2], 1)",
            "topk(x, 1, dim=0, largest=False)": "with_positions(x, x.argsort(0)[:1], 0)",
            "kthvalue(x, 1)": "(x.min(1), x.argmin(1))",
            "median(x, 1, True)": "with_positions(x, x.argsort(1)[:, 1:2], 1)",
        },
        x=MATRIX,
    ),
    formulas(
        {"cummax(x, 0)": "(x[[0, 1, 1]], np.array([0, 1, 1]))", "cummin(x, 0)": "(x[[0, 0, 2]], np.array([0, 0, 2]))"},
        x=given([1.0, 3.0, 0.0]),
    ),
    formulas(
        as_numpy("unique bincount nonzero:argwhere", "x")
        | {"unique_consecutive(x)": "x[[0, 2, 3]]", "masked_select(x, x > 0)": "x[x > 0]"},
        x=given([2, 2, 0, 2], "int64"),
        host=True,
    ),
    formulas(as_numpy("searchsorted", "x, y"), x=given([0.0, 1.0, 2.0]), y=given([1.0, 1.5])),
]  # fmt: skip

PRODUCTS = [
    formulas(
        {
            "matmul(x, y)": "x @ y", "bmm(x, y)": "x @ y", "mm(x[0], y[0])": "x[0] @ y[0]",
            "mv(x[0], x[1, 0])": "x[0] @ x[1, 0]", "dot(x[0, 0], x[1, 0])": "x[0, 0] @ x[1, 0]",
            "outer(x[0, 0], y[0, 0])": "np.outer(x[0, 0], y[0, 0])", "cross(x[0], x[1])": "np.cross(x[0], x[1])",
            "einsum('bij,bjk->ik', x, y)": "(x @ y).sum(0)",
            "cdist(x[0], x[1])": "np.linalg.norm(x[0][:, None] - x[1], axis=-1)",
        },
        **BATCHES,
    ),
    formulas(
        {
            "addmm(b, x[0], y[0], alpha=2)": "b + 2 * x[0] @ y[0]", "addbmm(b, x, y)": "b + (x @ y).sum(0)",
            "baddbmm(b, x, y, beta=2)": "2 * b + x @ y", "addmv(b[0], x[0], x[1, 0])": "b[0] + x[0] @ x[1, 0]",
            "inverse(b)": "np.linalg.inv(b)",
        },
        b=given([[2.0, 0.5], [-1.0, 1.5]]),
        **BATCHES,
    ),
]  # fmt: skip

ARRAYS = [
    case("mint.split(x, 2, 1), mint.split(x, [1, 2], dim=1), mint.chunk(x, 2)", x=MATRIX),
    case(
        "SplitWithSize()(x, [1, 2], 1), SplitWithSize()(x, (1, 1)), StackExt()((x, x)), StackExt(dim=-1)([x, x])",
        prelude="from mindspore.ops.auto_generate import SplitWithSize, StackExt",
        x=MATRIX,
        numpy=lambda x: (np.split(x, [1], 1), np.split(x, 2), np.stack([x, x]), np.stack([x, x], -1)),
    ),
    formulas({"unbind(x, 1)": "tuple(x.T)"}, x=MATRIX),
    formulas(
        as_numpy("cat:concatenate concat:concatenate stack", "(x, y), 1") | as_numpy("hstack dstack", "[x, y]"),
        **FLOATS,
    ),
    formulas(
        as_numpy("t:transpose ravel flatten:ravel tril triu diag zeros_like ones_like", "x")
        | as_numpy("tril triu roll unsqueeze:expand_dims", "x, 1")
        | as_numpy("transpose:swapaxes swapaxes", "x, 0, 1")
        | as_numpy("reshape tile", "x, (3, 2)")
        | as_numpy("permute:transpose flip", "x, (1, 0)")
        | as_numpy("broadcast_to", "x, (2, 2, 3)")
        | as_numpy("squeeze", "x[None], 0")
        | as_numpy("meshgrid", "x[0], x[:, 0], indexing='xy'"),
        x=MATRIX,
    ),
    formulas(
        {
            "narrow(x, 1, 1, 2)": "x[:, 1:]", "select(x, 1, 2)": "x[:, 2]", "roll(x, 1, 1)": "np.roll(x, 1, 1)",
            "index_select(x, 1, i[0])": "x[:, i[0]]", "take(x, i)": "x.take(i)",
            "gather(x, 1, i)": "np.take_along_axis(x, i, 1)",
            "gather(x, 1, i.int())": "np.take_along_axis(x, i, 1)",
            "scatter(x, 1, i, x[:, :2])": "scattered(x, i, x[:, :2])", "scatter(x, 1, i, 2.0)": "scattered(x, i, 2)",
            "scatter_add(x, 1, i, x[:, :2])": "x + scattered(0 * x, i, x[:, :2])",
            "index_add(x, 1, i[0], x[:, :2])": "x + scattered(0 * x, i[[0, 0]], x[:, :2])",
            "repeat_interleave(x, 2)": "x.repeat(2)", "repeat_interleave(x, repeats=2, dim=1)": "x.repeat(2, 1)",
            "repeat_interleave(x, [1, 2], 0, output_size=3)": "x.repeat([1, 2], 0)",
            "repeat_interleave(x, 2, axis=0)": "x.repeat(2, 0)", "meshgrid(x[0], x[1])[0]": "x[0][:, None] + 0 * x[1]",
        },
        **INDEXED,
    ),
]  # fmt: skip

CREATION = [
    case("mint.zeros((1, 2)), mint.zeros(2, dtype=ms.int32), mint.ones([2]), mint.ones((2, 1), dtype=ms.bool_)"),
    formulas(
        {
            "arange(3)": "np.arange(3)", "arange(1, 2, 0.5)": "f32([1, 1.5])",
            "arange(2, dtype=ms.int32)": "np.arange(2, dtype='int32')", "linspace(0, 1, 3)": "f32([0, 0.5, 1])",
            "eye(2)": "f32(np.eye(2))", "eye(1, 2, ms.int64)": "np.array([[1, 0]])", "full((2,), 3)": "np.full(2, 3)",
            "full((2,), x[0, 0])": "np.full(2, x[0, 0])", "full_like(x, 2)": "np.full_like(x, 2)",
            "empty(2, 1, dtype=ms.int32).shape": "(2, 1)", "empty_like(x).shape": "(2, 3)",
        },
        x=MATRIX,
    ),
    formulas(
        {
            "round(mint.rand(100, 100).mean() * 10)": "f32(5)", "round(mint.rand_like(x).mean() * 10)": "f32(5)",
            "round(mint.randn(10000).std() * 10)": "f32(10)", "round(mint.randn_like(x).std() * 10)": "f32(10)",
            "round(mint.normal(3.0, 2.0, (10000,)).std())": "f32(2)", "round(mint.normal(x + 3).mean())": "f32(3)",
            "round(mint.bernoulli(x * 0 + 0.3).mean() * 10)": "f32(3)", "randint(2, 5, (1000,)).max()": "np.int64(4)",
            "randint_like(x, 2, 5).min()": "f32(2)", "sort(mint.randperm(4))[0]": "np.arange(4)",
            "multinomial(Tensor([0.0, 1.0]), 2, True)": "np.array([1, 1])",
        },
        x=floats(10000),
        grad=False,
    ),
]  # fmt: skip

CASES = [*ELEMENTWISE, *REDUCTIONS, *PRODUCTS, *ARRAYS, *CREATION]

GENERATED = {"prelude": "from mindspore.ops import auto_generate as gen"}
CASES += [
    case("gen.add_ext(x, y, 2), gen.sub_ext(x, y, 3)", x=MATRIX, y=floats(3), **GENERATED),
    case(
        "gen.AddcmulExt()(x, y, y, 2), gen.addcmul_ext_op(x, x, y)",
        x=MATRIX,
        y=floats(3),
        numpy=lambda x, y: (x + 2 * y * y, x + x * y),
        **GENERATED,
    ),
    case("gen.Embedding()(i, w)", i=given([[0, 2]], "int32"), w=floats(3, 2), numpy=lambda i, w: w[i], **GENERATED),
    case("ops.PopulationCount()(x)", x=given([-1, 3, 0, 1024], "int16"), grad=False),
    case("gen.SliceExt()(x, -1, 1, 5, 2)", x=floats(2, 5), numpy=lambda x: x[:, 1:5:2], **GENERATED),
    case("gen.SplitTensor()(x, 2, 1)", x=floats(2, 5), **GENERATED),
    *(
        case(f"gen.LstsqV2()(a, b, {driver})", a=floats(2, 4, 2), b=floats(2, 4), grad=False, host=True, **GENERATED)
        for driver in ("None", "'gelsd'")
    ),
    case("ops.SquareSumAll()(x, y)", **FLOATS),
    case("gen.TraceV2()(x, 1, -2, -1), gen.TraceV2()(x[0], 1)", x=floats(2, 3, 4), **GENERATED),
    *(
        case(f"gen.SolveTriangular()(a + 4 * ops.eye(3), b, {settings})", a=floats(2, 3, 3), b=b, **GENERATED)
        for settings, b in [("0, True, False", floats(2, 3)), ("1, False, True", floats(2, 3, 2))]
    ),
    case(
        "h, one = x.astype(ms.float16), Tensor(1.0)\n"
        "mint.where(x > 0, h, one), mint.maximum(h, one), mint.minimum(one, h), mint.pow(h, one)",
        x=given([-1.5, 0.5]),
        grad=False,
    ),
]
