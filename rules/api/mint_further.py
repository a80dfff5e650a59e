"""`mint.linalg` and `mint.special`, and the names under which `ops` keeps `mint`'s functions."""

from ..interface.mapping import alias, call, runtime
from ..questions.guards import INT_LITERAL
from .math_mint import as_in_torch

_SPECIAL = "erfc exp2 expm1 log1p round sinc"
_NORMS = {
    "matrix_norm": "A, ord='fro', dim=(-2,-1), keepdim=False, dtype=None",
    "norm": "A, ord=None, dim=None, keepdim=False, dtype=None",
    "vector_norm": "x, ord=2, dim=None, keepdim=False, dtype=None",
}
# Each is `ops.NAME_ext`.
_EXTENDED = {
    "mint": """acos acosh addbmm addmm addmv amax amin arange arccos arccosh arcsin arcsinh arctan arctan2 argmax argmin
        argsort asin asinh atan atan2 baddbmm bernoulli bincount bitwise_and bitwise_or bitwise_xor bmm cummin cumsum
        diag diff einsum float_power frac full full_like gather histc index_select inverse isnan isneginf log10 log2
        logaddexp logsumexp median meshgrid mm multinomial norm normal ones_like outer pow rand rand_like randint
        randint_like randn randn_like randperm scatter_add stack std std_mean topk trace unbind var var_mean
        zeros_like""",
    "mint.linalg": "matrix_norm vector_norm",
    "mint.nn.functional": """adaptive_avg_pool2d avg_pool1d avg_pool2d batch_norm conv2d cross_entropy dropout
        dropout2d flatten fold glu interpolate leaky_relu logsigmoid max_pool2d mse_loss nll_loss pad softmax
        softplus unfold""",
}
_OVERLOADED = """add addcdiv any bitwise_not clamp clip div empty empty_like eq floor_divide fmod ge
greater_equal imag index_add kthvalue lerp less lt max min mul nansum real remainder repeat_interleave sub where
xlogy"""
_VIEWS = {
    "broadcast_to_view": "broadcast_to", "chunk_view": "chunk", "narrow_view": "narrow", "select_ext_view": "select",
    "split_view": "split", "transpose_ext_view": "transpose", "unsqueeze_view": "unsqueeze",
}  # fmt: skip

MAPPINGS = [
    runtime("mint.linalg", "inv matrix_norm norm qr vector_norm"),
    runtime("mint.special", f"{_SPECIAL} log_softmax"),
    call("mint.linalg.inv(input)", to="torch.linalg.inv(input)"),
    as_in_torch("linalg.qr", "A, mode='reduced'"),
    *(as_in_torch(f"linalg.{name}", parameters) for name, parameters in _NORMS.items()),
    *(call(f"mint.special.{name}(input)", to=f"torch.{name}(input)") for name in _SPECIAL.split()),
    call(
        "mint.special.log_softmax(input, dim=None, *, dtype=None)",
        to="torch.log_softmax(input, dim=dim, dtype=dtype)",
        when={"dim": INT_LITERAL},
        omit="dtype=None",
    ),
    alias("ops.take", "mint.take"),
    alias("mint.conv2d", "mint.nn.functional.conv2d"),
    *(alias(f"ops.{name}_ext", f"{home}.{name}") for home, names in _EXTENDED.items() for name in names.split()),
    *(alias(f"ops.functional_overload.{name}", f"mint.{name}") for name in _OVERLOADED.split()),
    *(alias(f"ops.{name}", f"mint.{target}") for name, target in _VIEWS.items()),
]
