"""Find initial values that torch can make itself, such as those of `w.set_data(initializer(init, w.shape))`."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..interface.analysis import Analysis
from ..interface.values import Kind, Values
from .guards import NOT_LITERAL, literal_of
from .holding import runs_at_construction
from .nodes import callee_name, has_effects, walk
from .signature import parse_signatures

_NAMESPACE = "common.initializer."
# Under these the runtime defers a new weight, so that no rank holds it whole.
_DEFERS = re.compile(r"set_auto_parallel_context|AutoParallel|no_init_parameters|deepspeed|shard|lazy_inline")
_Arguments = Mapping[str, ast.expr]


class Fill(NamedTuple):
    function: str
    keywords: list[tuple[str | None, ast.expr, bool]]  # torch's keyword, the argument, and whether it is negated
    calls: tuple[ast.expr, ...]  # those that go: of `initializer`, and of the initializer's class
    apis: tuple[str, ...]


def _is_out_of_reach(arguments: _Arguments) -> bool:
    """The bounds are absolute, and usually so distant that the distribution is a normal one."""
    sigma, mean, low, high = numbers = [literal_of(arguments[name]) for name in ("sigma", "mean", "a", "b")]
    return all(isinstance(each, int | float) for each in numbers) and min(mean - low, high - mean) >= 7 * sigma


def _is_arithmetic(ctx: Analysis, node: ast.expr) -> bool:
    """Whether it may be written twice."""
    callees = [ctx.facts.values(each.func) for each in walk(node) if isinstance(each, ast.Call)]
    are_roots = all(each == Values.of(Kind.EXTERNAL, "math.sqrt") for each in callees)
    return are_roots if callees else not has_effects(node)


_HE = (
    "negative_slope=0, mode='fan_in', nonlinearity='leaky_relu'",
    "a=negative_slope mode=mode nonlinearity=nonlinearity",
)
# MindSpore's parameters, what torch is given, and torch's function. An argument at torch's default is left out.
_FILLS = {
    "Zero": ("", "", "zeros_"),
    "One": ("", "", "ones_"),
    "Constant": ("value", "value", "constant_"),
    "Normal": ("sigma=0.01, mean=0.0", "mean=mean std=sigma", "normal_"),
    "TruncatedNormal": ("sigma=0.01, mean=0.0, a=-2.0, b=2.0", "mean=mean std=sigma", "normal_"),
    "Uniform": ("scale=0.07", "-scale scale", "uniform_"),
    "HeNormal": (*_HE, "kaiming_normal_"),
    "HeUniform": (*_HE, "kaiming_uniform_"),
    "XavierNormal": ("gain=1", "gain=gain", "xavier_normal_"),
    "XavierUniform": ("gain=1", "gain=gain", "xavier_uniform_"),
}
_TORCH_DEFAULTS = {"a": 0, "gain": 1, "mean": 0, "mode": "fan_in", "nonlinearity": "leaky_relu"}
_CONDITIONS: dict[str, Callable[[Analysis, _Arguments], bool]] = {
    "Constant": lambda ctx, given: ctx.facts.values(given["value"]).are(Kind.NUMBER, or_none=False),
    "TruncatedNormal": lambda ctx, given: _is_out_of_reach(given),
    "Uniform": lambda ctx, given: _is_arithmetic(ctx, given["scale"]),
}
_BY_NAME = {name.lower(): name for name in _FILLS} | {"zeros": "Zero", "ones": "One"}
_BY_NAME |= {f"{kind}_{shape}".lower(): kind + shape for kind in ("He", "Xavier") for shape in ("Normal", "Uniform")}


def fill(ctx: Analysis, call: ast.AST | None) -> Fill | None:
    is_candidate = isinstance(call, ast.Call) and getattr(call.func, "attr", None) == "set_data" and ctx.lower
    return ctx.memo(("fill", call), lambda: _fill(ctx, call)) if is_candidate and isinstance(call, ast.Call) else None


def new_fill(ctx: Analysis, call: ast.Call) -> tuple[Fill, ast.expr] | None:
    """With the shape, for the `initializer(init, shape)` that a cell's constructor makes a parameter of."""
    facts, holder = ctx.facts, ctx.facts.parent(call)
    if not (ctx.lower and facts.api(call.func) == f"{_NAMESPACE}initializer" and isinstance(holder, ast.Call)):
        return None
    given = _bound("init, shape, dtype=None", call) if facts.api(holder.func) == "Parameter" else None
    if given is None or facts.has_comment(call) or has_effects(shape := given["shape"]):
        return None
    is_float = len(call.args) + len(call.keywords) == 2 or facts.api(given["dtype"]) == "float32"
    if not is_float or not runs_at_construction(call, facts) or facts.mentions_like(_DEFERS):
        return None
    found = _of_initializer(ctx, given["init"], call)
    return (found, shape) if found else None


