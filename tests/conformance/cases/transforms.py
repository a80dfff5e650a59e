"""Function transforms, hooks on gradients, and small top-level functions."""

from ..case import case, floats, given, ints

X, Y = floats(2), floats(2, 3)
FUNCTIONS = """
def pair(a, b):
    return a * a, b.sum(0) * a[0]


def single(a, b):
    return ops.sin(b).sum(0) * a[0]


def noted(a, b):
    return single(a, b), a * 2, b


def spread(a, b):
    return a * b


def total(a):
    return (a * a * a).sum()


def nested(both, c):
    return both[0] + both[1].sum() + c, c, 3


def moved(store, step):
    ops.assign_add(store, step)
    return store * 1


class Scaled(nn.Cell):
    def __init__(self):
        super().__init__()
        self.weight = Parameter(ops.ones(3))
        self.calls = Parameter(ops.zeros(1), requires_grad=False)

    def construct(self, row):
        return row * self.weight


class Counting(Scaled):
    def construct(self, row):
        ops.assign_add(self.calls, ops.ones(1))
        return row * self.calls
"""
HOOKS = """
def doubled(grads):
    return tuple(grad * 2 for grad in grads)


def cubed(grad):
    return grad * grad * grad


def bent(a):
    return ops.relu6(a) + ops.hardswish(a)


def packed(saved):
    return saved * 2


def unpacked(saved):
    return saved + 1


def partly_hooked(a):
    with ms.saved_tensors_hooks(packed, unpacked):
        square = a * a
    return square * a


@ms.register_saved_tensors_hooks(packed, unpacked)
def hooked(a):
    return a * a


class Square(nn.Cell):
    def construct(self, a):
        return a * a


def hooked_cell():
    cell = Square()
    cell.register_saved_tensors_hooks(unpacked, unpacked)
    cell.register_saved_tensors_hooks(packed, unpacked)
    return cell.set_grad()  # without which MindSpore's shortcut skips the hooks
"""
PRIVATE = """
from mindspore.dataset import vision as V
from mindspore.ops._primitive_cache import _get_cache_prim
from mindspore.train._utils import check_value_type
"""


def transformed(code, grad=False, **options):
    return case(code, x=X, y=Y, prelude=FUNCTIONS, grad=grad, **options)


def hook(code, **options):
    return case(code, x=X, y=Y, prelude=HOOKS, grad=False, **options)


CASES = [
    *(
        transformed(f"ms.{name}(pair, (1, 0))(x, y), ops.{name}(pair)(x, y), ms.{name}(noted, (0, 1), True)(x, y)")
        for name in ("jacrev", "jacfwd")
    ),
    transformed("ms.jacrev(single, (1,))(x, y)", grad=True),
    transformed("ms.jacfwd(ms.grad(total))(x), ms.jacrev(ms.grad(total))(x)"),
    transformed("ms.vmap(ms.jacrev(total))(y), ms.vmap(ms.grad(total), 1, 1)(y)"),
    transformed("ms.vmap(spread, (None, 1), -1)(x, y)", grad=True),
    transformed("ops.vmap(nested, ((0, -2), None), (1, None, 0))((x, y), x)"),
    transformed("ms.vmap(ms.vmap(total))(y)", grad=True),
    transformed("ms.vmap(self.net)(y)", net="Scaled()", grad=True),
    transformed("ms.vmap(self.net)(y)", net="Counting()"),
    transformed("ms.vmap(ms.grad(self.net, None, self.net.trainable_params()))(y)", net="Scaled()"),
    transformed("ms.vmap(moved)(self.store, y)", store="Parameter(ops.ones((2, 3)))"),
    transformed("ms.vmap(self.nets, None)(y), ms.vmap(self.nets)(y)", nets="nn.CellList([Scaled(), Scaled()])"),
    transformed("ms.vmap(single)(x, y.T)", raises=True),
    transformed("ms.vmap(single)(x, 2)", raises=True),
    transformed("ms.grad(pair, (0, 1), sens_param=True)(x, y, (x, y[0]))"),
    transformed("ms.value_and_grad(noted, has_aux=True, sens_param=True)(x, y, sens=y[1])"),
    transformed(
        """
        found = ms.grad(self.net, 0, self.net.trainable_params(), return_ids=True)(y)
        ms.get_grad(found, 0), ops.get_grad(found, self.net.weight)
        """,
        net="Scaled()",
    ),
    transformed("ms.get_grad(ms.grad(total, return_ids=True)(x), 1)", raises=True),
    transformed("nn.Jvp(pair)(x, y, (x, y)), nn.Jvp(total)(x, x), nn.Vjp(single)(x, y, y[0]), nn.Vjp(total)(x, x[0])"),
    case("self.op(x, y)[0] * 3, self.op(y)", x=X, y=Y, op="ops.HookBackward(doubled)", prelude=HOOKS),
    case("self.op(x) * 3", x=X, op="ops.InsertGradientOf(cubed)", prelude=HOOKS),
    case("self.op((x, y))", x=X, y=Y, op="ops.InsertGradientOf(doubled)", prelude=HOOKS),
    case("ms.vmap(bent)(x)", x=given([[0, 6, 3], [-3, 1, 7]]), prelude=HOOKS),
    hook("ms.grad(partly_hooked)(x)"),
    hook("ms.grad(hooked)(x)", dialect="2.10 graph"),
    hook("ms.grad(lambda a: self.net(a) * a)(x)", net="hooked_cell()"),
    case(
        "ms.is_tensor(x), ms.get_py_obj_dtype(1.5), ms.ms_memory_recycle(), ms.no_inline(ops.relu)(x)", x=X, grad=False
    ),
    case("ms.constexpr(abs)(-2), ms.get_level() in '01234'"),
    case("ms.frombuffer(bytearray(range(8)), dtype=ms.int16, count=2, offset=2)", host=True),
    case("ms.from_dlpack(ms.to_dlpack(x))", x=X, grad=False, host=True, numpy=lambda x: x),
    case(
        "check_value_type('x', x, Tensor)\n_get_cache_prim(ops.Softmax)(0)(x), ms.version.__version__",
        x=X,
        prelude=PRIVATE,
    ),
    case(
        "[V.ConvertColor(how)(x.asnumpy()) for how in (V.ConvertMode.COLOR_RGB2GRAY, V.ConvertMode.COLOR_BGR2RGBA)]",
        x=ints(2, 2, 3, high=256, dtype="uint8"),
        prelude=PRIVATE,
        host=True,
    ),
    case("ms.cfloat, ms.cdouble, ms.ushort, ms.uintc, ms.uintp"),
    case("ops.auto_generate.softplus_ext(x, 2), ops.function.nn_func.glu_ext(x)", x=X, grad=False),
    case("ops.function.nn_func.nll_loss_ext(y, Tensor([2, 0]))", y=Y),
]
