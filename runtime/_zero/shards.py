"""Split weights while a model is being built, and give the finished model to FSDP2.

FSDP2 comes last because parents go on changing their children: they tie, replace, initialise and try them.
"""

from __future__ import annotations

import contextlib
import ctypes
import math
import sys
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.nn import Module, Parameter

from .._base.functions import CONVERSIONS
from .._fsdp.engine import wrap
from .._state.shards import is_distributed, local, retire
from .._state.tensors import leaves, map_tensors
from .gathering import SUCCESSOR, OnWholeWeights, gather_in_forward, is_split_weight, successor

_AVERAGED = "_mstorch_averaged"


class _WhileBuilding(OnWholeWeights):
    def __init__(self, gather: Callable[[Any], torch.Tensor], write_back: Callable[[], None]) -> None:
        super().__init__(gather)
        self._write_back = write_back

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if args and is_split_weight(args[0]):
            if func == torch.Tensor.data.__set__ and not is_distributed(args[1]):  # type: ignore[attr-defined]
                self._gather(successor(args[0])).copy_(args[1].detach().view(args[0].shape))
                return None
            name = getattr(func, "__name__", "")
            # `module.half()` and its kin convert with gradients off. Like copying, they can work shard by shard.
            if name == "__deepcopy__" or (name in CONVERSIONS and not torch.is_grad_enabled()):
                self._write_back()
                return func(*args, **(kwargs or {}))
        return super().__torch_function__(func, types, args, kwargs)


