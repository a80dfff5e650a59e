"""Mixed dtypes, 0-D tensors, Python's numbers, and the errors that operators raise."""

from ..draft import DTYPES, FLOATS, INTEGERS, MATRIX, SCALAR, VECTOR

_EXACT = ("{a} + {b}", "{a} - {b}", "{a} * {b}", "ops.add({a}, {b})", "ops.maximum({a}, {b})", "ops.minimum({a}, {b})")
_OTHERS = (
    "{a} / {b}", "{a} // {b}", "{a} % {b}", "{a} > {b}", "{a} <= {b}", "{a} == {b}", "{a} != {b}", "ops.mul({a}, {b})",
    "ops.sub({a}, {b})", "ops.div({a}, {b})", "ops.less({a}, {b})", "ops.equal({a}, {b})", "{a}.add({b})",
    "{a}.sub({b})", "{a}.mul({b})", "{a}.maximum({b})", "ops.Add()({a}, {b})", "ops.Mul()({a}, {b})",
    "ops.where({a} > 1, {a}, {b})", "ops.clamp({a}, min={b})", "ops.stack([{a}.sum(), {b}.sum()])",
)  # fmt: skip
_WITH_NUMBER = (
    "{a} + N", "N - {a}", "{a} - N", "{a} * N", "N * {a}", "{a} / N", "N / {a}", "{a} // N", "{a} % N", "{a} > N",
    "{a} == N", "{a} ** 2", "ops.mul({a}, N)", "ops.maximum({a}, N)", "ops.clamp({a}, max=N)",
    "ops.masked_fill({a}, {a} > 1, N)",
)  # fmt: skip
_OF_ONE = """abs ceil cos cumsum erf exp floor isfinite isnan log1p mean neg ones_like prod reciprocal relu round
sigmoid sign sin square sum tanh zeros_like""".split()  # noqa: SIM905
_REDUCTIONS = (
    "{a}.mean()", "{a}.sum()", "{a}.max()", "{a}.min()", "{a}.sum(axis=-1)", "{a}.mean(axis=0)", "{a}.argmax(axis=-1)",
    "({a} > 1).any()", "{a}.all()",
    "({a} * 1.0).std()", "({a} * 1.0).var()", "ops.ReduceSum()({a}, 0)", "ops.ReduceMean()({a})",
    "ops.amax({a}, -1)", "ops.softmax({a}, -1)", "ops.norm({a})", "{a}.cumsum(-1)", "ops.sort({a})[0]", "-{a}",
    "abs({a})", "{a}.T", "ops.matmul({a}, {a}.T)", "ops.count_nonzero({a})", "ops.logical_not({a})",
)  # fmt: skip
_REFUSED = (
    "{m}.reshape(4, 2)", "{m} + ops.ones((2, 2))", "ops.matmul({m}, {m})", "ops.concat([{m}, {m}.T], 0)",
    "{m}.sum(axis=3)", "{m}[5]", "ops.broadcast_to({m}, (2, 4))", "{m}.transpose(0, 1, 2)", "ops.stack([{m}, {m}[0]])",
    "float({m})", "bool({m})", "{m}.item()", "ops.expand_dims({m}, 5)",
)  # fmt: skip


def two_tensors(draft):
    a, b = draft.tensor(), draft.tensor()
    draft.note(draft.computed(draft.pick(*_EXACT, *_OTHERS), a=a, b=b))


def with_zero_rank(draft):
    sort = draft.pick(FLOATS, FLOATS, INTEGERS)
    pair = [draft.tensor(draft.pick(MATRIX, VECTOR), sort), draft.tensor(SCALAR, sort)]
    draft.random.shuffle(pair)
    draft.note(draft.computed(draft.pick(*_EXACT, *_OTHERS), a=pair[0], b=pair[1]))


def result_used_later(draft):
    a, b = draft.tensor(None, FLOATS), draft.tensor()
    result = draft.keep(draft.computed(draft.pick(*_EXACT), a=a, b=b), max(a.shape, b.shape, key=len), a.dtype)
    draft.note(result.name)


def with_number(draft):
    number = draft.pick("2", "3", "0.5", "1.5", "1")
    draft.note(draft.computed(draft.pick(*_WITH_NUMBER).replace("N", number), a=draft.tensor()))


def half_with_large_number(draft):
    form = draft.pick("{a} * N", "N * {a}", "{a} / N", "{a} + N", "ops.mul({a} * 0.25, N)", "({a} - {a}) * N")
    number = draft.pick("65536", "1e5", "-1e9", "2 ** 16", "1024.0", "1e-8")
    draft.note(draft.computed(form.replace("N", f"({number})"), a=draft.tensor(None, ["float16"])))


def function_of_any_dtype(draft):
    name = draft.pick(*_OF_ONE)
    arguments = ["0"] if name == "cumsum" else []
    form = draft.pick(f"ops.{name}({', '.join(['{a}', *arguments])})", f"{{a}}.{name}({', '.join(arguments)})")
    draft.note(draft.computed(form, a=draft.tensor(draft.pick(MATRIX, VECTOR))))


def reduction_of_any_dtype(draft):
    draft.note(draft.computed(draft.pick(*_REDUCTIONS), a=draft.tensor(MATRIX, (*DTYPES, "uint8"))))


def mask_as_number(draft):
    x = draft.tensor(MATRIX, FLOATS + INTEGERS)
    mask = draft.keep(f"{x.name} > 1", MATRIX, "bool_")
    forms = ("1 - {m}", "{m} * {x}", "{x} - {m}", "{m}.sum()", "{m}.sum() / 6", "{x} * ~{m}", "{x}[{m}]", "{m} * 2.0")
    draft.note(draft.computed(draft.pick(*forms), m=mask, x=x))


def python_number_of_tensor(draft):
    x = draft.carried(draft.tensor(SCALAR, DTYPES))
    forms = ("float({})", "int({})", "bool({})", "{}.item()", "{}.asnumpy().tolist()", '"%.3f" % {}', "str({})")
    draft.note(draft.pick(*forms, "1 if {} > 1 else 0", "round(float({}), 1)", "{}.shape", "{}.size").format(x))


def caught_error(draft):
    matrix, kind = draft.tensor(MATRIX, ["float32"]), draft.pick("ValueError", "ValueError", "(TypeError, ValueError)")
    outcome, attempt = draft.name("outcome"), draft.pick(*_REFUSED).format(m=matrix.name)
    draft.run(f"""
        try:
            {outcome} = {attempt}
        except {kind}:
            {outcome} = "caught"
    """)
    draft.note(outcome)