def is_part_of_fill(ctx: Analysis, call: ast.Call) -> bool:
    node: ast.AST | None = call
    while isinstance(node, ast.Call | ast.keyword):
        if found := fill(ctx, node):
            return call in found.calls
        if isinstance(node, ast.Call) and (new := new_fill(ctx, node)):
            return call in new[0].calls
        node = ctx.facts.parent(node)
    return False


def level_of(ctx: Analysis, call: ast.Call) -> str | None:
    """The name, for `Tensor(np.zeros((a, b)), ms.float32)` or `np.ones`, if NumPy's import stays in use."""

    def is_numpy_needed() -> bool:
        reads = ctx.facts.named(ast.Name, ("np", "numpy").__contains__)
        outer = [ctx.facts.parent(ctx.facts.parent(ctx.facts.parent(each) or each) or each) for each in reads]
        return not all(isinstance(each, ast.Call) and _level(ctx, each) for each in outer)

    name = _level(ctx, call)
    return name if name and ctx.memo("needs numpy", is_numpy_needed) else None


def _level(ctx: Analysis, call: ast.Call) -> str | None:
    facts = ctx.facts
    given = _bound("input_data, dtype", call) if ctx.lower and facts.api(call.func) == "Tensor" and call.args else None
    array = given["input_data"] if given and facts.api(given["dtype"]) in ("float16", "float32") else None
    if not (isinstance(array, ast.Call) and len(array.args) == 1 and not array.keywords) or facts.has_comment(call):
        return None
    name = callee_name(array)
    is_level = name in ("ones", "zeros") and facts.values(array.func) == Values.of(Kind.EXTERNAL, f"numpy.{name}")
    return name if is_level and isinstance(array.args[0], ast.Tuple | ast.List) else None


def _bound(parameters: str, call: ast.Call | None) -> dict[str, ast.expr] | None:
    (signature,) = parse_signatures(f"f({parameters})")[1]
    given = signature.bind(call.args, call.keywords) if call else signature.bind((), ())
    return None if given is None else {**signature.defaults, **given}


def _is_shape_of(shape: ast.expr, weight: ast.expr) -> bool:
    name = ast.unparse(weight)
    return ast.unparse(shape) in (f"{name}.shape", f"{name}.data.shape")


def _fill(ctx: Analysis, call: ast.Call) -> Fill | None:
    facts = ctx.facts
    assert isinstance(call.func, ast.Attribute)
    weight, maker = call.func.value, call.args[0] if len(call.args) == 1 and not call.keywords else None
    if not (isinstance(maker, ast.Call) and facts.api(maker.func) == f"{_NAMESPACE}initializer"):
        return None
    given = _bound("init, shape, dtype=None", maker)
    if given is None or has_effects(weight) or facts.has_comment(call) or not isinstance(facts.parent(call), ast.Expr):
        return None
    shape, dtype = given["shape"], given["dtype"]
    if not _is_shape_of(shape, weight) or has_effects(dtype):
        return None
    if not (literal_of(dtype) is None or getattr(dtype, "attr", None) == "dtype" or facts.api(dtype) == "float32"):
        return None
    # Later, an array or a view may share the weight's memory, and `set_data` leaves those with the old values.
    is_exact = runs_at_construction(call, facts) and not facts.definers("set_data")
    return _of_initializer(ctx, given["init"], maker) if is_exact else None


def _of_initializer(ctx: Analysis, init: ast.expr, maker: ast.Call) -> Fill | None:
    literal, call = literal_of(init), init if isinstance(init, ast.Call) else None
    api = ctx.facts.api(call.func) if call else None
    kind = _BY_NAME.get(literal.lower()) if isinstance(literal, str) else (api or "").removeprefix(_NAMESPACE)
    given: _Arguments | None
    if literal is not NOT_LITERAL and isinstance(literal, int | float):
        kind, given = "Constant", {"value": init}
    else:
        given = _bound(_FILLS[kind][0], call) if kind in _FILLS else None
    if given is None or kind is None or not _CONDITIONS.get(kind, lambda *_: True)(ctx, given):
        return None
    if sum(map(has_effects, given.values())) > 1:  # torch takes them in another order
        return None
    if kind == "Constant" and (level := literal_of(given["value"])) in (0, 1):
        kind = "One" if level else "Zero"
    _, passed, function = _FILLS[kind]
    keywords = [
        (keyword or None, given[name.lstrip("-")], name.startswith("-"))
        for keyword, _, name in (each.rpartition("=") for each in passed.split())
        if keyword not in _TORCH_DEFAULTS or literal_of(given[name]) != _TORCH_DEFAULTS[keyword]
    ]
    apis = (f"{_NAMESPACE}initializer", *([api] if api else []))
    return Fill(function, keywords, (maker, init) if call else (maker,), apis)
