"""The rarer methods of a tensor."""

from ..interface.mapping import note, runtime, unchanged

_AS_IN_TORCH = """
    angle() cholesky_inverse(upper=False) cholesky_solve(input2,upper=False) data_ptr()
    hardshrink(lambd=0.5) i0() is_pinned() is_shared() is_signed() isreal() kthvalue(k,dim=-1,keepdim=False) mvlgamma(p)
    pin_memory() positive() requires_grad_(requires_grad=True) set_(*source) sgn() storage() storage_offset()
    sum_to_size(*size) untyped_storage()
"""

MAPPINGS = [
    runtime(
        "Tensor",
        """addmm_ addr adjoint angle approximate_equal bernoulli bernoulli_ bitwise_left_shift bitwise_right_shift
        cauchy cholesky_inverse cholesky_solve choose col2im data_ptr diagonal_scatter eigvals exponential_
        fill_diagonal fill_diagonal_ fills fold gcd geqrf get_bytes hardshrink heaviside i0 igamma igammac imag
        index_copy_ index_fill_ index_put index_put_ inplace_update invert is_pinned is_shared is_signed isreal
        itemset kthvalue lcm ldexp log_matrix_determinant log_normal logaddexp2 lstsq lu_solve masked_scatter_
        matrix_determinant msort mvlgamma nanmedian nanquantile nextafter orgqr ormqr pin_memory positive put_ qr
        quantile random_ random_categorical real requires_grad_ scatter_add_ searchsorted select_scatter set_
        set_const_arg sgn sign_ slice_scatter soft_shrink storage storage_offset sum_to_size svd triangular_solve
        unfold unique_with_pad unsorted_segment_max unsorted_segment_min unsorted_segment_prod untyped_storage""",
    ),
    *(unchanged(f"Tensor.{form.replace('(', '(self,')}") for form in _AS_IN_TORCH.split()),
    note("Tensor.set_const_arg", "A compiler hint, which has no effect."),
    note(
        "Tensor.choose", "Keeps the fractions of floats, which MindSpore's method drops and its `numpy.choose` keeps."
    ),
    note("Tensor.storage Tensor.untyped_storage Tensor.storage_offset Tensor.set_", "The memory is torch's."),
]
