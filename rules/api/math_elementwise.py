"""Elementwise functions of one tensor, and clipping."""

from ..interface.mapping import alias, call, note, runtime, unchanged, variant
from ..questions.dtypes import no_widening

# Named and meant as in torch, as functions of `ops` and as methods.
_SHARED = """abs absolute acos acosh arccos arccosh arcsin arcsinh arctan arctanh asin asinh atan atanh ceil cos cosh
deg2rad digamma erf erfc erfinv exp expm1 floor frac isfinite isinf isnan isneginf isposinf lgamma log log10 log1p log2
logical_not neg negative rad2deg reciprocal rsqrt sign signbit sin sinc sinh square tan tanh trunc"""
_ONLY_FUNCTIONS = "angle exp2 real"
_ONLY_METHODS = "bitwise_not sigmoid sqrt"
_PRIMITIVES = """Abs ACos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Erfc Erfinv Exp Expm1 Floor IsFinite IsInf IsNan
Log Log1p Reciprocal Rsqrt Sign Sin Sinh Square Tan Tanh Trunc"""
_IN_PLACE = "add_ clamp_ div_ erfinv_ exp_ floor_ floor_divide_ index_add_ log_ mul_ remainder_ sigmoid_ sub_ tanh_"

_CLAMP = "torch.clamp(input, min=min, max=max)"

MAPPINGS = [
    runtime("ops", f"{_SHARED} {_ONLY_FUNCTIONS} conj imag inv invert logit nan_to_num round sqrt"),
    runtime("ops", f"{_PRIMITIVES} Inv Invert LogicalNot Neg Rint Round Sqrt"),
    runtime("ops", "clamp clip clip_by_value"),
    runtime("Tensor", f"{_SHARED} {_ONLY_METHODS} {_IN_PLACE} clamp clip conj inv logit nan_to_num round softmax"),
    alias("ops.tensor_exp", "ops.exp"),
    *(call(f"ops.{name}(input)", to=f"torch.{name}(input)") for name in f"{_SHARED} {_ONLY_FUNCTIONS}".split()),
    *(call(f"ops.{name}()(input)", to=f"torch.{name.lower()}(input)") for name in _PRIMITIVES.split()),
    *(unchanged(f"Tensor.{name}(self)") for name in f"{_SHARED} {_ONLY_METHODS}".split()),
    call("ops.sqrt(x)", to="torch.sqrt(x)"),
    call("ops.Sqrt()(x)", to="torch.sqrt(x)"),
    call("ops.Neg()(input)", to="-input"),
    call("ops.LogicalNot()(input)", to="torch.logical_not(input)"),
    call("ops.Rint()(input)", to="torch.round(input)"),
    call("ops.Round()(input)", to="torch.round(input)"),
    call("ops.round(input, *, decimals=0)", to="torch.round(input, decimals=decimals)", omit="decimals=0"),
    unchanged("Tensor.round(self)"),
    call(
        "ops.nan_to_num(input, nan=None, posinf=None, neginf=None)",
        to="torch.nan_to_num(input, nan=nan, posinf=posinf, neginf=neginf)",
        omit="nan=None, posinf=None, neginf=None",
    ),
    unchanged("Tensor.nan_to_num(self, nan=None, posinf=None, neginf=None)"),
    unchanged("Tensor.softmax(self, axis, /)"),
    call("Tensor.softmax(self, axis, dtype=None)", to="self.softmax(dim=axis, dtype=dtype)", omit="dtype=None"),
    *(
        entry
        for name in ("clamp", "clip")
        for entry in (
            call(f"ops.{name}(input, min=None, max=None)", to=_CLAMP, omit="min=None, max=None", at=no_widening),
            unchanged(f"Tensor.{name}(self, min=None, max=None)", at=no_widening),
            variant(f"ops.{name}", to="legacy.ops_clamp", before="2.5"),
            variant(f"Tensor.{name}", to=f"legacy.{name}", before="2.5"),
        )
    ),
    note(
        "ops.clamp ops.clip ops.clip_by_value Tensor.clamp Tensor.clip",
        "NaN stays NaN. MindSpore's CPU kernels replace it with a bound.",
    ),
    note(
        " ".join(f"Tensor.{name}" for name in _IN_PLACE.split()),
        "The receiver changes, as documented, where MindSpore's CPU build only returns the result. "
        "One that does not fit the receiver's dtype, such as a quotient of integers, is an error.",
    ),
]
