"""Subscripts, slices, gathers, scatters and masks."""

import numpy as np

from ..case import bools, case, floats, given, ints

MATRIX, CUBE, MASK = floats(3, 2), floats(2, 3, 4), bools(3, 2)
ROWS, PAIRS = given([2, 0], "int32"), given([[2, 1], [0, 0]], "int32")
REPEATED_ROWS, REPEATED_PAIRS = given([2, 0, 2], "int32"), given([[2, 1], [0, 0], [2, 1]], "int32")
ELEMENTS = given([[1], [0], [-1]], "int32")
TABLE = "Parameter(Tensor(np.zeros((3, 2), np.float32)), name='table')"
UPDATES = ["Add", "Sub", "Mul", "Div", "Max", "Min"]


def divisors(*shape):
    return floats(*shape, low=0.5)


def assigned(x, key, value):
    x[key] = value
    return x


def added(x, key, value):
    np.add.at(x, key, value)
    return x


SUBSCRIPTS = [
    case("x[::-1], x[..., ::-2], x[1, 2:0:-1, None, 3:0:-2]", x=CUBE, grad=False),
    case("x[::-1, 0]", x=MATRIX, numpy=lambda x: x[::-1, 0]),
    case("x[i, ::-1]", x=MATRIX, i=ROWS, numpy=lambda x, i: x[i, ::-1]),
    case("y = x * 1\ny[::-1, 0] = v\ny", x=MATRIX, v=floats(3), numpy=lambda x, v: assigned(x, np.s_[::-1, 0], v)),
    case("y = x * 1\ny[i] = v\ny", x=MATRIX, i=ROWS, v=ints(2, 2)),
    case("y = x * 2\ny[0] = y[1] ** 2\ny[:, 0] = y[:, 0] * x[:, 1]\ny[2] = ops.sin(y[2]) + y[0].abs()\ny", x=MATRIX),
    case("y = x * 1\ny[0] = [7, 8]\ny[1] = (1, 2)\ny", x=MATRIX),
    case("y = x * 1\ny[0, :, [0, 1]] = v\ny", x=CUBE, v=floats(2, 3), grad=False),
    case("self.w[0] = 2.0\nself.w[1:, 1] = v\nself.w * 1", w=TABLE, v=floats(2), grad=False),
]

SLICES = [
    *(
        case(code, x=CUBE)
        for code in [
            "ops.Slice()(x, (1, 1, 1), (1, 2, 3)), ops.slice(x, (0, 0, 2), (2, 1, 2)), ops.narrow(x, 1, 1, 2)",
            "ops.StridedSlice()(x, (0, 1, 0), (2, 9, -1), (1, 1, 2)), ops.StridedSlice()(x, (1,), (2,), (1,))",
            "ops.StridedSlice(shrink_axis_mask=2)(x, (0, 1, 0), (2, 2, 3), (1, 1, 1))",
            "ops.StridedSlice(shrink_axis_mask=1)(x, (-1, 0), (0, 2), (1, 1))",
        ]
    ),
    # MindSpore cannot differentiate these.
    *(
        case(code, x=CUBE, grad=False)
        for code in [
            "ops.Slice()(x, (1, 1, 1), (1, 2, -1)), ops.slice(x, (0, 0, 2), (-1, 1, 2))",
            "ops.StridedSlice(begin_mask=2, end_mask=4)(x, (1, 2, 1), (2, 2, 2), (1, 1, 1))",
            "ops.StridedSlice(ellipsis_mask=2)(x, (1, 0, 1), (2, 0, 3), (1, 1, 1))",
            "ops.StridedSlice(new_axis_mask=1)(x, (0,), (2,), (1,))",
            "ops.StridedSlice(begin_mask=2, shrink_axis_mask=2)(x, (0, 1), (2, 2), (1, 1))",
            "ops.strided_slice(x, (0, 2, 3), (1, 0, 0), (1, -1, -2))",
            "ops.strided_slice(x, (0, 1, 3), (1, 0, 0), (1, -1, -1), 2, 4)",
        ]
    ),
    # MindSpore's gradient overlooks the masks.
    case("ops.StridedSlice(1, 2)(x, (2, 1), (2, 1), (1, 1))", x=MATRIX, numpy=lambda x: x[:2, 1:]),
]

