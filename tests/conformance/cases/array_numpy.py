"""The constants of `mindspore.numpy`, and its functions that make, rearrange and index tensors."""

import numpy as np

from ..case import bools, case, floats, given, ints

X = floats(2, 3)

CASES = [
    *(
        case(code)
        for code in [
            "mnp.int8, mnp.int16, mnp.int32, mnp.int64, mnp.uint8, mnp.uint16, mnp.uint32, mnp.uint64",
            "mnp.float16, mnp.float32, mnp.float64, mnp.bool_, mnp.int_, mnp.uint, mnp.float_",
            "mnp.pi, mnp.inf, mnp.PINF, mnp.NINF, mnp.nan",
            "mnp.array([1, 2]), mnp.array(1.5), mnp.array([True]), mnp.array((1, 2), ms.int64), mnp.array(1, ndmin=2)",
            "mnp.asarray([[1.5], [2]]), mnp.asarray([1, 2], dtype='float32'), mnp.asarray([0.1], mnp.float64)",
            "mnp.zeros(2), mnp.zeros((2, 1), mnp.int32), mnp.zeros(2, int), mnp.zeros([1], dtype='float')",
            "mnp.ones(2), mnp.ones((2, 1), dtype=ms.bool_), mnp.ones(2, np.float64), mnp.empty((2, 1)).shape",
            "mnp.full((2,), 3), mnp.full(2, 1.5), mnp.full((2, 2), [1, 2]), mnp.full((1,), 2, dtype=ms.float32)",
            "mnp.arange(3), mnp.arange(2.5), mnp.arange(1, 4), mnp.arange(0, 5, 2), mnp.arange(3, dtype=ms.float32)",
            "mnp.arange(start=5, stop=0, step=-2), mnp.arange(0, 2, 0.5, dtype=ms.int32), mnp.arange(1, 1.3, 0.1)",
            "mnp.linspace(0, 1, 3), mnp.linspace(0, 1, 2, endpoint=False, retstep=True), mnp.linspace(2, 3, 1)",
            "mnp.linspace([0, 1], [2, 5], 3, axis=1), mnp.linspace(0, 5, 3, dtype=ms.int32), mnp.logspace(0, 2, 3)",
            "mnp.eye(2), mnp.eye(2, 3, 1, ms.int32), mnp.identity(2), mnp.tri(2), mnp.tri(3, 2, -1)",
            "mnp.rand(2, 1).shape, mnp.randn((2,)).dtype, mnp.randint(3).shape, mnp.randint(2, 3, (2,))",
        ]
    ),
    *(
        case(code, x=X)
        for code in [
            "mnp.array(x), mnp.asarray(x, ms.float64), mnp.copy(x), mnp.size(x), mnp.size(x, 1)",
            "mnp.zeros_like(x), mnp.ones_like(x, dtype=ms.int32), mnp.zeros_like([1, 2]), mnp.ones_like(x, shape=(1,))",
            "mnp.full_like(x, 2), mnp.full_like(x.int(), 1.5), mnp.empty_like(x).shape",
            "mnp.meshgrid(x[0], x[:, 0]), mnp.meshgrid(x[0], x[:, 0], sparse=True, indexing='ij')",
            "mnp.reshape(x, (3, 2)), mnp.reshape(x, -1), mnp.ravel(x), mnp.swapaxes(x, 0, 1), mnp.moveaxis(x, 0, 1)",
            "mnp.transpose(x), mnp.transpose(x, (0, 1)), mnp.expand_dims(x, 1), mnp.expand_dims(x, (0, -1))",
            "mnp.squeeze(x[None, :1]), mnp.squeeze(x[None, :1], axis=1)",
            "mnp.broadcast_to(x, (2, 2, 3)), mnp.broadcast_to(x[0], x.shape)",
            "mnp.atleast_1d(x[0, 0]), mnp.atleast_2d(x[0], x), mnp.atleast_3d(x)",
            "mnp.concatenate((x, -x)), mnp.concatenate([x, -x], axis=1), mnp.concatenate((x, -x), None)",
            "mnp.concatenate(x[None]), mnp.concatenate((x, x.int())), mnp.append(x, x[0]), mnp.append(x, x, 1)",
            "mnp.stack((x, -x)), mnp.stack([x, x.int()], axis=-1), mnp.stack(x, 1)",
            "mnp.hstack((x, -x)), mnp.vstack((x, x[0])), mnp.dstack((x, -x)), mnp.column_stack((x, x[:, 0]))",
            "mnp.split(x, 2), mnp.split(x=x, indices_or_sections=[1], axis=1), mnp.array_split(x, 2, 1)",
            "mnp.tile(x, (2, 1)), mnp.tile(x, 2), mnp.repeat(x, 2), mnp.repeat(x, [1, 2], axis=0)",
            "mnp.roll(x, 1), mnp.roll(x, -1, 1), mnp.roll(x, (1, 2), (0, 1)), mnp.roll(x, 1, (0, 1)), "
            "mnp.roll(x, (1, 1), 1)",
            "mnp.pad(x, 1), mnp.pad(x, ((1, 0), (0, 2)), constant_values=(7, 8))",
            "mnp.tril(x), mnp.triu(x, 1), mnp.tril(x[0]), mnp.diag(x, 1), mnp.diag(x[0]), mnp.diagonal(x, 1)",
        ]
    ),
    # MindSpore cannot differentiate a negative step, on which these are built.
    *(
        case(code, x=X, grad=False)
        for code in [
            "mnp.flip(x), mnp.flip(x, axis=1), mnp.flipud(x), mnp.fliplr(x), mnp.rot90(x), mnp.rot90(x, 2, (1, 0))",
            *(f"mnp.pad(x, ((1, 0), (4, 1)), '{mode}')" for mode in ("edge", "reflect", "symmetric", "wrap")),
        ]
    ),
    case("mnp.split(x, 2, 1)", x=X, raises=True),
    case("mnp.where(m, x, -x), mnp.where(m, 1, 0), mnp.where(m, x.int(), 0.5), mnp.where(x, 1.0, 0)", x=X, m=bools(3)),
    case("mnp.where(m, x.astype(ms.float16), 0.5)", x=X, m=bools(3)),
    case("mnp.take(x, i), mnp.take(x, i, 1, mode='wrap')", x=X, i=given([-1, 7], "int32")),
    case("mnp.take_along_axis(x, i, 1), mnp.take_along_axis(x, i[:, 0], None)", x=X, i=ints(2, 1)),
    case("mnp.full((2,), [1, 2], ms.float32)", numpy=lambda: np.float32([1, 2])),
    case("mnp.arange(16777217, 16777219)", numpy=lambda: np.int32([16777217, 16777218])),
    case("mnp.tril(x)", x=given([[1, 1e999], [2, 3]]), grad=False, numpy=lambda x: np.tril(x)),
]  # fmt: skip
