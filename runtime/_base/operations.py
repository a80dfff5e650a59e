"""What a `TorchFunctionMode` can tell from the function that it is given."""

from __future__ import annotations

from typing import Any

_DESCRIPTIONS = frozenset(
    """__deepcopy__ __hash__ __len__ __repr__ __set__ _has_compatible_shallow_copy_type dim element_size
    is_complex is_contiguous is_floating_point ndimension nelement numel register_hook
    register_post_accumulate_grad_hook requires_grad_ size stride""".split()  # noqa: SIM905
)
_VIEWS = frozenset({"H", "T", "data", "mH", "mT"})


def needs_values(func: Any) -> bool:
    """Of the properties, only the views do."""
    name = getattr(func, "__name__", "")
    if name == "__get__":
        return getattr(getattr(func, "__self__", None), "__name__", "") in _VIEWS
    return name not in _DESCRIPTIONS
