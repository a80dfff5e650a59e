"""Reductions, scans, norms and sorting."""

import numpy as np

from ..case import bools, case, floats, given, ints, layer

CUBE, MATRIX, VECTOR = floats(2, 3, 2), floats(2, 3), floats(4)
COUNTS = ints(2, 3, low=-4, high=6)
TIES = given([[0.0, 1.0, 1.0], [-1.0, -1.0, 6.0]])
GAPS = given([[1.0, np.nan], [2.0, 4.0]])
DIALECTS = ("2.10", "2.0")
GENERATED = "from mindspore.ops.auto_generate import MeanExt, SumExt, TopkExt"


def each(template, names):
    return ", ".join(template.format(name) for name in names.split())


def over_axes(callee):
    return ", ".join(f"{callee}(x{axis})" for axis in ("", ", ()", ", 1", ", -1", ", (0, 2)", ", [1]"))


def largest(x, k):
    order = np.argsort(-x, -1)[..., :k]
    return np.take_along_axis(x, order, -1), order


SUMS = [
    *(
        case(over_axes(f"ops.Reduce{name}({keep})"), x=CUBE)
        for name in ("Sum", "Mean", "Max", "Min")
        for keep in ("", "keep_dims=True")
    ),
    *(case(over_axes(f"ops.reduce_{name}"), x=CUBE) for name in ("sum", "mean", "max", "min")),
    *(case(over_axes(f"ops.Reduce{name}"), x=bools(2, 3, 2)) for name in ("Any()", "Any(True)", "All()", "All(True)")),
    case("ops.ReduceProd()(x, -1), ops.ReduceProd(True)(x, (0, 2)), ops.ReduceProd()(x, [1])", x=CUBE),
    case("ops.ReduceProd()(x), ops.ReduceProd(True)(x, ())", x=CUBE, grad=False),
    layer("ops.ReduceProd()", MATRIX, numpy=lambda x: x.prod()),
    *(case("self.op(x, self.axis)", op="ops.ReduceSum(True)", axis=axis, x=CUBE) for axis in ("()", "(1, 2)")),
    case("self.op(x, self.axis)", op="ops.ReduceMax()", axis="()", x=CUBE),
    case("ops.ReduceSum()(x, Tensor([1]))", x=MATRIX, host=True),
    case("ops.ReduceSum(skip_mode=True)(x, ()), ops.ReduceSum(skip_mode=True)(x, 1)", x=MATRIX, dialect="2.0"),
    case(each("ops.Reduce{}()(x, 1)", "Sum Max Min Prod") + ", ops.reduce_sum(x)", x=COUNTS),
    case(each("ops.Reduce{}()(x)", "Sum Mean Max Prod"), x=floats()),
    case(each("ops.Reduce{}()(x, 1)", "Sum Mean"), x=floats(2, 3, dtype="float16")),
    case(each("ops.Reduce{}()(x, 1)", "Max Min"), x=TIES),
    case("[op(x, 1) for op in (ops.ReduceMean(), ops.mean)]", x=COUNTS),
    case(over_axes("ops.mean") + ", ops.mean(x, axis=1, keep_dims=True), ops.mean(x, keep_dims=True)", x=CUBE),
    case(over_axes("ops.sum") + ", ops.sum(x, dim=1, keepdim=True), ops.sum(x, dtype=ms.float64)", x=CUBE),
    case("ops.prod(x), ops.prod(x, 1, True), ops.prod(x, (0, 1)), x.prod(), x.prod(1), x.prod(0, True)", x=CUBE),
    *(
        case(code, x=COUNTS, dialect=dialect)
        for dialect in DIALECTS
        for code in [
            "ops.sum(x), ops.sum(x, 1, True), x.sum(), x.sum(1), x.sum(axis=0, keepdims=True), (x > 0).sum()",
            "ops.prod(x), ops.prod(x, 1), ops.prod(x, (1,)), x.prod()",
            "(x * 0.5).sum(dtype=ms.int32), ops.sum(x * 0.5, 1, dtype=ms.int32)",
        ]
    ),
    case("x.sum(), x.sum(()), x.sum(-1), x.sum((0, 1)), x.sum(1, True), x.sum(dim=1, keepdim=True)", x=CUBE),
    case("x.sum(axis=1), x.sum(1, keepdims=True), x.sum(keepdims=True), x.sum(1, None, True, 2.0)", x=CUBE),
    case("x.sum(1, ms.float32), x.sum(axis=1, dtype=ms.int32), x.sum(dtype=ms.float32)", x=COUNTS, grad=False),
    case("x.mean(), x.mean(()), x.mean(1), x.mean([-2, -1]), x.mean(1, True), x.mean(dim=0, keepdim=True)", x=CUBE),
    case("x.mean(axis=1), x.mean(1, keep_dims=True), x.mean(keep_dims=True), x.mean(axis=(1, 2))", x=CUBE),
    case("i = x.astype(ms.int32)\ni.mean(), i.mean(1), i.mean(axis=0), ops.mean(i), ops.ReduceMean()(i, 1)", x=COUNTS),
    case("x.mean(1, dtype=ms.float32)", x=COUNTS, grad=False),
    case("SumExt()(x, 1, True), SumExt()(x), MeanExt()(x, (0, 1))", prelude=GENERATED, x=CUBE),
    *(
        case(
            each(f"x.{name}({{}})", "1 0,True axis=(0,1) dim=1,keepdim=True axis=0,keep_dims=True")
            + f", x.{name}(), ops.{name}(x), ops.{name}(x, 1, True)",
            x=bools(3, 2),
        )
        for name in ("any", "all")
    ),
    case("ops.any(x), x.any(1)", x=TIES, numpy=lambda x: (x.any(), x.any(1))),
    case("ops.logsumexp(x, 1), ops.logsumexp(x, (0, 1), True), x.logsumexp(-1), x.logsumexp(0, True)", x=CUBE),
    case("ops.nansum(x), ops.nansum(x, 1, True), x.nansum(axis=0), ops.nanmean(x), x.nanmean(1)", x=GAPS, grad=False),
    case("ops.count_nonzero(x), ops.count_nonzero(x, 1, True, ms.int64), x.count_nonzero(0)", x=TIES),
    *(
        case(each(f"{callee}{{}})", "axis=None 1 (0,2) 1,1 axis=0,ddof=2,keepdims=True"), x=floats(3, 2, 2))
        for callee in ("ops.std(x, ", "ops.var(x, ", "x.std(", "x.var(")
    ),
    case("x.std(), x.var(), ops.std(x, 1, True), x.var((0, 1), keepdims=True)", x=MATRIX),
    case(
        "x.std(dim=1), x.var(1, keepdim=True), x.var(correction=0)",
        x=MATRIX,
        numpy=lambda x: (x.std(1, ddof=1), x.var(1, ddof=1, keepdims=True), x.var()),
    ),
    case("ops.std_mean(x, 1), ops.var_mean(x, 0, 1, True), ops.ReduceStd()(x), ops.ReduceStd(1, False)(x)", x=MATRIX),
]  # fmt: skip

