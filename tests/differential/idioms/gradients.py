"""Every way to take a gradient, of functions that use Python freely."""

from ..draft import MATRIX, VECTOR

_TERMS = (
    "x * y", "x * x + y", "ops.tanh(x) * y", "ops.stop_gradient(x) * x * y", "x[0] * y", "ops.maximum(x, y + 0.125)",
    "ops.abs(x) * y", "x.sum() * y", "x / (y * y + 1)", "x * (y > 1)", "x.astype(ms.float16).astype(ms.float32) * y",
    "ops.where(x > 1, x, x * y)", "sum([x, x * y])", "x * 2", "x.reshape(-1)[1] * y", "x // 0.4 + x * y",
    "ops.relu(x) + y", "x.copy() * y", "ops.stack([x, x * y]).mean(0)", "ops.flip(x, (0,)) * y", "x * y.floor()",
    "x ** 2 % 1.7 + y", "ops.softmax(x, -1) * y", "ops.clamp(x, -1.1, 1.1) * y", "nn.ReLU()(x) * y",
)  # fmt: skip
_BODIES = (
    "z = {0}",
    "z = {0}\nz += {1}",
    "z = {0}\nkept = z\nz = z * 2\nz = z + kept",
    "z = ({0}) + 0\nz[0] = 1.0\nz = z * ({1})",
    "z = ({0}) + 0\nz[1] = z[0] * 2",
    "parts = [{0}]\nparts.append({1})\nz = parts[0] * parts[1]",
    "parts = {{'a': {0}, 'b': {1}}}\nz = parts['a'] + parts['b']",
    "z = {0}\nfor _ in range(2):\n    z = z * 0.5 + ({1})",
    "z = {0}\nif x.sum() > 1.1:\n    z = z * ({1})",
    "def inner(v):\n    return v * ({1})\nz = inner({0})",
)
_OF_FUNCTION = (
    "ms.grad({f})({x}, {y})", "ms.grad({f}, (0, 1))({x}, {y})", "ms.grad({f}, grad_position=1)({x}, {y})",
    "ms.value_and_grad({f})({x}, {y})", "ops.value_and_grad({f}, (0, 1))({x}, {y})", "ops.grad({f})({x}, {y})",
    "ops.GradOperation()({f})({x}, {y})", "ops.GradOperation(get_all=True)({f})({x}, {y})",
    "ms.grad({f}, (0, 1), return_ids=True)({x}, {y})",
)  # fmt: skip
_OF_WEIGHTS = (
    "ms.grad({n}, None, {n}.trainable_params())({x})", "ms.value_and_grad({n}, 0, {n}.trainable_params())({x})",
    "ms.grad({n}, None, {n}.y)({x})",
    "ops.GradOperation(get_by_list=True)({n}, ms.ParameterTuple({n}.trainable_params()))({x})",
    "ops.GradOperation(get_all=True, get_by_list=True)({n}, ms.ParameterTuple({n}.trainable_params()))({x})",
)  # fmt: skip


def _body(draft, result):
    return f"{draft.pick(*_BODIES).format(draft.pick(*_TERMS), draft.pick(*_TERMS))}\nreturn {result}"


def _differentiated(draft, result):
    body = _body(draft, result)
    return f"{draft.cell('x, y', body)}()" if draft.chance(0.4) else draft.function("x, y", body)


def _inputs(draft):
    """New ones, as the graph of a later gradient must not depend on earlier steps."""
    x, y = (draft.fresh(shape, ["float32"]) for shape in (draft.pick(MATRIX, VECTOR), VECTOR))
    return {"x": draft.carried(x), "y": draft.carried(y)}


def gradient_of_inputs(draft):
    function = _differentiated(draft, draft.pick("z", "z.sum()", "z.mean()", "z, x * 2", "[z.sum(), y]"))
    draft.note(draft.pick(*_OF_FUNCTION).format(f=function, **_inputs(draft)))


