"""The functions of `mindspore.mint`, which follows PyTorch's names and meanings."""

from ..interface.mapping import Entry, alias, call, note, runtime
from ..questions.dtypes import no_integers, no_widening
from ..questions.guards import INT_LITERAL, TENSOR
from .math_operators import infix

_UNARY = """abs acos acosh arccos arccosh arcsin arcsinh arctan arctanh asin asinh atan atanh bitwise_not ceil clone cos
cosh erf erfc erfinv exp exp2 expm1 fix floor frac inverse isfinite isinf isnan isneginf log log10 log1p log2
logical_not neg negative ravel reciprocal rsqrt sigmoid sign sin sinc sinh sqrt square t tan tanh trace trunc"""
_OPERATORS = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "remainder": "%", "eq": "==", "ne": "!=", "gt": ">", "ge": ">=",
    "lt": "<", "le": "<=", "not_equal": "!=", "greater": ">", "greater_equal": ">=", "less": "<", "less_equal": "<=",
}  # fmt: skip
_OF_TENSORS = "atan2 logical_and logical_or logical_xor maximum minimum"
_BOTH = {"input": TENSOR, "other": TENSOR}

# Calls that torch takes as they are. Parameters with a default are passed by keyword, and only if they differ from it.
_SHARED = {
    "argmax": "input, dim=None, keepdim=False",
    "argmin": "input, dim=None, keepdim=False",
    "bmm": "input, mat2",
    "broadcast_to": "input, shape",
    "cat": "tensors, dim=0",
    "chunk": "input, chunks, dim=0",
    "clamp": "input, min=None, max=None",
    "concat": "tensors, dim=0",
    "cumsum": "input, dim, dtype=None",
    "flatten": "input, start_dim=0, end_dim=-1",
    "flip": "input, dims",
    "gather": "input, dim, index",
    "index_select": "input, dim, index",
    "masked_select": "input, mask",
    "matmul": "input, other",
    "mm": "input, mat2",
    "narrow": "input, dim, start, length",
    "ones_like": "input, dtype=None",
    "outer": "input, vec2",
    "permute": "input, dims",
    "pow": "input, exponent",
    "reshape": "input, shape",
    "softmax": "input, dim, dtype=None",
    "sort": "input, dim=-1, descending=False, stable=False",
    "split": "tensor, split_size_or_sections, dim=0",
    "squeeze": "input, dim",
    "stack": "tensors, dim=0",
    "tile": "input, dims",
    "topk": "input, k, dim=-1, largest=True, sorted=True",
    "transpose": "input, dim0, dim1",
    "tril": "input, diagonal=0",
    "triu": "input, diagonal=0",
    "unbind": "input, dim=0",
    "unsqueeze": "input, dim",
    "where": "condition, input, other",
    "zeros_like": "input, dtype=None",
    "addcdiv": "input, tensor1, tensor2, value=1",
    "addcmul": "input, tensor1, tensor2, value=1",
    "allclose": "input, other, rtol=1e-05, atol=1e-08, equal_nan=False",
    "amax": "input, dim=(), keepdim=False",
    "amin": "input, dim=(), keepdim=False",
    "argsort": "input, dim=-1, descending=False, stable=False",
    "bincount": "input, weights=None, minlength=0",
    "conv_tbc": "input, weight, bias, pad=0",
    "count_nonzero": "input, dim=None",
    "cummax": "input, dim",
    "cummin": "input, dim",
    "diag": "input, diagonal=0",
    "diff": "input, n=1, dim=-1, prepend=None, append=None",
    "dstack": "tensors",
    "equal": "input, other",
    "float_power": "input, exponent",
    "histc": "input, bins=100, min=0, max=0",
    "hstack": "tensors",
    "imag": "input",
    "index_add": "input, dim, index, source, alpha=1",
    "isclose": "input, other, rtol=1e-05, atol=1e-08, equal_nan=False",
    "kthvalue": "input, k, dim=-1, keepdim=False",
    "lerp": "input, end, weight",
    "logsumexp": "input, dim, keepdim=False",
    "nan_to_num": "input, nan=None, posinf=None, neginf=None",
    "nansum": "input, dim=None, keepdim=False, dtype=None",
    "nonzero": "input, as_tuple=False",
    "norm": "input, p='fro', dim=None, keepdim=False, dtype=None",
    "polar": "abs, angle",
    "real": "input",
    "select": "input, dim, index",
    "swapaxes": "input, axis0, axis1",
    "unique": "input, sorted=True, return_inverse=False, return_counts=False, dim=None",
    "unique_consecutive": "input, return_inverse=False, return_counts=False, dim=None",
    "vdot": "input, other",
    **dict.fromkeys(["std", "std_mean", "var", "var_mean"], "input, dim=None, *, correction=1, keepdim=False"),
    **dict.fromkeys(["addbmm", "baddbmm"], "input, batch1, batch2, *, beta=1, alpha=1"),
    "addmm": "input, mat1, mat2, *, beta=1, alpha=1",
    "addmv": "input, mat, vec, *, beta=1, alpha=1",
    "dot": "input, other",
    "mv": "input, vec",
}
_PRODUCTS = ("addbmm", "addmm", "addmv", "baddbmm", "bmm", "dot", "matmul", "mm", "mv")
_WIDENING = ("clamp", "clip", "pow", "where")