EXTREMA = [
    *(
        case(code.replace("max", name).replace("Max", name.title()), x=TIES)
        for name in ("max", "min")
        for code in [
            "x.max(), x.max(1), x.max(0, True), x.max(dim=1), x.max(1, keepdim=True)",
            "x.max(axis=1), x.max(1, keepdims=True), x.max(None), x.max(keepdims=True), x.max(axis=1)[0]",
            "x.max((1,)), x.max(axis=(0, 1), keepdims=True), x.max(axis=1, return_indices=True)",
            "x.max(1, initial=0.5), x.max(axis=1, initial=0.5, where=x < 1)",
            "ops.max(x), ops.max(x, 1), ops.max(x, axis=0, keepdims=True), ops.max(x, 1, initial=0.5)",
            "ops.amax(x), ops.amax(x, 1), ops.amax(x, (0, 1), True), x.amax(), x.amax(axis=1, keepdims=True)",
            "ops.argmax(x), ops.argmax(x, 1), ops.argmax(x, 0, True), ops.argmax(x, None, True)",
            "x.argmax(), x.argmax(1), x.argmax(axis=0), x.argmax(1, keepdims=True), x.argmax(dim=1, keepdim=True)",
            "ops.Argmax()(x), ops.Argmax(axis=0, output_type=ms.int64)(x)",
            "ops.ArgMaxWithValue()(x), ops.ArgMaxWithValue(1, True)(x), x.argmax_with_value(1)",
        ]
    ),
    *(
        case(each("x.{0}(1), x.{0}(0, True), x.{0}(axis=1), x.{0}()", "max min"), x=TIES, dialect=dialect)
        for dialect in ("2.0", "2.10 graph")
    ),
    case("x.max(dim=1)", x=TIES, dialect="2.10 graph"),
    case("ops.max(x, 1), ops.min(x), ops.ArgMaxWithValue(1)(x), ops.ArgMinWithValue()(x)", x=TIES, dialect="2.0"),
    case("x.max(self.axis), x.min(axis=self.axis)", axis="1", x=MATRIX),
    case("(x > 0).argmax(1), ops.argmax(x > 0)", x=TIES),
    case("ops.amax(x, where=x > 0)", x=TIES, raises=True),
    case("ops.aminmax(x), ops.aminmax(x, axis=None, keepdims=True), x.aminmax(axis=1), x.ptp(), x.ptp(1)", x=MATRIX),
    case("ops.median(x), ops.median(x, 0, True), x.median(), x.median(dim=0)", x=floats(3, 4)),
]