def gradient_with_extras(draft):
    function = _differentiated(draft, draft.pick("z.sum(), z", "z.sum(), z, x", "z, y * 2"))
    taker = draft.pick("ms.grad", "ms.value_and_grad")
    draft.note("{0}({1}, (0, 1), has_aux=True)({x}, {y})".format(taker, function, **_inputs(draft)))


def gradient_with_seed(draft):
    forms = (
        "ops.GradOperation(get_all=True, sens_param=True)({f})({x}, {y}, Tensor(1.5))",
        "ms.vjp({f}, {x}, {y})[1](Tensor(1.5))",
        "ms.jvp({f}, ({x}, {y}), ({x} * 0.5, {y} + 1))",
    )
    draft.note(draft.pick(*forms).format(f=_differentiated(draft, "z.sum()"), **_inputs(draft)))


def second_gradient(draft):
    of_powers = f"return (x * x * y * {draft.pick('x', 'y', 'ops.tanh(x)', '(x + y)')}).sum()"
    function = _differentiated(draft, "(z * z).sum()") if draft.is_graph else draft.function("x, y", of_powers)
    draft.note("ms.grad(ms.grad({0}), {1})({x}, {y})".format(function, draft.pick(0, 1), **_inputs(draft)))


def gradient_of_weights(draft):
    members = f'self.y = Parameter({draft.constructor(VECTOR, "float32")}, name="y")'
    members += draft.pick("", '\nself.unused = Parameter(ops.ones(2), name="unused")')
    net = draft.name("net")
    draft.run(f"{net} = {draft.cell('x', 'y = self.y * 1' + chr(10) + _body(draft, 'z.sum()'), members)}()")
    draft.note(draft.pick(*_OF_WEIGHTS).format(n=net, x=_inputs(draft)["x"]))


def gradient_of_container(draft):
    container, first, second = draft.pick(
        ("({x}, {y})", "[0]", "[1]"), ("[{x}, {y}]", "[0]", "[1]"), ('{{"a": {x}, "b": {y}}}', '["a"]', '["b"]'),
        ("collections.OrderedDict(a={x}, b={y})", '["a"]', '["b"]'), ("(({x},), {y})", "[0][0]", "[1]"),
    )  # fmt: skip
    function = draft.function("given", f"x, y = given{first}, given{second}\n{_body(draft, 'z.sum()')}")
    argument = draft.pick("{}", "ms.mutable({})" if draft.is_graph else "{}").format(container.format(**_inputs(draft)))
    draft.note(f"ms.grad({function})({argument})")


def gradient_inside_a_cell(draft):
    function = draft.function("pair", f"x, y = pair\n{_body(draft, 'z.sum()')}", is_near=True)
    cell = draft.cell("x, y", f"return ms.grad({function})((x, y * 2))", is_near=True)
    draft.note("{0}()({x}, {y})".format(cell, **_inputs(draft)))


def gradient_of_other_dtypes(draft):
    x, y = draft.fresh(VECTOR, ["float16", "float32", "float64"]), draft.fresh(draft.pick(VECTOR, ()))
    function = draft.function("x, y", f"return {draft.pick('x * y', 'x + y', '(x * x - y).sum()')}")
    positions = draft.pick(0, (0, 1)) if "float" in y.dtype else 0
    draft.note(f"ms.value_and_grad({function}, {positions})({x.name}, {y.name})")


def training_steps(draft):
    members = f'self.y = Parameter({draft.constructor(VECTOR, "float32")}, name="y")'
    net, step, x = draft.name("net"), draft.name("step"), _inputs(draft)["x"]
    draft.run(f"{net} = {draft.cell('x', 'y = self.y * 1' + chr(10) + _body(draft, 'z.mean()'), members)}()")
    optimizer = draft.pick("nn.SGD({}, 0.125)", "nn.Momentum({}, 0.125, 0.5)").format(f"{net}.trainable_params()")
    draft.run(f"{step} = nn.TrainOneStepCell({net}, {optimizer})")
    draft.note(f"{step}({x})", f"{net}.y")
