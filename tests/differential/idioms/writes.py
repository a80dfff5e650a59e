"""Other names for a tensor, and what a write through one does to the others."""

from ..draft import FLOATS, INTEGERS, MATRIX, VECTOR

_RELATIVES = (
    "{}", "{}.reshape(3, 2)", "{}.view(3, 2)", "{}.flatten()", "{}[0]", "{}[:, 1]", "{}[0:1]", "{}.T", "{}.copy()",
    "{} + 0", "{}.astype({}.dtype)", "{}.squeeze()", "{}.expand_dims(0)", "ops.stop_gradient({})", "copy.copy({})",
    "ops.flatten({})", "nn.Flatten()({})", "ops.gather({}, Tensor(1), 0)", "ops.dropout({}, 0.0)",
    "ops.transpose({}, (1, 0))", "ops.split({}, 1)[0]", "ops.identity({})",
    "ops.cast({}, {}.dtype)", "{}.float()", "ops.tile({}, (1, 1))", "{}.contiguous()", "ops.broadcast_to({}, (2, 3))",
)  # fmt: skip
_WRITES = ("{}[0] = 7", "{}[:] = 7", "{}[-1] += 1", "{} += 1", "{} *= 2", "{}[0:1] = 0", "{} = {} + 1")


def _fill(form, name):
    return form.replace("{}", name)


def write_through_relative(draft):
    x, other = draft.fresh(MATRIX, FLOATS + INTEGERS), draft.name("other")
    draft.run(f"{other} = {_fill(draft.pick(*_RELATIVES), x.name)}")
    draft.run(_fill(draft.pick(*_WRITES), draft.pick(other, other, x.name)))
    draft.note(x.name, other)


def write_in_helper(draft):
    x = draft.fresh(MATRIX, FLOATS + INTEGERS)
    relative = _fill(draft.pick("{}", "{}", *_RELATIVES), x.name)
    function = draft.function("x", f"{_fill(draft.pick(*_WRITES), 'x')}\nreturn x")
    draft.note(f"{function}({relative})", x.name)


def write_in_cell(draft):
    x, write = draft.fresh(MATRIX, FLOATS), _fill(draft.pick(*_WRITES), "y")
    cell = draft.cell("x", f"kept = x * 2\ny = {_fill(draft.pick(*_RELATIVES[:9]), 'kept')}\n{write}\nreturn kept, y")
    draft.note(f"{cell}()({draft.carried(x)})", x.name)


def write_of_other_dtype(draft):
    x, row = draft.fresh(MATRIX), draft.tensor(draft.pick(VECTOR, ()), (*FLOATS, "int32"))
    index = draft.pick("0", "-1, :", "Tensor([1])", ":", "...", "[0, 1]")
    draft.run(f"{x.name}[{index}] = {draft.pick(f'{row.name}.abs()', '1.5', '2', '[1, 2, 3]')}")
    draft.note(x.name)


def swap_rows(draft):
    x = draft.fresh(MATRIX, FLOATS + INTEGERS).name
    forms = ("{}[0], {}[1] = {}[1], {}[0]", "{}[:, 1:] = {}[:, :-1].copy()", "{}[[0, 1]] = {}[[1, 0]]")
    draft.run(_fill(draft.pick(*forms), x))
    draft.note(x)


def parameter_update(draft):
    weight, before = draft.name("weight"), draft.name("before")
    draft.run(f'{weight} = Parameter({draft.constructor(VECTOR, "float32")}, name="{weight}")')
    draft.run(f"{before} = {_fill(draft.pick('{}.clone()', '{}.copy()', '{} * 1', '{}.asnumpy().copy()'), weight)}")
    forms = ("{}.set_data({} * 2)", "ops.assign({}, {} + 1)", "ops.assign_add({}, {})", "{}[0] = 7.0", "{} += 1")
    draft.run(_fill(draft.pick(*forms), weight))
    draft.note(weight, before)


def state_in_cell(draft):
    update = draft.pick("self.count += x", "self.count = self.count + x", "ops.assign_add(self.count, x)")
    members = f'self.count = Parameter({draft.constructor(VECTOR, "float32")}, name="count", requires_grad=False)'
    result = draft.pick("self.count * 1", "self.count + x", "x")
    net, x = draft.name("net"), draft.fresh(VECTOR, ["float32"])
    draft.run(f"{net} = {draft.cell('x', f'{update}; return {result}', members)}()")
    draft.note(f"[{net}({x.name}) for _ in range(2)]", f"{net}.count")
