"""The rarer methods of a tensor, and the rarer functions of `mint`."""

import numpy as np

from ..case import case, each, floats, given, ints

SQUARE = {"x": given([[2.0, 0.5, -1.0], [0.3, 1.5, 0.2], [0.4, -0.7, 3.0]]), "y": floats(3, 2)}
AT = "Tensor([2, 0], ms.int32)"
FUNCTIONAL = """adaptive_avg_pool2d avg_pool2d batch_norm conv2d cross_entropy dropout dropout2d glu interpolate
logsigmoid max_pool2d nll_loss pad softmax"""
EXTENDED = {
    "function.math_func": """addbmm addmm addmv amax amin arccos arccosh arcsin arcsinh arctan arctan2 baddbmm bernoulli
        bitwise_and bitwise_or bitwise_xor diff einsum float_power inverse isnan median norm pow std std_mean var
        var_mean linalg.matrix_norm linalg.vector_norm""",
    "function.array_func": "arange full full_like gather meshgrid ones_like scatter_add unbind zeros_like",
    "function.random_func": "multinomial normal rand rand_like randint randint_like randn randn_like randperm",
    "auto_generate": """acos acosh argmax argmin argsort asin asinh atan atan2 bincount bmm cummin cumsum diag frac
        histc index_select isneginf log10 log2 logaddexp logsumexp mm outer stack topk trace nn.functional.avg_pool1d
        nn.functional.flatten nn.functional.fold nn.functional.leaky_relu nn.functional.mse_loss
        nn.functional.unfold""",
    "function.nn_func": " ".join(f"nn.functional.{name}" for name in FUNCTIONAL.split()),
}
OVERLOADED = """add addcdiv any bitwise_not clamp clip div empty empty_like eq floor_divide fmod ge
greater_equal imag index_add kthvalue lerp less lt max min mul nansum real remainder repeat_interleave sub where
xlogy"""
SAME_OBJECTS = [
    *(f"ops.functional_overload.{name} is mint.{name}" for name in OVERLOADED.split()),
    *(
        f"ops.{home}.{name.rpartition('.')[2]}_ext is mint.{name}"
        for home, names in EXTENDED.items()
        for name in names.split()
    ),
    *(f"ops.function.array_func.{name}_view is mint.{name}" for name in ("chunk", "split", "unsqueeze")),
    *(
        f"ops.auto_generate.{name}_view is mint.{name.removesuffix('_ext')}"
        for name in ("broadcast_to", "narrow", "select_ext", "transpose_ext")
    ),
    "mint.conv2d is mint.nn.functional.conv2d",
]


def overwritten(x, y):
    results = [x.copy() for _ in range(8)]
    results[0] += 2 * y @ y.T
    np.fill_diagonal(results[1], 4)
    results[2][:, [2, 0]] = y
    results[3][[2, 0]] = 5
    results[4][[2, 0], [0, 2]] += y[0]
    results[5][x < 0] = y.flat[:2]
    results[6].flat[[2, 0]] = y[0]
    results[7][[2, 0], [0, 1]] += y[0]
    return *results, np.sign(x)


def solved(x, y):
    return np.linalg.solve(np.triu(x), y), x, np.linalg.solve(np.tril(x, -1).T + np.eye(3, dtype=x.dtype), y)


def in_time(x, y):
    return (x[:2, :1] * y[0] + x[1:, :1] * y[1] + y[2])[:, None]


