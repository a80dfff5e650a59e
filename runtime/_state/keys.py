"""Find the `state_dict` key that a name means, whether it is torch's or MindSpore's."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import torch

from .records import authored_name, leaf_names, marked


class Keys:
    def __init__(self, root: torch.nn.Module) -> None:
        self.tensors: dict[str, torch.Tensor] = {}
        self._by_path: dict[str, str] = {}
        self._by_name: defaultdict[str | None, dict[int, str]] = defaultdict(dict)
        for path, module in root.named_modules(remove_duplicate=False):
            parts = path.split(".") if path else []
            for leaf, value in (*module._parameters.items(), *module._buffers.items()):
                if value is not None and leaf not in module._non_persistent_buffers_set:
                    key = ".".join([*parts, leaf])
                    self.tensors[key] = value
                    self._by_path[".".join(map(authored_name, [*parts, leaf_names(module).get(leaf, leaf)]))] = key
                    self._by_name[getattr(marked(value), "name", None)].setdefault(id(value), key)

    def meant_by(self, name: str) -> str:
        """A key itself, else MindSpore's path of attributes, else a parameter's name. Any other stays as it is."""
        if name in self.tensors:
            return name
        named = [*self._by_name.get(name, {}).values()]
        return self._by_path.get(name) or (named[0] if len(named) == 1 else name)

    def sources(self, names: Iterable[str]) -> dict[str, str]:
        """For each key that is meant, the name that means it."""
        found: defaultdict[str, list[str]] = defaultdict(list)
        for name in names:
            found[self.meant_by(name)].append(name)
        if clashes := [f"{' and '.join(each)} both mean {key}" for key, each in found.items() if len(each) > 1]:
            raise RuntimeError("; ".join(clashes))
        return {key: each[0] for key, each in found.items()}


def with_torch_keys(module: torch.nn.Module, state: Mapping[str, Any]) -> Mapping[str, Any]:
    """Also with torch's shape for a 1-D kernel, and with each key of a shared weight, which MindSpore lists once."""
    keys = Keys(module)
    result = OrderedDict((key, state[name]) for key, name in keys.sources(state).items())
    given = {id(keys.tensors[key]): value for key, value in result.items() if key in keys.tensors}
    for key, own in keys.tensors.items():
        if (value := result.get(key, given.get(id(own)))) is not None:
            has_height = own.ndim == 3 and getattr(value, "shape", None) == (*own.shape[:2], 1, own.shape[2])
            result[key] = value.squeeze(2) if has_height else value
    if hasattr(state, "_metadata"):
        vars(result)["_metadata"] = state._metadata
    return result
