"""The kinds of torch function, by name. Every torch function mode of the runtime sorts its calls by this table."""

from __future__ import annotations

from typing import Any

import torch


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These read or set what a tensor is, not what it holds. So do properties, but for `VIEW_PROPERTIES`.
DESCRIBING = _words(
    """__delete__ __dir__ __get__ __hash__ __len__ __set__ _has_compatible_shallow_copy_type _is_view data_ptr dim
    element_size get_device is_complex is_conj is_contiguous is_floating_point is_inference is_neg is_same_size
    is_signed ndimension nelement numel record_stream register_hook register_post_accumulate_grad_hook requires_grad_
    result_type retain_grad size storage_offset stride untyped_storage"""
)
DESCRIBING_MEMORY = _words(
    """data_ptr is_contiguous record_stream register_hook register_post_accumulate_grad_hook storage_offset stride
    untyped_storage"""
)
# The commonest of them, as functions, so that a mode can pass them on at once.
COMMON_DESCRIPTIONS = frozenset(
    [getattr(torch.Tensor, name) for name in ("dim", "size", "numel", "stride", "is_floating_point")]
    + [getattr(torch.Tensor, name).__get__ for name in ("shape", "dtype", "device", "ndim", "requires_grad", "grad")]
)
DIFFERENTIATING = _words("backward grad")
PRINTING = _words("__repr__")
COPYING = _words("__deepcopy__ __reduce_ex__")
HOST_READS = _words("__array__ __bool__ __float__ __format__ __index__ __int__ equal item numpy tolist")
# These hand out the memory itself, which then cannot be freed.
KEEPS_MEMORY = COPYING | _words("__array__ __dlpack__ numpy")
CONVERSIONS = _words("bfloat16 cpu cuda double float half to type")
SHAPED_LIKE = _words(
    """empty_like full_like ones_like rand_like randint_like randn_like zeros_like new_empty new_empty_strided new_full
    new_ones new_tensor new_zeros"""
)

VIEW_PROPERTIES = _words("H T imag mH mT real")
_RESHAPING = _words("__getitem__ as_strided chunk narrow reshape split unbind view")
VIEWS = (
    VIEW_PROPERTIES
    | _RESHAPING
    | _words(
        """diagonal flatten moveaxis movedim permute ravel select split_with_sizes squeeze swapaxes swapdims t
        tensor_split transpose unflatten unfold unsqueeze"""
    )
)
# `to_float` leaves their operands alone. FSDP2's hooks, which run inside a parent's `forward`, use no others on floats.
NOT_COMPUTING = (
    (DESCRIBING | PRINTING | CONVERSIONS | _RESHAPING)
    | (HOST_READS - {"equal"})
    | _words("__iter__ __setitem__ as_tensor bool clone contiguous detach int long tensor type_as view_as")
    | _words("gru lstm rnn_relu rnn_tanh")
)

_ARITHMETIC = _words("add div mul pow sub truediv and or xor")
_WITH_IN_PLACE_FORM = _words(
    """abs add addcdiv addcmul clamp clamp_max clamp_min clip div divide eq exp ge gt le lerp log log1p logical_and
    logical_not logical_or lt masked_fill mul multiply nan_to_num ne neg negative pow reciprocal relu rsqrt sigmoid sign
    sqrt square sub subtract tanh true_divide"""
)
# Each element of the result depends only on the operands' elements at that place.
ELEMENTWISE = frozenset(
    {
        *_WITH_IN_PLACE_FORM,
        *(f"{name}_" for name in _WITH_IN_PLACE_FORM),
        *(f"__{form}{name}__" for name in _ARITHMETIC for form in ("", "r", "i")),
        *_words(
            """__abs__ __eq__ __ge__ __gt__ __invert__ __le__ __lt__ __ne__ __neg__ __rdiv__ bfloat16 bool clone
            contiguous copy_ double fill_ float half isfinite isinf isnan maximum minimum rsub to where zero_"""
        ),
    }
)


def name_of(func: Any) -> str:
    """A property that makes a view goes by its own name."""
    name: str = getattr(func, "__name__", "")
    return attribute if name == "__get__" and (attribute := property_of(func)) in VIEW_PROPERTIES else name


def property_of(func: Any) -> str:
    """For `__get__` and `__set__`."""
    return getattr(getattr(func, "__self__", None), "__name__", "")


def needs_values(func: Any) -> bool:
    name = name_of(func)
    is_data = name == "__get__" and property_of(func) == "data"
    return is_data or not (name in DESCRIBING or name in PRINTING or name == "__deepcopy__")


def is_in_place(name: str) -> bool:
    return name[3:-2] in _ARITHMETIC and name[2] == "i" if name.endswith("__") else name.endswith("_")
