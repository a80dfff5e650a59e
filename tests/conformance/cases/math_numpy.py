"""The mathematical functions of `mindspore.numpy`."""

import numpy as np

from ..case import bools, case, floats, given, ints

MATRIX, COUNTS = floats(2, 3), ints(2, 3, low=-4, high=6)
FLOATS = {"x": floats(2, 3, low=0.5), "y": floats(3, low=0.5)}
INTEGERS = {"x": given([7, -7, 3], "int32"), "y": given([2, 2, -2], "int32")}
ARITHMETIC = "add subtract multiply divide true_divide maximum minimum"


def each(names, arguments):
    return ", ".join(f"mnp.{name}({arguments})" for name in names.split())


CASES = [
    case(each("abs absolute negative square exp exp2 expm1 deg2rad rad2deg sign", "x"), x=floats(3)),
    case(each("sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arctanh", "x"), x=floats(3, low=-0.9, high=0.9)),
    case(each("sqrt log log2 log10 log1p reciprocal arccosh", "x"), x=floats(3, low=1.2, high=3)),
    case(each("ceil floor trunc rint round around", "x"), x=given([-2.5, -0.5, 0.5, 1.7]), grad=False),
    case(each("isnan isinf isfinite", "x"), x=given([1.0, np.nan, -np.inf])),
    case(each("abs negative square sqrt reciprocal sign sin", "x"), x=ints(3, low=1), grad=False),
    case("mnp.sqrt(4.0), mnp.log([1.0, 2.0]), mnp.square((1, 2)), mnp.sum([[1.0], [2.0]], 0), mnp.maximum(2, 1.5)"),
    case("mnp.exp(x, dtype=ms.float16), mnp.add(x, x, ms.int32), mnp.around(x, 1)", x=floats(3), grad=False),
    case(each(f"{ARITHMETIC} power arctan2", "x, y"), **FLOATS),
    case(each("mod remainder fmod floor_divide", "x, y"), **FLOATS, grad=False),
    case(each(f"{ARITHMETIC} mod remainder fmod floor_divide bitwise_and bitwise_or bitwise_xor", "x, y"), **INTEGERS),
    case(each("add subtract divide power maximum minimum", "x, 0.5"), x=floats(3, low=0.1, dtype="float16")),
    case("mnp.maximum(x, 0.5), mnp.clip(x, 0.5, 2.5), mnp.power(x, 2)", x=COUNTS),
    case(each("equal not_equal greater greater_equal less less_equal isclose", "x, y"), x=ints(6), y=ints(6)),
    case(each("logical_and logical_or logical_xor", "x, y") + ", mnp.logical_not(x)", x=bools(6), y=bools(6)),
    case("mnp.clip(x, 0.0, 1.0), mnp.clip(x, None, 1), mnp.clip(x, x * 0, None)", x=given([-1.0, 0.0, 0.5, 1.0, 2.0])),
    *(
        case(each("sum mean max min amax amin std var norm", arguments), x=MATRIX)
        for arguments in ("x", "x, axis=1", "x, axis=(0, 1), keepdims=True")
    ),
    case("mnp.sum(x), mnp.sum(x, 1, ms.float32, True, 1), mnp.max(x, 1)", x=COUNTS, grad=False),
    case("mnp.trace(x), mnp.trace(x, 1, dtype=ms.float32), mnp.norm(x)", x=COUNTS, grad=False),
    case("mnp.amax(x, 1, initial=0.5, where=x < 1), mnp.std(x, 1, 1), mnp.mean(x, 0, True, ms.float64)", x=MATRIX),
    case("mnp.norm(x, 1), mnp.norm(x, 1, 1), mnp.norm(x, ord=2, axis=-1, keepdims=True)", x=MATRIX),
    *(case(each("argmax argmin cumsum cumprod count_nonzero", axis), x=COUNTS) for axis in ("x", "x, axis=1")),
    case("mnp.matmul(x, y), mnp.dot(x, y), mnp.tensordot(x, y, 1), mnp.inner(x, x)", x=floats(2, 2, 3), y=floats(3, 2)),
    case("mnp.dot(x[0], x[1]), mnp.outer(x, x[0]), mnp.tensordot(x, x), mnp.tensordot(x, x, axes=0)", x=MATRIX),
    case("mnp.unique(x), mnp.unique(x, True)", x=ints(2, 3), host=True),
]  # fmt: skip