SCANS = [
    *(
        case(each(f"ops.{name}({{}})(x, 1)", "False True False,True exclusive=True,reverse=True"), x=x)
        for name in ("CumSum", "CumProd")
        for x in (MATRIX, COUNTS)
    ),
    case("ops.CumSum()(x, 0), ops.cumsum(x, -1), x.cumsum(), x.cumsum(1), x.cumsum(axis=0), x.cumsum(dim=0)", x=MATRIX),
    case("ops.CumSum()(x, 0), ops.cumsum(x, 1), x.cumsum(1), (x > 0).cumsum(1), ops.cumprod(x, 1)", x=COUNTS),
    case("x.cumsum(1, dtype=ms.float32), x.cumsum(0, ms.int64)", x=bools(2, 3), grad=False),
    case("x.cumsum(1, ms.int32), ops.cumsum(x, 1, ms.int32)", x=MATRIX),
    case("ops.cumprod(x, 1), x.cumprod(0), ops.logcumsumexp(x, 1)", x=MATRIX),
    case("ops.cummax(x, 1), ops.cummin(x, 1), x.cummax(0), x.cummin(0)", x=MATRIX, grad=False),
    case("ops.diff(x), ops.diff(x, axis=0, prepend=x), x.diff(append=x)", x=MATRIX),
]

NORMS = [
    case("ops.norm(x), ops.norm(x, dim=1), ops.norm(x, dim=(1, 2), keepdim=True), x.norm(), x.norm(dim=-1)", x=CUBE),
    case("ops.norm(x, keepdim=True), ops.norm(x, dim=0, dtype=ms.float64)", x=MATRIX),
    case(each("ops.norm(x, {}, 1)", "0 1 2 3 -1 1.5 float('inf') -float('inf')"), x=MATRIX),
    case(each("ops.norm(x, {})", "1 -1 'fro' float('inf')") + ", x.norm(1)", x=MATRIX),
    case(each("ops.norm(x, {})", "2 -2 'nuc'"), x=MATRIX, grad=False),
    case("ops.norm(x, 1), ops.norm(x, 2), x.norm(3, keepdim=True)", x=VECTOR),
    case("x / ops.norm(x, 2, 1, True)", x=given([[0.0, 0.0], [3.0, 4.0]]), grad=False),
    case("ops.vector_norm(x), ops.vector_norm(x, 1, (0, 1), True), ops.matrix_norm(x), ops.matrix_norm(x, 1)", x=CUBE),
    *(layer(f"ops.LpNorm({settings})", CUBE) for settings in ("axis=[1, 2], p=2, keep_dims=True", "0, 1", "-1, 3")),
    layer("ops.LpNorm(1, epsilon=2.0)", MATRIX, grad=False),
    case("ops.cdist(x, y), ops.cdist(x, y, 1.0)", x=floats(1, 2, 3), y=floats(1, 4, 3)),
    case("ops.cosine_similarity(x, y), ops.cosine_similarity(x, y, 0, eps=2.0)", x=MATRIX, y=MATRIX),
]

