"""NumPy on either side of a tensor."""

from ..draft import FLOATS, INTEGERS, MATRIX, SCALAR, VECTOR

_OF_TENSOR = (
    "np.mean({}.asnumpy())", "np.array({})", "np.asarray({}).sum()", "np.argmax({}.asnumpy(), axis=-1)",
    "{}.asnumpy().max(0)", "{}.asnumpy().std()", "{}.asnumpy().T", "np.abs({}.asnumpy())", "{}.numpy().size",
    "np.concatenate([{}.asnumpy()] * 2)", "{}.asnumpy().astype(np.float32)", "{}.asnumpy().transpose()", "{}.tolist()",
)  # fmt: skip
_SCALARS = ("np.sqrt(4)", "np.float32(0.5)", "np.float64(1.5)", "np.int64(2)", "np.prod((1, 2))", "np.mean([1, 2])")


def array_beside_tensor(draft):
    x, array = draft.tensor(None, FLOATS + INTEGERS), draft.name("array")
    draft.run(f"{array} = {draft.array(VECTOR, draft.pick(*FLOATS, *INTEGERS))}")
    sides = [array, draft.carried(x)]
    draft.random.shuffle(sides)
    draft.note(draft.pick(" + ", " - ", " * ", " / ", " > ").join(sides))


def numpy_scalar_beside_tensor(draft):
    sides = [draft.pick(*_SCALARS), draft.carried(draft.tensor(None, (*FLOATS, *INTEGERS, "uint8")))]
    draft.random.shuffle(sides)
    draft.note(draft.pick(" + ", " * ", " / ").join(sides))


def numpy_reads_tensor(draft):
    draft.note(draft.pick(*_OF_TENSOR).format(draft.carried(draft.tensor(MATRIX))))


def tensor_from_numpy(draft):
    array, scalar = draft.array(draft.pick(VECTOR, MATRIX), draft.pick(*FLOATS, *INTEGERS)), draft.pick(*_SCALARS)
    forms = (f"{array} * {scalar}", f"{array} / {scalar}", f"{array}.sum()", f"{array}[::-1]", scalar, f"list({array})")
    draft.note(f"Tensor({draft.pick(*forms)})")


def array_of_tensors(draft):
    dtypes = [draft.pick(*FLOATS, *INTEGERS)]
    items = f"[{draft.tensor(SCALAR, dtypes).name}, {draft.tensor(SCALAR, dtypes).name}]"
    forms = ("np.mean([each.asnumpy() for each in {}])", "np.array([float(each) for each in {}])", "Tensor({})")
    draft.note(draft.pick(*forms, "np.array({})").format(items))


def same_helper_for_both(draft):
    body = draft.pick("x.max(axis=0)", "x.std()", "x.size", "x.transpose()", "x.mean(axis=1)", "x[::-1]", "x.copy()")
    function, x = draft.function("x", f"return {body}"), draft.tensor(MATRIX, ["float32"])
    draft.note(f"{function}({draft.carried(x)})", f"{function}({x.name}.asnumpy())")


def numpy_index(draft):
    x = draft.carried(draft.tensor(MATRIX))
    index = draft.pick("np.array([1, 0])", "np.int64(1)", "Tensor([1, 0])", "Tensor(1), 2", ":, [2, 0]", "::-1")
    draft.note(f"{x}[{index}]")
