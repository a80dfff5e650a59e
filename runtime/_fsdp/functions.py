"""What a torch function needs of a split tensor."""

from __future__ import annotations

from typing import Any

import torch


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DESCRIBING = _words(
    """__dir__ __hash__ __len__ _has_compatible_shallow_copy_type _is_view dim element_size get_device is_complex
    is_conj is_contiguous is_floating_point is_inference is_neg is_same_size is_signed ndimension nelement numel
    record_stream register_hook register_post_accumulate_grad_hook requires_grad_ result_type retain_grad size
    storage_offset stride untyped_storage data_ptr"""
)
_VIEWS = _words("H T mH mT imag real")
# The commonest calls, which need no look at their arguments.
DESCRIPTIONS = frozenset(
    [getattr(torch.Tensor, name) for name in ("dim", "size", "numel", "stride", "is_floating_point")]
    + [getattr(torch.Tensor, name).__get__ for name in ("shape", "dtype", "device", "ndim", "requires_grad", "grad")]
)
SHAPED_LIKE = _words(
    """empty_like full_like ones_like rand_like randint_like randn_like zeros_like new_empty new_empty_strided new_full
    new_ones new_tensor new_zeros"""
)
# These hand out the memory itself, which FSDP2 could then not free.
KEEPS_MEMORY = _words("__array__ __deepcopy__ __dlpack__ __reduce_ex__ numpy")
COPYING = _words("__deepcopy__ __reduce_ex__")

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
    name: str = getattr(func, "__name__", "")
    if name in ("__get__", "__set__"):
        return f"{name.strip('_')} {getattr(func.__self__, '__name__', '')}"
    return name


def describes(name: str) -> bool:
    verb, _, attribute = name.partition(" ")
    return name in _DESCRIBING or (verb in ("get", "set") and attribute not in _VIEWS)


def is_in_place(name: str) -> bool:
    return name[3:-2] in _ARITHMETIC and name[2] == "i" if name.endswith("__") else name.endswith("_")