GATHERS = [
    *(
        case(
            f"{gather}(x, i, 0), {gather}(x, i, 1), {gather}(x, i, 2), {gather}(x, i, -1), {gather}(x, i, -2)",
            x=floats(2, 2, 2),
            i=given([[1], [0], [1]], "int32"),
        )
        for gather in ("ops.gather", "ops.Gather()")
    ),
    case("x.gather(i, 0), x.gather(i, axis=1), x.gather(input_indices=i, axis=-1)", x=floats(3, 3), i=PAIRS),
    case("ops.gather(x, i, 0)", x=MATRIX, i=given([-1, 1], "int64"), grad=False),
    case("ops.gather(x, i, 0)", x=MATRIX, i=given(1, "int32"), host=True),
    case("ops.gather(x, i, 0)", x=MATRIX, i=given([3], "int32"), raises=True),
    case("ops.gather(x, i, 1, 1), ops.Gather(batch_dims=1)(x, i, 2), x.gather(i, 2, -1)", x=CUBE, i=PAIRS, grad=False),
    case("ops.gather(x, i, axis=2, batch_dims=1)", x=CUBE, i=PAIRS),
    case("ops.GatherV2()(x, i, 0), ops.SparseGatherV2()(x, i, 0)", x=MATRIX, i=ROWS, numpy=lambda x, i: (x[i], x[i])),
    case(
        "ops.gather(x, i, 0), ops.Gather()(x, i, -1), x.gather(i, 1)",
        x=MATRIX,
        i=given([[1, 5], [-1, -4]], "int32"),
        dialect="2.0",
        grad=False,
    ),
    case("ops.Gather()(x, i, 0), ops.gather(x, i, 0)", x=MATRIX, i=given([1, 2], "int32"), dialect="2.0"),
    case(
        "ops.GatherD()(x, 1, i), ops.gather_d(x, -1, i), ops.gather_elements(x, dim=1, index=i)", x=MATRIX, i=ELEMENTS
    ),
    case("x.gather(1, i), x.gather(dim=1, index=i), x.gather_elements(1, i)", x=MATRIX, i=ELEMENTS),
    case("ops.GatherNd()(x, i), ops.gather_nd(x, i[:, :1]), x.gather_nd(i)", x=floats(3, 2, 2), i=REPEATED_PAIRS),
    case("ops.gather_nd(x, i)", x=CUBE, i=given([1, 2], "int32"), grad=False),
    case("ops.index_select(x, 0, i), x.index_select(0, i), x.index_select(axis=0, index=i)", x=MATRIX, i=ROWS),
    case("x.take(i), x.take(i, axis=0), x.take(i, 0, 'wrap')", x=MATRIX, i=given([-1, 7, 1], "int32")),
]

SCATTERS = [
    case("ops.ScatterNd()(i, u, (3, 2)), ops.scatter_nd(i[:, :1], u, (4,))", i=REPEATED_PAIRS, u=floats(3)),
    case("ops.scatter_nd(i, u, (3, 2))", i=given([[[2]], [[0]]], "int64"), u=floats(2, 1, 2)),
    case("ops.scatter_nd(i, u, (3, 2))", i=given([[0, 2]], "int32"), u=floats(1), raises=True),
    case("ops.TensorScatterUpdate()(x, i, u), ops.tensor_scatter_update(x, i, u)", x=MATRIX, i=PAIRS, u=floats(2)),
    *(
        case(
            f"ops.TensorScatter{how}()(x, i, u), ops.tensor_scatter_{how.lower()}(x, i, u), "
            f"x.scatter_{how.lower()}(i, u)",
            x=MATRIX,
            i=PAIRS,
            u=divisors(2),
        )
        for how in UPDATES
    ),
    *(
        case(
            f"ops.tensor_scatter_{how.lower()}(x, i[:, None], u)",
            x=ints(3, 2, low=-90, high=90),
            i=REPEATED_ROWS,
            u=ints(3, 2, low=1, high=5),
        )
        for how in UPDATES
    ),
    case(
        "ops.tensor_scatter_elements(x, i, u, axis=1), ops.TensorScatterElements(1)(x, i, u)",
        x=MATRIX,
        i=ELEMENTS,
        u=floats(3, 1),
    ),
    case("ops.tensor_scatter_elements(x, i, u, reduction='add')", x=MATRIX, i=ints(2, 2), u=floats(2, 2), grad=False),
    case(
        "ops.scatter(x, 1, i, u), x.scatter(1, i, u), x.scatter(dim=1, index=i, src=u)",
        x=MATRIX,
        i=ints(3, 1, high=2),
        u=floats(3, 1),
        grad=False,
    ),
    case("ops.scatter(x, 1, i, 7.0)", x=MATRIX, i=ints(3, 1, high=2), grad=False),
    case("x.scatter_add(0, i, u)", x=floats(3), i=REPEATED_ROWS, u=floats(3), numpy=lambda x, i, u: added(x, i, u)),
    case(
        "y = x * 1\ny.scatter_(0, i, u)\ny", x=floats(3), i=ROWS, u=floats(2), numpy=lambda x, i, u: assigned(x, i, u)
    ),
    case(
        "y = x * 1\ny.scatter_(0, i, value=2.0, reduce='add')\ny",
        x=floats(3),
        i=REPEATED_ROWS,
        numpy=lambda x, i: added(x, i, 2),
    ),
    case("ops.index_fill(x, 0, i, 5.0), x.index_fill(0, i, -1.0)", x=MATRIX, i=ROWS, grad=False),
    *(
        case(f"{scatter}(self.w, i, u) * 1", w=TABLE, i=index, u=divisors(*shape), grad=False)
        for scatters, index, shape in [
            (["ops.ScatterUpdate()", "ops.scatter_update"], ROWS, (2, 2)),
            (["ops.ScatterNdUpdate(use_locking=False)", "ops.scatter_nd_update"], PAIRS, (2,)),
            ([f"ops.Scatter{how}()" for how in UPDATES], REPEATED_ROWS, (3, 2)),
            ([f"ops.scatter_{how.lower()}" for how in UPDATES if how != "Sub"], REPEATED_ROWS, (3, 2)),
            ([f"ops.ScatterNd{how}()" for how in UPDATES], REPEATED_PAIRS, (3,)),
            ([f"ops.scatter_nd_{how.lower()}" for how in UPDATES], REPEATED_PAIRS, (3,)),
            (["ops.IndexAdd(axis=0)"], REPEATED_ROWS, (3, 2)),
        ]
        for scatter in scatters
    ),
    case("ops.index_add(self.w, i, u, 1) * 1", w=TABLE, i=given([1], "int32"), u=floats(3, 1)),
    case("y = x * 1\nz = y.index_add(0, i, u, alpha=2)\ny, z", x=MATRIX, i=ROWS, u=floats(2, 2), grad=False),
    case("y = x * 1\nz = y.index_add(i, u, 0)\ny, z", x=MATRIX, i=ROWS, u=floats(2, 2), grad=False),
    case("y = x * 1\nops.scatter_nd_update(y, i, u)\ny", x=MATRIX, i=PAIRS, u=floats(2), grad=False),
]

