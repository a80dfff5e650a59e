"""Sparse tensors."""

from ..interface.mapping import note, runtime

_OF_VALUES = """abs acos acosh asin asinh atan atanh ceil cos cosh exp expm1 floor inv isfinite isinf isnan log log1p
neg relu relu6 round sigmoid sin sinh softsign sqrt square tan tanh"""

MAPPINGS = [
    runtime("", "COOTensor CSRTensor"),
    runtime("Tensor", "to_coo to_csr"),
    runtime("ops", " ".join(f"coo_{name} csr_{name}" for name in _OF_VALUES.split())),
    runtime(
        "ops",
        """Coalesce SparseSlice SparseTensorDenseAdd SparseTensorDenseMatmul SparseToDense coalesce coo2csr coo_add
        coo_concat csr2coo csr_add csr_div csr_mm csr_mul csr_mv csr_reduce_sum csr_softmax csr_to_coo csr_to_dense
        dense_to_sparse_coo dense_to_sparse_csr""",
    ),
    note(
        "COOTensor CSRTensor",
        "A plain object that holds dense tensors, and no torch sparse tensor. Gradients flow through `values`.",
    ),
    note("ops.csr_softmax", "Leaves its input alone, which MindSpore's CPU overwrites."),
    note(
        "ops.Coalesce ops.coalesce", "Gives only the merged entries. MindSpore's CPU leaves unset memory behind them."
    ),
]
