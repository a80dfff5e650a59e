"""Matrix products and linear algebra."""

import numpy as np

from ..case import case, floats, given, ints, layer

MATRICES = {"x": floats(2, 3), "y": floats(3, 2)}
BATCHES = {"x": floats(2, 2, 3), "y": floats(2, 3, 2)}
SQUARE = given([[2.0, 0.5, -1.0], [0.3, 1.5, 0.2], [-0.4, 0.7, 3.0]])
SYMMETRIC = given([[2.0, 0.5], [0.5, 1.5]])
TRANSPOSES = ("", "transpose_a=True", "transpose_b=True", "True, True")
GENERATED = "from mindspore.ops.auto_generate import BatchMatMulExt, MatMulExt"

CASES = [
    *(layer(f"ops.MatMul({settings})", floats(3, 3), floats(3, 3)) for settings in TRANSPOSES),
    *(layer(f"ops.BatchMatMul({settings})", floats(2, 1, 2, 2), floats(2, 1, 2, 2)) for settings in TRANSPOSES),
    layer(
        "ops.BatchMatMul(transpose_b=True)",
        floats(2, 2, 1, 3),
        floats(2, 1, 2, 3),
        numpy=lambda x, y: x @ y.swapaxes(2, 3),
    ),
    layer("ops.MatMul()", floats(2, 3), floats(2, 3), raises=True),
    *(
        case("ops.matmul(x, y), x.matmul(y)", x=floats(*left), y=floats(*right))
        for left, right in [((3,), (3,)), ((2, 3), (3,)), ((3,), (2, 3, 2)), ((2, 1, 2, 3), (2, 3, 1))]
    ),
    *(
        case(f"i = x.astype(ms.int32)\n{products}", x=ints(2, 2, low=-9000, high=9000))
        for products in (
            "ops.matmul(i, i), i @ i, i.matmul(i), i.mm(i), ops.mm(i, i), ops.MatMul(True)(i, i), mnp.matmul(i, i)",
            "ops.bmm(i[None], i[None]), ops.baddbmm(i[None], i[None], i[None]), ops.addmm(i, i, i), ops.mv(i, i[0])",
            "ops.inner(i, i), ops.tensor_dot(i, i, 1), ops.matrix_power(i, 2), ops.dense(i, i), mnp.inner(i, i)",
        )
    ),
    case("ops.mm(x, y), x.mm(y), ops.dot(x, y), x.dot(y), x.matmul(tensor2=y), ops.mv(x, x[0])", **MATRICES),
    case("ops.bmm(x, y), x.bmm(y), ops.dot(x, y), x.dot(y[0])", **BATCHES),
    case("MatMulExt()(x, y), BatchMatMulExt()(x, y)", prelude=GENERATED, **BATCHES, numpy=lambda x, y: (x @ y, x @ y)),
    *(
        case(f"ops.tensor_dot(x, y, {axes})", x=floats(2, 2, 3), y=floats(3, 2, 2))
        for axes in ("1", "(2, 0)", "((0, 2), (1, 0))", "[[1], [-1]]")
    ),
    case("ops.batch_dot(x, y), ops.batch_dot(x, y, (1, 2)), ops.batch_dot(x, x, 2)", **BATCHES),
    case("ops.batch_dot(x[:, 0], y), ops.batch_dot(x, x[:, 0]), ops.batch_dot(x[0], x[1])", **BATCHES),
    case(
        "ops.einsum('bij,bjk->bki', x, y), ops.Einsum('...ij->...j')((x,))",
        **BATCHES,
        numpy=lambda x, y: (np.einsum("bij,bjk->bki", x, y), x.sum(-2)),
    ),
    case("ops.outer(x, y), x.outer(y), ops.ger(x, y), ops.Ger()(x, y), ops.inner(x, x)", x=floats(2), y=floats(3)),
    case("ops.inner(x, x), ops.kron(x, y), ops.kron(x.T, y)", **MATRICES),
    case("ops.cross(x, y), x.cross(y, 1)", x=floats(3, 3), y=floats(3, 3)),
    case("ops.addmm(b, x, y, beta=0.5, alpha=2), b.addmm(x, y)", b=floats(2, 2), **MATRICES),
    case("ops.addmv(b, x, x[0], beta=0.5, alpha=2), b.addmv(x, x[1])", b=floats(2), x=floats(2, 3)),
    case("ops.addbmm(b, x, y, beta=0.5, alpha=2), b.addbmm(x, y)", b=floats(2, 2), **BATCHES),
    case("ops.baddbmm(b, x, y, 0.5, 2), b.baddbmm(x, y)", b=floats(2, 2, 2), **BATCHES),
    case("ops.inverse(x), x.inverse(), ops.MatrixInverse()(x), ops.matrix_power(x, 2)", x=SQUARE),
    case("ops.det(x), x.det(), ops.MatrixDeterminant()(x), ops.logdet(x), ops.slogdet(x)", x=SQUARE),
    case("ops.matrix_solve(x, y), ops.matrix_solve(x, y, True)", x=SQUARE, y=floats(3, 2)),
    case("ops.cholesky(x), x.cholesky(True), ops.Cholesky(upper=True)(x)", x=SYMMETRIC, grad=False),
    case("ops.trace(x), x.trace(), x.trace(1)", x=SQUARE),
    case("ops.trace(x), x.trace()", x=ints(2, 2)),
    case("ops.pinv(x)", x=floats(2, 3), grad=False),
    *(
        case(f"s, u, v = {call}\ns, ops.matmul(u * s, v.T)", x=floats(3, 2), grad=False)
        for call in ("ops.svd(x)", "ops.Svd()(x)")
    ),
    case("ops.svd(x, compute_uv=False), ops.Svd(compute_uv=False)(x)[0]", x=floats(3, 2)),
]