MASKS = [
    *(
        case(code, x=MATRIX, m=MASK)
        for code in [
            "ops.Select()(m, x, -x), ops.select(m, x, 1.0), ops.where(m, x, x[0]), ops.where(m, 2, x)",
            "ops.where(m, 1.0, 0.0), ops.where(m, 1, 0), ops.where(m, x.int(), 1.5)",
            "ops.where(m, x.int(), Tensor(3)), ops.select(m, x, Tensor(0.5, ms.float64))",
            "x.where(m, -x), x.where(m, 0.0), x.select(m, -x)",
            "ops.masked_fill(x, m, -1.0), ops.MaskedFill()(x, m[0], 2.0), x[0].masked_fill(m, 9.0)",
            "x.masked_fill(m, float('-inf')), x.int().masked_fill(m, 2.5), x.masked_fill(m, x[0, 0])",
            "x.astype(ms.float16).masked_fill(m, -1e9)",
        ]
    ),
    case("y = x * 1\ny.masked_fill_(m, 3.0)\ny", x=MATRIX, m=MASK, numpy=lambda x, m: assigned(x, m, 3)),
    *(
        case(code, x=MATRIX, m=MASK, host=True)
        for code in [
            "ops.masked_select(x, m), ops.MaskedSelect()(x, m), x.masked_select(m)",
            "ops.nonzero(m), ops.NonZero()(m), m.nonzero(), ops.argwhere(m), m.argwhere()",
        ]
    ),
    case("x.select(1, 0)", x=MATRIX, grad=False),
    case("x.masked_scatter(m, u)", x=MATRIX, m=MASK, u=floats(6), grad=False),
    case(
        "ops.nonzero(m, as_tuple=True), m.nonzero(as_tuple=True)",
        m=MASK,
        host=True,
        numpy=lambda m: (m.nonzero(), m.nonzero()),
    ),
    *(
        case(f"ops.OneHot({axis})(i, 3, on, off)", i=given([[2, -1], [0, 5]], "int32"), on=given(0.9), off=given(0.05))
        for axis in ("", "axis=0", "1")
    ),
    case("ops.one_hot(i, 3), ops.one_hot(i, 3, 1.0, 0.0, axis=0), ops.one_hot(i, 3, on_value=5, off_value=-1)", i=ROWS),
    case("ops.sequence_mask(i, 3)", i=ROWS),
    case("ops.sequence_mask(i)", i=PAIRS, host=True),
]

CASES = [*SUBSCRIPTS, *SLICES, *GATHERS, *SCATTERS, *MASKS]