def as_in_torch(name: str, parameters: str) -> Entry:
    parts = [part.partition("=") for part in parameters.split(", ") if part not in "*/"]
    arguments = ", ".join(f"{parameter}={parameter}" if default else parameter for parameter, _, default in parts)
    defaults = ", ".join("".join(part) for part in parts if part[2])
    at = no_integers if name in _PRODUCTS else no_widening if name in _WIDENING else None
    return call(f"mint.{name}({parameters})", to=f"torch.{name}({arguments})", omit=defaults, at=at)


def _reduction(name: str) -> list[Entry]:
    return [
        call(f"mint.{name}(input)", to=f"input.{name}()"),
        call(
            f"mint.{name}(input, dim, keepdim=False, *, dtype=None)",
            to=f"input.{name}(dim=dim, keepdim=keepdim, dtype=dtype)",
            omit="keepdim=False, dtype=None",
        ),
    ]


MAPPINGS = [
    runtime("mint", " ".join([_UNARY, _OF_TENSORS, *_OPERATORS, *_SHARED])),
    runtime(
        "mint",
        """all any arctan2 bitwise_and bitwise_or bitwise_xor cdist clip cross cumprod divide einsum floor_divide fmod
        gcd item logaddexp logaddexp2 max mean median meshgrid min
        prod repeat_interleave roll round scatter scatter_add searchsorted sum take triangular_solve xlogy
        arange bernoulli empty empty_like eye full full_like linspace multinomial normal ones rand rand_like randint
        randint_like randn randn_like randperm zeros""",
    ),
    *(call(f"mint.{name}(input)", to=f"torch.{name}(input)") for name in _UNARY.split()),
    *(infix(f"mint.{name}", symbol) for name, symbol in _OPERATORS.items()),
    *(
        call(f"mint.{name}(input, other)", to=f"torch.{name}(input, other)", when=_BOTH, at=no_widening)
        for name in _OF_TENSORS.split()
    ),
    *(as_in_torch(name, parameters) for name, parameters in _SHARED.items()),
    *_reduction("sum"),
    *_reduction("mean"),
    *(call(f"mint.{name}(input)", to=f"torch.{name}(input)") for name in ("max", "min", "round")),
    *(as_in_torch(name, "input, dim, /, keepdim=False") for name in ("max", "min")),
    as_in_torch("clip", "input, min=None, max=None"),
    *(as_in_torch(name, "input, *, dtype=None") for name in ("empty_like", "rand_like", "randn_like")),
    as_in_torch("full_like", "input, fill_value, *, dtype=None"),
    *(
        call(
            f"mint.{name}(*size, dtype=None)", to=f"torch.{name}(*size, dtype=dtype, device=device)", omit="dtype=None"
        )
        for name in ("empty", "rand", "randn")
    ),
    call("mint.einsum(equation, *operands)", to="torch.einsum(equation, *operands)"),
    call(
        "mint.repeat_interleave(input, repeats, dim=None)",
        to="torch.repeat_interleave(input, repeats, dim=dim)",
        when={"repeats": INT_LITERAL},
        omit="dim=None",
    ),
    *(
        call(
            f"mint.{name}(size, *, dtype=None)", to=f"torch.{name}(size, dtype=dtype, device=device)", omit="dtype=None"
        )
        for name in ("zeros", "ones")
    ),
    call("mint.arange(end, /, *, dtype=None)", to="torch.arange(end, dtype=dtype, device=device)", omit="dtype=None"),
    runtime("ops", "AddcmulExt Embedding LstsqV2 PopulationCount SliceExt SolveTriangular SplitTensor SplitWithSize"),
    runtime("ops", "Addcdiv Addcmul DropoutExt IndexSelect MoveTo OneHotExt OnesLikeExt Outer Scatter"),
    runtime("ops", "TensorToScalar ZerosLikeExt"),
    alias("ops._sequence_ops.TensorToScalar", "ops.TensorToScalar"),
    runtime("ops", "SquareSumAll StackExt TraceV2 add_ext addcmul_ext_op sub_ext"),
    call("ops.SplitWithSize()(input, split_size, dim=0)", to="input.split(split_size, dim=dim)", omit="dim=0"),
    call("ops.StackExt(dim=0)(tensors)", to="torch.stack(tensors, dim=dim)", omit="dim=0"),
    note("mint.index_add", "Leaves its input alone, as `index_add_` exists. MindSpore's CPU overwrites it."),
    note("mint.cdist", "`compute_mode` has no effect, as in MindSpore."),
    note(
        "mint.empty mint.empty_like mint.rand mint.rand_like mint.randint mint.randint_like mint.randn mint.randn_like",
        '`device="Ascend"` means the default device.',
    ),
]
