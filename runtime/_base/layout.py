"""`mindspore.parallel.Layout`: a device matrix with named axes."""

from __future__ import annotations

import copy
import math
from typing import Any

__all__ = ["Layout"]

_UNSPLIT = "None"
VIRTUAL_AXIS = "interleaved_parallel"


def _require_items(name: str, value: Any, container: type, item: type) -> None:
    if not (isinstance(value, container) and all(isinstance(each, item) for each in value)):  # type: ignore[attr-defined]
        raise TypeError(f"`{name}` must be a {container.__name__} of {item.__name__}, not {value!r}")


class Layout:
    """Calling it with an axis name, a tuple of names or "None" for each dimension gives a tensor's layout."""

    def __init__(
        self, device_matrix: tuple[int, ...], alias_name: tuple[str, ...], rank_list: list[int] | None = None
    ) -> None:
        _require_items("device_matrix", device_matrix, tuple, int)
        _require_items("alias_name", alias_name, tuple, str)
        if len(set(alias_name) - {"", _UNSPLIT}) != len(device_matrix) or len(alias_name) != len(device_matrix):
            raise ValueError(f"Each axis of {device_matrix} needs a name of its own, other than 'None': {alias_name}")
        if VIRTUAL_AXIS in alias_name[:-1]:
            raise ValueError(f"{VIRTUAL_AXIS!r} must be the last axis of {alias_name}")
        ranks = list(range(math.prod(device_matrix)))
        if rank_list is not None:
            _require_items("rank_list", rank_list, list, int)
            if len(rank_list) != len(ranks):
                raise ValueError(f"The device matrix {device_matrix} has {len(ranks)} ranks, not {len(rank_list)}")
        self._device_shape, self._alias_name, self._rank_list = device_matrix, alias_name, rank_list or ranks
        self._tensor_map: tuple[Any, ...] | None = None

    def __call__(self, *tensor_map: str | tuple[str, ...]) -> Layout:
        unused = list(self._alias_name)

        def position(name: str) -> int:
            if name == _UNSPLIT:
                return -1
            if name not in unused:
                raise ValueError(f"The axis {name!r} is not among {self._alias_name}, or is used twice")
            unused.remove(name)
            return self._alias_name[::-1].index(name)

        self._tensor_map = tuple(
            tuple(map(position, names)) if isinstance(names, tuple) else position(names) for names in tensor_map
        )
        return copy.copy(self)

    @property
    def is_in_order(self) -> bool:
        """Whether the ranks, and the axes that split one dimension, come in the order of the device matrix."""
        groups = [[*axes] for axes in self._tensor_map or () if isinstance(axes, tuple)]
        real = [[axis for axis in axes if axis >= 0] for axes in groups]
        return self._rank_list == sorted(self._rank_list) and all(axes == sorted(axes, reverse=True) for axes in real)

    def to_dict(self) -> dict[str, Any]:
        if self._tensor_map is None:
            raise ValueError("Call the layout with the axis of each dimension first")
        return {
            "device_matrix": self._device_shape,
            "tensor_map": self._tensor_map,
            VIRTUAL_AXIS: VIRTUAL_AXIS in self._alias_name,
            "alias_name": self._alias_name,
            "rank_list": self._rank_list,
        }

    def __repr__(self) -> str:
        return f"Layout({self._device_shape}, {self._alias_name}, tensor_map={self._tensor_map})"
