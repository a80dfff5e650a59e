"""Activations."""

from ..interface.mapping import Entry, alias, call, note, runtime, stock_class
from ..interface.values import Kind
from ..questions.guards import Argument, equals

# MindSpore's name for a layer without arguments, and torch's.
_PLAIN_LAYERS = {
    "HSigmoid": "Hardsigmoid", "LogSigmoid": "LogSigmoid", "Mish": "Mish", "ReLU": "ReLU", "SeLU": "SELU",
    "SiLU": "SiLU", "Sigmoid": "Sigmoid", "Softmax2d": "Softmax2d", "Softsign": "Softsign", "Tanh": "Tanh",
    "Tanhshrink": "Tanhshrink",
}  # fmt: skip
# A function of one tensor: its name, its parameter's name, its primitive, and torch's function.
_PLAIN_FUNCTIONS = [
    ("hardsigmoid", "input", "HSigmoid", "F.hardsigmoid"),
    ("logsigmoid", "x", None, "F.logsigmoid"),
    ("mish", "x", "Mish", "F.mish"),
    ("relu", "input", "ReLU", "F.relu"),
    ("selu", "input_x", "SeLU", "F.selu"),
    ("sigmoid", "input", "Sigmoid", "torch.sigmoid"),
    ("silu", "input", "SiLU", "F.silu"),
    ("softsign", "x", "Softsign", "F.softsign"),
    ("tanhshrink", "input", None, "F.tanhshrink"),
]


def _is_one_axis(axis: Argument) -> bool:
    return not axis.values.include(Kind.TUPLE, Kind.LIST)


def _layer(name: str, stock: str, parameters: str, arguments: str, omit: str = "") -> list[Entry]:
    when = {"axis": _is_one_axis} if "axis" in parameters else None
    return [
        call(f"nn.{name}({parameters})", to=f"nn.{stock}({arguments})", when=when, omit=omit),
        stock_class(f"nn.{name}", f"nn.{stock}"),
    ]


_ONE_AXIS = {"axis": _is_one_axis}

MAPPINGS = [
    runtime("nn", " ".join(_PLAIN_LAYERS)),
    runtime("nn", "CELU ELU FastGelu GELU GLU HShrink HSwish Hardtanh LeakyReLU LogSoftmax PReLU RReLU ReLU6"),
    runtime("nn", "SoftShrink Softmax Softmin Threshold get_activation"),
    runtime("ops", "CeLU Elu FastGeLU GeLU HShrink HSigmoid HSwish LogSoftmax Mish PReLU ReLU ReLU6 SeLU SiLU Sigmoid"),
    runtime("ops", "SoftShrink Softmax Softplus Softsign"),
    runtime("ops", "celu elu fast_gelu gelu glu gumbel_softmax hardshrink hardsigmoid hardswish hardtanh leaky_relu"),
    runtime("ops", "log_softmax logsigmoid mish prelu relu relu6 rrelu selu sigmoid silu softmax softmin softplus"),
    runtime("ops", "softshrink softsign swiglu tanhshrink threshold"),
    alias("ops._inner_ops.SiLU", "ops.SiLU"),
    alias("ops.Gelu", "ops.GeLU"),
    alias("ops.FastGelu", "ops.FastGeLU"),
    *(entry for name, stock in _PLAIN_LAYERS.items() for entry in _layer(name, stock, "", "")),
    *_layer("CELU", "CELU", "alpha=1.0", "alpha=alpha", omit="alpha=1.0"),
    *_layer("ELU", "ELU", "alpha=1.0", "alpha=alpha", omit="alpha=1.0"),
    *_layer("HShrink", "Hardshrink", "lambd=0.5", "lambd=lambd", omit="lambd=0.5"),
    *_layer("SoftShrink", "Softshrink", "lambd=0.5", "lambd=lambd", omit="lambd=0.5"),
    *_layer("Threshold", "Threshold", "threshold, value", "threshold, value"),
    *(
        entry
        for name in ("GLU", "LogSoftmax", "Softmax", "Softmin")
        for entry in _layer(name, name, "axis=-1", "dim=axis")
    ),
    call("nn.GELU(approximate=True)", to='nn.GELU(approximate="tanh")'),
    call("nn.GELU(approximate=True)", to="nn.GELU()", when={"approximate": equals(False)}),
    stock_class("nn.GELU", "nn.GELU"),
    *(call(f"ops.{name}({x})", to=f"{function}({x})") for name, x, _, function in _PLAIN_FUNCTIONS),
    *(call(f"ops.{name}()({x})", to=f"{function}({x})") for _, x, name, function in _PLAIN_FUNCTIONS if name),
    call("ops.relu6(x)", to="F.relu(x).clamp(max=6)"),
    call("ops.ReLU6()(x)", to="F.relu(x).clamp(max=6)"),
    call("ops.gelu(input, approximate='none')", to="F.gelu(input, approximate=approximate)", omit="approximate='none'"),
    call("ops.GeLU()(input)", to='F.gelu(input, approximate="tanh")'),
    call("ops.elu(input_x, alpha=1.0)", to="F.elu(input_x)"),
    call("ops.Elu(alpha=1.0)(input_x)", to="F.elu(input_x)"),
    call("ops.celu(x, alpha=1.0)", to="F.celu(x, alpha=alpha)", omit="alpha=1.0"),
    call("ops.prelu(input, weight)", to="F.prelu(input, weight)"),
    call("ops.PReLU()(input, weight)", to="F.prelu(input, weight)"),
    call("ops.hardshrink(input, lambd=0.5)", to="F.hardshrink(input, lambd=lambd)", omit="lambd=0.5"),
    call("ops.softshrink(input, lambd=0.5)", to="F.softshrink(input, lambd=lambd)", omit="lambd=0.5"),
    call("ops.threshold(input, thr, value)", to="F.threshold(input, thr, value)"),
    call("ops.glu(x, axis=-1)", to="F.glu(x, dim=axis)", omit="dim=-1"),
    call("ops.Softplus()(input_x)", to="F.softplus(input_x)"),
    call(
        "ops.softplus(input, beta=1, threshold=20)",
        to="F.softplus(input, beta=beta, threshold=threshold)",
        omit="beta=1, threshold=20",
    ),
    call(
        "ops.softmax(input, axis=-1, *, dtype=None)",
        to="torch.softmax(input, dim=axis, dtype=dtype)",
        when=_ONE_AXIS,
        omit="dtype=None",
    ),
    call("ops.Softmax(axis=-1)(input)", to="torch.softmax(input, dim=axis)", when=_ONE_AXIS),
    call("ops.log_softmax(logits, axis=-1)", to="torch.log_softmax(logits, dim=axis)"),
    call("ops.LogSoftmax(axis=-1)(logits)", to="torch.log_softmax(logits, dim=axis)"),
    note(
        "nn.ReLU6 nn.LeakyReLU nn.HSwish nn.Hardtanh ops.leaky_relu ops.hardswish ops.HSwish ops.hardtanh",
        "Stays in the runtime, because torch picks another gradient exactly on a kink.",
    ),
    note(
        "nn.SeLU ops.SeLU ops.selu",
        "The gradient is the function's derivative. MindSpore 2.10 on a CPU gives a wrong one for negative inputs.",
    ),
]