CASES = [
    case(
        each(
            "x.addr(y[:, 0], y[:, 1], 2, 3), y.adjoint(), x.triu().cholesky_inverse(True), "
            "y.cholesky_solve(x.triu(), True)",
            "x.diagonal_scatter(y[0], 1), x.hardshrink(0.6), x.i0(), x.abs().igamma(x * x), x.abs().igammac(x * x)",
            "x.inplace_update(y.T, (2, 0)), x.ldexp(x[0]), x.log_matrix_determinant(), x.matrix_determinant(), "
            "x.msort()",
            "(x + 3).mvlgamma(2), x.positive(), x.select_scatter(y[:, 0], -1, 1), x.sgn(), "
            "x.slice_scatter(y, 1, 1), x.soft_shrink()",
            "x[None, None].unfold(2), y.reshape(1, 2, 3).fold(Tensor([1, 4]), (1, 2)), x.sum_to_size(1, 3), "
            "y.sum_to_size((2,))",
            "y.reshape(1, 1, 2, 3).col2im(Tensor([1, 4], ms.int32), (1, 2), (1, 1), (0, 0), (1, 1))",
            f"x.index_put([{AT}, {AT}], y[0], True), x.logaddexp2(x[0])",
            *(f"y.T.unsorted_segment_{how}({AT}, 3)[::2]" for how in ("max", "min", "prod")),
        ),
        **SQUARE,
        host=True,
    ),
    case(
        "z = ops.Complex()(x, x.T)\nz.requires_grad_(False)\n"
        + each(
            "z.angle(), z.real(), z.imag(), z.isreal(), z.H, z.mH, x.mT, x.heaviside(x[0]), x.fill_diagonal(4.0), "
            "y.qr(),"
            " y.geqrf(), y.orgqr(y[0]), y.lstsq(x)",
            "y.lu_solve(x, Tensor([2, 3, 3], ms.int32)), x.nanmedian(), y.svd()[0], y.svd(compute_uv=False)",
            "x.approximate_equal(x.T, 0.5), x.itemset(4, 9.0), x.itemset((0, 1), 9.0), y[0, :1].itemset(3.0), "
            "y.qr(False), x",
            "ops.auto_generate.softplus_ext(x, 2, 1)",
            "x[0].sort()[0].searchsorted(y[0], 'right'), x.set_const_arg(False), mint.item(y[0, 0])",
            "x.is_signed(), x.is_pinned(), x.is_shared(), x[1:].storage_offset(), x.data_ptr() == x.data_ptr(), "
            "list(y[0].get_bytes())",
            "x.untyped_storage().nbytes(), x.storage().data_ptr() == x.data_ptr(), (y * 1).set_(x)",
            "(ops.eye(3) * 99).random_categorical(2), x.cauchy(5.0, 1e-9).round(), x.log_normal(1.0, 1e-7)",
        ),
        **SQUARE,
        grad=False,
        host=True,
    ),
    case(
        each(
            "x.gcd(y), x.lcm(y), x.invert(), x.bitwise_left_shift(y), x.bitwise_right_shift(2), y.unique_with_pad(0)",
            "(y - 2).choose(x), y.choose([x[0], x[1]], 'wrap'), mint.gcd(x, y)",
        ),
        x=ints(2, 4, low=-9, high=20),
        y=ints(4, low=1, high=5),
        host=True,
    ),
    case(
        each(
            f"x.clone().addmm_(y, y.T, alpha=2), x.clone().fill_diagonal_(4), x.clone().index_copy_(-1, {AT}, y)",
            f"x.clone().index_fill_(0, {AT}, 5), x.clone().index_put_([{AT}, 2 - {AT}], y[0], True), "
            "x.clone().masked_scatter_(x < 0, y)",
            f"x.clone().put_({AT}, y[0]), x.clone().scatter_add_(0, {AT}[None], y[:1]), x.clone().sign_()",
        ),
        **SQUARE,
        numpy=overwritten,
    ),
    case(
        "self.p.fill_diagonal_(4)\nself.p.index_fill_(1, Tensor([1]), 5)\nself.p.bernoulli_((self.p > "
        "4.5).float())\nself.p + 0",
        p="Parameter(ops.ones((2, 2)))",
        grad=False,
        numpy=lambda: np.float32([[0, 1], [0, 1]]),
    ),
    case(
        "x.bernoulli(), x.clone().random_(3, 4), (x.clone().exponential_(1e9) < 1e-5), x.kthvalue(2)[1]",
        x=given([1, 0]),
        grad=False,
        numpy=lambda x: (x, x * 0 + 3, x < 2, np.int64(0)),
    ),
    case("x.pin_memory() if x.is_pinned() else x", x=floats(2), host=True),
    case("(*y.triangular_solve(x), mint.triangular_solve(y, x, False, True, True)[0])", **SQUARE, numpy=solved),
    case(
        each(*(f"mint.special.{name}(x)" for name in ("erfc", "expm1", "round", "sinc")), "mint.special.log1p(x * x)"),
        x=floats(2, 3),
    ),
    case(
        each(
            "mint.linalg.inv(x), mint.linalg.norm(y), mint.linalg.norm(y, 1, -1, True), "
            "mint.linalg.matrix_norm(y, 'nuc')",
            "mint.linalg.vector_norm(y, 3, (0, 1)), mint.linalg.qr(y)[1].abs(), mint.special.log_softmax(y, -1), "
            "mint.logaddexp2(y, y[0])",
            "mint.vdot(x[0], x[1]), mint.conv_tbc(x[:, :1, None], y[:2, None], y[2])",
        ),
        **SQUARE,
        numpy=lambda x, y: (
            np.linalg.inv(x),
            np.linalg.norm(y),
            np.linalg.norm(y, 1, -1, True),
            np.linalg.norm(y, "nuc"),
            np.linalg.norm(y.ravel(), 3),
            abs(np.linalg.qr(y)[1]),
            y - np.log(np.exp(y).sum(-1, keepdims=True)),
            np.logaddexp2(y, y[0]),
            x[0] @ x[1],
            in_time(x, y),
        ),
    ),
    case(
        "z = ops.Complex()(x, -x)\nops.take(x, Tensor([-1])), mint.real(z), mint.imag(z), mint.histc(x, 2, -2, 2), "
        "mint.special.exp2(x), x.diag().eigvals().real().max()",
        x=floats(5),
        grad=False,
        host=True,
        numpy=lambda x: (x[-1:], x, -x, np.float32(np.histogram(x, 2, (-2, 2))[0]), 2**x, x.max()),
    ),
    case(each(*SAME_OBJECTS)),
    case("getattr(x, 'lcm')(x + 1), hasattr(x, 'gcd'), x.param_info is None", x=ints(3, low=1)),
]
