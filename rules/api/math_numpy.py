"""The mathematical functions of `mindspore.numpy`. They also take Python data, so a lowering needs tensors."""

from ..interface.mapping import call, note, runtime
from ..questions.dtypes import no_integers
from ..questions.guards import TENSOR

_UNARY = """abs absolute arccos arccosh arcsin arcsinh arctan arctanh ceil cos cosh deg2rad exp exp2 expm1 floor
isfinite isinf isnan log log10 log1p log2 logical_not negative rad2deg sin sinh sqrt square tan tanh trunc"""
_OPERATORS = {
    "add": "+", "subtract": "-", "multiply": "*", "divide": "/", "true_divide": "/", "equal": "==", "not_equal": "!=",
    "greater": ">", "greater_equal": ">=", "less": "<", "less_equal": "<=",
}  # fmt: skip
_BOTH = {"x1": TENSOR, "x2": TENSOR}

MAPPINGS = [
    runtime("numpy", f"{_UNARY} {' '.join(_OPERATORS)}"),
    runtime(
        "numpy",
        """amax amin arctan2 argmax argmin around bitwise_and bitwise_or bitwise_xor clip count_nonzero cumprod cumsum
        dot floor_divide fmod inner isclose logical_and logical_or logical_xor matmul max maximum mean min minimum mod
        norm outer power reciprocal remainder rint round sign std sum tensordot trace unique var""",
    ),
    *(call(f"numpy.{name}(x)", to=f"torch.{name}(x)", when={"x": TENSOR}) for name in _UNARY.split()),
    *(call(f"numpy.{name}(x1, x2)", to=f"x1 {symbol} x2", when=_BOTH) for name, symbol in _OPERATORS.items()),
    call("numpy.matmul(x1, x2)", to="torch.matmul(x1, x2)", at=no_integers),
    call("numpy.mean(a)", to="a.mean()", when={"a": TENSOR}, at=no_integers),
    call(
        "numpy.mean(a, axis, keepdims=False)",
        to="a.mean(dim=axis, keepdim=keepdims)",
        when={"a": TENSOR},
        omit="keepdim=False",
        at=no_integers,
    ),
    call("numpy.sum(a)", to="a.sum()", when={"a": TENSOR}),
    call(
        "numpy.sum(a, axis, *, keepdims=False)",
        to="a.sum(dim=axis, keepdim=keepdims)",
        when={"a": TENSOR},
        omit="keepdim=False",
    ),
    note("numpy.sum numpy.trace", "Integers add up to int64 in every dialect. MindSpore 2.0 keeps their dtype."),
]
