"""Matrix products and linear algebra."""

from ..interface.mapping import call, note, runtime, unchanged
from ..questions.dtypes import no_integers
from ..questions.guards import INT_LITERAL, equals

_TRANSPOSED = {False: "", True: ".mT"}

MAPPINGS = [
    runtime(
        "ops",
        """addbmm addmm addmv baddbmm batch_dot bmm cross dot einsum ger inner kron matmul mm mv outer tensor_dot
        BatchMatMul BatchMatMulExt Einsum Ger MatMul MatMulExt
        cholesky det inverse logdet matrix_power matrix_solve pinv slogdet svd trace
        Cholesky MatrixDeterminant MatrixInverse Svd""",
    ),
    runtime("Tensor", "addbmm addmm addmv baddbmm bmm cholesky cross det dot inverse matmul mm outer trace"),
    *(
        call(
            f"ops.{name}(transpose_a=False, transpose_b=False)(x, y)",
            to=f"torch.matmul(x{_TRANSPOSED[first]}, y{_TRANSPOSED[second]})",
            when={"transpose_a": equals(first), "transpose_b": equals(second)},
            at=no_integers,
        )
        for name in ("MatMul", "BatchMatMul")
        for first in _TRANSPOSED
        for second in _TRANSPOSED
    ),
    call("ops.matmul(input, other)", to="torch.matmul(input, other)", at=no_integers),
    call("ops.MatMulExt()(input, other)", to="torch.matmul(input, other)", at=no_integers),
    call("ops.bmm(input_x, mat2)", to="torch.matmul(input_x, mat2)", at=no_integers),
    call("ops.mm(input, mat2)", to="torch.mm(input, mat2)", at=no_integers),
    call("ops.einsum(equation, *operands)", to="torch.einsum(equation, *operands)"),
    call(
        "ops.tensor_dot(x1, x2, axes)",
        to="torch.tensordot(x1, x2, dims=axes)",
        when={"axes": INT_LITERAL},
        at=no_integers,
    ),
    call("ops.inverse(input)", to="torch.inverse(input)"),
    call("ops.det(input)", to="torch.det(input)"),
    unchanged("Tensor.matmul(self, other, /)", at=no_integers),
    unchanged("Tensor.mm(self, mat2)", at=no_integers),
    call("Tensor.bmm(self, mat2)", to="self.matmul(mat2)", at=no_integers),
    unchanged("Tensor.inverse(self)"),
    unchanged("Tensor.det(self)"),
    note(
        "ops.matmul ops.MatMul ops.BatchMatMul ops.bmm ops.mm ops.tensor_dot Tensor.matmul",
        "CUDA has no integer product, so the runtime computes one on the host. Integers that the source does not show "
        "reach plain torch, which refuses them on CUDA.",
    ),
    note("ops.svd ops.Svd", "A pair of singular vectors may have the opposite sign."),
    note(
        "ops.matmul Tensor.matmul",
        "Where this is written as plain torch, operands of two dtypes are an error, as in MindSpore 2.10.",
    ),
]
