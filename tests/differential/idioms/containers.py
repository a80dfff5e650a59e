"""Tensors in Python's containers, and the built-in functions that are given them."""

from ..draft import FLOATS, INTEGERS, MATRIX, SCALAR, VECTOR

_OF_SCALARS = (
    "sum({})", "max({})", "min({})", "sorted({})", "sum({}) / 3", "any(each > 1 for each in {})",
    "functools.reduce(operator.add, {})", "functools.reduce(operator.mul, {})", "list(map(float, {}))",
    "[each * 2 for each in {}]", "dict(zip('abc', {}))", "sorted(range(3), key={}.__getitem__)",
)  # fmt: skip
_OF_TENSOR = (
    "list({})", "len({})", "sum({})", "[row.max() for row in {}]", "list(enumerate({}))", "tuple({}.shape) + (1,)",
    "{}.shape == (2, 3)", "list({}.shape)", "str({}.shape)", "{}.ndim", "{}.size", "copy.deepcopy({})",
    "[*{}][1]", "isinstance({}, Tensor)", "isinstance({}.shape, tuple)", "{}.max(axis=1)", "{}.transpose()",
)  # fmt: skip


def built_in_of_scalars(draft):
    dtypes = draft.pick(FLOATS, INTEGERS, ["float32"])
    items = ", ".join(draft.carried(draft.tensor(SCALAR, dtypes)) for _ in range(3))
    draft.note(draft.pick(*_OF_SCALARS).format(f"[{items}]"))


def built_in_of_tensor(draft):
    draft.note(draft.pick(*_OF_TENSOR).format(draft.carried(draft.tensor(MATRIX, FLOATS + INTEGERS))))


def running_total(draft):
    shape, total = draft.pick(SCALAR, VECTOR), draft.name("total")
    first, second = draft.tensor(shape, FLOATS), draft.tensor(None, FLOATS)
    start, entry = draft.pick(
        ("0", ""), ("0.0", ""), (first.name, ""), (f"[{first.name}]", "[0]"), (f'{{"loss": {first.name}}}', '["loss"]'),
        ("collections.defaultdict(float)", '["loss"]'), (f"types.SimpleNamespace(sum={first.name})", ".sum"),
        ("collections.Counter()", '["loss"]'),
    )  # fmt: skip
    draft.run(f"""
        {total} = {start}
        for each in ({first.name}, {second.name}):
            {total}{entry} {draft.pick("+=", "+=", "-=", "*=")} each
    """)
    draft.note(f"{total}{entry}", first.name, second.name)


def history_of_values(draft):
    x, history = draft.fresh(VECTOR, FLOATS), draft.name("history")
    draft.run(f"""
        {history} = {draft.pick("[]", "collections.deque(maxlen=2)")}
        for _ in range(3):
            {history}.append({draft.pick("{}", "{}.copy()", "{}[0]", "{}.sum()").format(x.name)})
            {x.name} {draft.pick("+=", "*=", "-=")} 2
    """)
    draft.note(f"list({history})")


def meter_in_a_class(draft):
    meter, values = draft.name("Meter"), [draft.tensor(SCALAR, FLOATS) for _ in range(2)]
    draft.define(f"""
        class {meter}:
            def __init__(self):
                self.total, self.last = {draft.pick("0", "0.0", "Tensor(0.0)")}, None

            def update(self, value, count=1):
                self.last = value
                self.total += {draft.pick("value", "value * count")}
    """)
    draft.run(f"{meter.lower()} = {meter}()")
    for value in values:
        draft.run(f"{meter.lower()}.update({draft.carried(value)})")
    draft.note(f"{meter.lower()}.total", f"{meter.lower()}.last", values[0].name)
