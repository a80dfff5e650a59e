"""Sparse tensors."""

import numpy as np

from ..case import case, each, floats, given

MAKE = """
def coo(values, places=((0, 1), (1, 0), (1, 2))):
    return ms.COOTensor(Tensor(places), values, (3, 4))

def csr(values, columns=(1, 0, 2)):
    return ms.CSRTensor(Tensor([0, 1, 3, 3], ms.int32), Tensor(columns, ms.int32), values, (3, 4))

def parts(sparse):
    return sparse.to_tuple()
"""
OF_VALUES = """abs acos asin asinh atan atanh ceil cos cosh exp expm1 floor inv isfinite isinf isnan log log1p neg
relu relu6 round sigmoid sin sinh softsign sqrt square tan tanh"""
OTHER = "((0, 1), (1, 1), (2, 3))"
VALUES = {"x": floats(3), "y": floats(3, 4), "prelude": MAKE}


def dense(x):
    matrix = np.zeros((3, 4), x.dtype)
    matrix[[0, 1, 1], [1, 0, 2]] = x
    return matrix


def merged(x):
    return np.array([x[1], x[0] + x[2]])


CASES = [
    case(
        "a, b = coo(x), csr(x)\n"
        + each(
            *(f"ops.coo_{name}(a).values, ops.csr_{name}(b).values" for name in OF_VALUES.split()),
            "parts(ops.coo_acosh(coo(x + 1))), parts(ops.csr_acosh(csr(x + 1)))",
        ),
        x=floats(3, low=0.1, high=0.9),
        prelude=MAKE,
        grad=False,
    ),
    case(
        f"a, b = coo(x), coo(y[0, :3], {OTHER})\n"
        + each(
            "a.shape, a.dtype, a.size, a.itemsize, a.ndim, a.indices, parts(a.astype(ms.float64)), parts(a.abs()), "
            "parts(-a)",
            "a.to_dense(), parts(a + b), parts(a - b), a + y, a - y, parts(a * y), parts(a / y), "
            "parts(a.add(b, Tensor(0.8)))",
            "parts(ops.coo_add(a, -a, Tensor(0.0))), parts(ops.coo_concat([a, b], -1)), parts(ops.coo_concat((a, b)))",
            "coo(x, ((2, 1), (0, 3), (2, 1))).to_dense()",
            "parts(ms.COOTensor(coo_tensor=a))",
            "parts(ops.relu(y).to_coo()), isinstance(a, ms.COOTensor), isinstance(a, Tensor)",
            "parts(ops.dense_to_sparse_coo(ops.relu(y)))",
        ),
        **VALUES,
        grad=False,
        host=True,
    ),
    case(
        "a, b = csr(x), csr(y[0, :3], (1, 1, 3))\n"
        + each(
            "a.shape, a.size, a.indptr, parts(a.astype(ms.int32)), parts(a.abs()), parts(-a), a.to_dense(), "
            "ops.csr_to_dense(a)",
            "parts(ops.csr_to_coo(a)), parts(a + b), parts(a - b), parts(a.add(b, Tensor(2.0), Tensor(0.5)))",
            "parts(ops.csr_add(a, a, Tensor(1.0), Tensor(-1.0))), a * 2, ops.csr_div(a, Tensor([2.0])), "
            "parts(ops.csr_softmax(a, ms.float32))",
            "parts(ops.relu(y).to_csr()), parts(ops.dense_to_sparse_csr(ops.relu(y)))",
        ),
        **VALUES,
        grad=False,
        host=True,
    ),
    case(
        "a = csr(x)\n(a * y).values, ops.csr_mul(a, y[:1]).to_dense(), (a / y).to_dense(), a.sum(1), "
        "ops.csr_reduce_sum(a, -1), "
        "ops.csr_mv(a, y[:1].T), a.mm(y.T), a.mm(y.T.to_csr()).to_dense(), (coo(x) * y).to_dense(), "
        "ops.csr_mm(a, a, True).to_dense(), coo(x.flip((0,)), ((1, 2), (1, 0), (0, 1))).to_csr().to_coo().to_dense(), "
        "ops.csr2coo(a.indptr, 3), ops.coo2csr(Tensor([0, 2, 2], ms.int32), 4)",
        **VALUES,
        host=True,
        numpy=lambda x, y: (
            (dense(x) * y)[[0, 1, 1], [1, 0, 2]],
            dense(x) * y[:1],
            dense(x) / y,
            *[dense(x).sum(1, keepdims=True)] * 2,
            dense(x) @ y[:1].T,
            dense(x) @ y.T,
            dense(x) @ y.T,
            dense(x) * y,
            dense(x).T @ dense(x),
            dense(x),
            np.int32([0, 1, 1]),
            np.int32([0, 1, 1, 3, 3]),
        ),
    ),
    case(
        "at = Tensor([[0, 1], [1, 0], [1, 2]])\n"
        + each(
            "ops.SparseToDense()(at, x, (3, 4)), ops.SparseTensorDenseAdd()(at, x, Tensor([3, 4]), y)",
            "ops.SparseTensorDenseMatmul(False, True)(at, x, (3, 4), y), "
            "ops.SparseTensorDenseMatmul(True)(at, x, (3, 4), y)",
            "ops.SparseSlice()(at, x, Tensor([3, 4]), Tensor([1, 1]), Tensor([4, 2]))",
        ),
        x=floats(3),
        y=floats(3, 4),
        host=True,
    ),
    case(
        "ops.coalesce(at, x, Tensor([3, 4])), ops.Coalesce()(at, x, Tensor([3, 4]))[1], "
        "ms.COOTensor(at.T, x, (3, 4)).coalesce().values",
        at=given([[2, 0, 2], [1, 3, 1]], "int64"),
        x=floats(3),
        host=True,
        numpy=lambda at, x: ((at[:, [1, 0]], merged(x), np.int64([3, 4])), merged(x), merged(x)),
    ),
    case(
        each(
            "ms.grad(lambda a: a.values.square().sum())(coo(x)), ms.grad(lambda v: coo(v * v))(x)",
            "ops.GradOperation(get_all=True)(lambda v, a: (a.values * v).sum())(y[0, :3], coo(x))",
            "ms.grad(lambda v: (coo(v) + y).square().sum() + ops.csr_sin(csr(v)).values.sum())(x)",
        ),
        **VALUES,
        grad=False,
        host=True,
    ),
    case("ms.COOTensor(Tensor([[0, 1]]), x, (3, 4))", x=floats(3), raises=True),
    case("ms.CSRTensor(Tensor([0, 3]), Tensor([0, 1, 2]), x, (3, 4))", x=floats(3), raises=True),
]