class Builder:
    def __init__(self, mesh: Any) -> None:
        self._mesh = mesh
        self._modules: list[weakref.ref[Module]] = []
        self._open: dict[int, tuple[Any, torch.Tensor]] = {}  # weights that code has asked for, and their whole values

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        with _WhileBuilding(self._opened, self._write_back):
            yield
        self.finish()

    def add(self, module: Module) -> None:
        with torch._C.DisableTorchFunction():
            self._write_back(unused_only=True)
            self._split_all(module)
        _return_freed_memory()
        self._modules.append(weakref.ref(module))

    def _from_first_rank(self, x: torch.Tensor) -> torch.Tensor:
        x = x.detach().to(self._mesh.device_type).contiguous()
        group = self._mesh.get_group()
        dist.broadcast(x, dist.get_global_rank(group, 0), group)
        return x

    def _own_rows(self, whole: torch.Tensor) -> torch.Tensor:
        """As FSDP2 cuts them: the last ranks may get fewer, or none."""
        rows, rank = math.ceil(len(whole) / self._mesh.size()), self._mesh.get_local_rank()
        return whole[rows * rank : rows * (rank + 1)]

    def _split_all(self, root: Module) -> None:
        for module in root.modules():
            for key, weight in list(module._parameters.items()):
                if type(weight) is Parameter and weight.ndim and not weight.is_meta:
                    setattr(module, key, self._split(weight))

    def _split(self, weight: Parameter) -> Parameter:
        from torch.distributed.tensor import DTensor, Shard

        if not hasattr(weight, SUCCESSOR):
            whole = self._from_first_rank(weight)
            rows = self._own_rows(whole).clone()
            part = DTensor.from_local(rows, self._mesh, [Shard(0)], shape=whole.shape, stride=whole.stride())
            result = Parameter(part, weight.requires_grad)
            vars(result).update(vars(weight))
            retire(weight)
            setattr(weight, SUCCESSOR, result)
        found: Parameter = successor(weight)
        return found

    def _opened(self, weight: Any) -> torch.Tensor:
        if id(weight) not in self._open:
            self._write_back(unused_only=True)
            _return_freed_memory()
            # A sum works in place, whereas gloo's gather would need twice the weight again.
            whole = torch.zeros(weight.shape, dtype=weight.dtype, device=weight.device)
            self._own_rows(whole).copy_(local(weight.detach()))
            dist.all_reduce(whole, group=self._mesh.get_group())
            self._open[id(weight)] = weight, whole
        return self._open[id(weight)][1].detach()

    def _write_back(self, unused_only: bool = False) -> None:
        """Keep what the first rank made of each open weight. One stays open while a view of it lives."""
        for key, (weight, whole) in list(self._open.items()):
            if not (unused_only and _has_views(whole)):
                local(weight.detach()).copy_(self._own_rows(self._from_first_rank(whole)))
                del self._open[key]

    def finish(self) -> None:
        from torch.distributed.fsdp import FSDPModule

        self._write_back()
        modules: dict[Module, None] = {}
        for root in (each() for each in self._modules):
            if root is not None:
                self._split_all(root)
                modules |= dict.fromkeys(reversed(list(root.modules())))
        holders = Counter(id(weight) for module in modules for weight in module._parameters.values())
        done: set[Module] = set()

        def hand_over(module: Module) -> None:
            if module in done or isinstance(module, FSDPModule):
                return
            done.add(module)
            for child in module.children():
                hand_over(child)
            for weight in module.parameters(recurse=False):
                if weight.ndim == 0 and not hasattr(weight, _AVERAGED):
                    self._replicate(weight)
            if type(module).forward is not Module.forward and any(map(is_distributed, module.parameters())):
                self._wrap(module, [x for x in module.parameters(False) if is_distributed(x) and holders[id(x)] == 1])

        for module in modules:
            hand_over(module)

    def _replicate(self, scalar: Parameter) -> None:
        def average(grad: torch.Tensor) -> torch.Tensor:
            share: torch.Tensor = grad / self._mesh.size()
            dist.all_reduce(share, group=self._mesh.get_group())
            return share

        scalar.data = self._from_first_rank(scalar)
        setattr(scalar, _AVERAGED, True)
        if scalar.requires_grad:
            scalar.register_hook(average)

    def _wrap(self, module: Module, weights: list[torch.Tensor]) -> None:
        """FSDP2 plans with stand-ins that hold no memory, and then gets the shards that exist already."""
        taken = {id(weight) for weight in weights if weight.dtype == weights[0].dtype}
        own = {key: weight for key, weight in module._parameters.items() if weight is not None and id(weight) in taken}
        others = {weight for weight in module.parameters() if id(weight) not in taken}
        for key, weight in own.items():
            stand_in = torch.empty(weight.shape, dtype=weight.dtype, device="meta")
            module._parameters[key] = Parameter(stand_in, weight.requires_grad)
        wrap(module, self._mesh, others, reshard_after_forward=True)
        module._parameters.update(own)
        module.register_forward_pre_hook(_adopt_children, prepend=True)
        module.register_forward_hook(_without_views, prepend=True)
        gather_in_forward(module)


def _return_freed_memory() -> None:
    """glibc would keep the holes that whole weights leave between the shards, which add up to the whole model."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _has_views(x: torch.Tensor) -> bool:
    own_references = 2  # `x`, and the storage object made here
    return torch._C._storage_Use_Count(x.untyped_storage()._cdata) > own_references


def _adopt_children(module: Any, args: Any) -> None:
    """FSDP2 takes the first module that runs for the root, and would refuse its parent afterwards."""
    if module._get_fsdp_state()._is_root is None:
        for child in module.modules():
            if hasattr(child, "_get_fsdp_state"):
                child._get_fsdp_state()._is_root = None


def _without_views(unit: torch.nn.Module, args: Any, output: Any) -> Any:
    """Copy the outputs that FSDP2 would spoil.

    A write into a view would drop the hook with which it gathers the unit for the backward pass. And it is about to
    free the gathered weights, which a cell may return, as for a penalty.
    """
    freed = set(map(_memory, unit.parameters()))

    def is_unsafe(x: torch.Tensor) -> bool:
        return (x.requires_grad and x._is_view()) or _memory(x) in freed

    if not any(isinstance(x, torch.Tensor) and is_unsafe(x) for x in leaves(output)):
        return output
    return map_tensors(lambda x: x.clone() if is_unsafe(x) else x, output)


def _memory(x: torch.Tensor) -> torch.UntypedStorage | None:
    return local(x).untyped_storage() if x.layout is torch.strided else None