SEGMENTS = [
    *(
        case(
            f"ops.unsorted_segment_{name}(x, ids, 4), ops.UnsortedSegment{name.title()}()(x, ids, 3)",
            x=floats(4, 2),
            ids=given([2, 0, 2, 0], "int32"),
        )
        for name in ("sum", "max", "min", "prod")
    ),
    case("ops.unsorted_segment_sum(x, ids, 2)", x=floats(2, 2, 3), ids=given([[1, -1], [1, 0]], "int64")),
    case("ops.unsorted_segment_max(x, ids, 3)", x=ints(3), ids=given([2, -1, 2], "int32")),
]

SORTING = [
    case("ops.sort(x), ops.sort(x, 0, True), ops.Sort()(x), ops.Sort(axis=0, descending=True)(x)", x=MATRIX),
    case("x.sort(), x.sort(axis=0), x.sort(dim=0, descending=True, stable=True)", x=MATRIX),
    case("ops.argsort(x), ops.argsort(x, descending=True), x.argsort(), x.argsort(0, True), x.argsort(dim=1)", x=TIES),
    case("ops.Sort()(x * 1.0)[1], ops.Sort(descending=True)(x * 1.0)[1]", x=ints(40, high=2)),
    case("ops.topk(x, 2), ops.topk(x, 1, 0), ops.topk(x, 2, largest=False), ops.top_k(x, 2)", x=MATRIX),
    case("x.topk(2), x.topk(1, dim=0, largest=False), x.top_k(1), ops.TopK(sorted=True)(x, 3)", x=MATRIX),
    case("ops.TopK()(x, 2)", x=TIES),
    case("ops.TopK()(x, 5)", x=MATRIX, raises=True),
    case("TopkExt()(x, 2)", prelude=GENERATED, x=MATRIX, numpy=lambda x: largest(x, 2)),
    case("ops.intopk(x, y, 1), ops.InTopK(2)(x, y)", x=TIES, y=given([2, 0], "int32")),
    *(
        case("ops.unique(x), ops.Unique()(x[0])", x=given([[5, 1, 5], [2, 1, 0]], dtype), grad=False, host=True)
        for dtype in ("int32", "int64", "float32")
    ),
    case(
        "x.unique(return_inverse=True, return_counts=True)",
        x=ints(6),
        host=True,
        numpy=lambda x: np.unique(x, return_inverse=True, return_counts=True),
    ),
    case("ops.unique_consecutive(x), ops.unique_consecutive(x, True, True)", x=ints(8, high=2), host=True),
    case(
        "ops.searchsorted(x, y), ops.searchsorted(x, y, right=True, out_int32=True)",
        x=given([0.0, 1.0, 2.0]),
        y=given([1.0, 1.5]),
        numpy=lambda x, y: (x.searchsorted(y), x.searchsorted(y, "right").astype("int32")),
    ),
    case("ops.bincount(x), ops.bincount(x, x * 0.5, 5)", x=ints(6), grad=False, host=True),
]  # fmt: skip

CASES = [*SUMS, *EXTREMA, *SCANS, *NORMS, *SEGMENTS, *SORTING]
