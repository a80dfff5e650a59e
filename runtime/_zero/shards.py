"""Defer weights while a model is being built, and give the finished model to FSDP2.

FSDP2 comes last because parents go on changing their children: they tie, replace, initialise and try them.
"""

from __future__ import annotations

import contextlib
import gc
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.nn import Module, Parameter
from torch.nn.modules.module import register_module_module_registration_hook as on_child
from torch.nn.modules.module import register_module_parameter_registration_hook as on_parameter
from torch.overrides import TorchFunctionMode

from .._base.deferred import Deferred, defer, formula_of, is_deferred, realized, value_of
from .._base.deferring import Deferring
from .._base.formulas import Formula, Region
from .._base.heap import note_passing
from .._base.internals import is_unshared
from .._base.stock_weights import deferring
from .._fsdp.engine import wrap
from .._state.first_values import first_part, verdicts
from .._state.shards import is_distributed, local, region_of, retire
from .._state.tensors import leaves, map_tensors
from .gathering import SUCCESSOR, gather_in_forward, successor

_AVERAGED = "_mstorch_averaged"


class _SeeingAssignments(TorchFunctionMode):
    """torch tells a deferred tensor nothing of `plain.data = deferred`."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if func == torch.Tensor.data.__set__ and type(args[0]) is not Deferred:  # type: ignore[attr-defined]
            realized(args[1])
        return func(*args, **(kwargs or {}))


class Builder:
    def __init__(self, mesh: Any) -> None:
        from torch.distributed.tensor import Shard

        self._mesh, self._by_rows = mesh, [Shard(0)]
        self._with_values: list[weakref.ref[torch.Tensor]] = []

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        older = weakref.WeakSet(each for each in gc.get_objects() if issubclass(type(each), Module))
        made: weakref.WeakKeyDictionary[Module, None] = weakref.WeakKeyDictionary()

        def note(module: Module, name: str, value: object) -> None:
            if module not in older:
                made[module] = None

        def hold(weight: torch.Tensor) -> None:
            if not any(each() is weight for each in self._with_values):
                self._with_values.append(weakref.ref(weight))

        Deferring.before_values, Deferring.on_values = self._keep_only_rows, hold
        try:
            with deferring(), on_child(note), on_parameter(note), _SeeingAssignments():
                yield
        finally:
            Deferring.before_values = Deferring.on_values = None
        gc.collect()  # so that all ranks have the same modules
        self.finish(list(made))

    def _from_first_rank(self, x: torch.Tensor) -> torch.Tensor:
        x = x.detach().to(self._mesh.device_type).contiguous()
        group = self._mesh.get_group()
        dist.broadcast(x, dist.get_global_rank(group, 0), group)
        return x

    def _keep_only_rows(self) -> None:
        """Of each weight whose values no formula gives, as after `orthogonal_`. One stays whole while a view lives."""
        waiting = [None if (x := each()) is None or formula_of(x) else x for each in self._with_values]
        # The ranks vote, since a finished collective's thread or a garbage cycle may hold a tensor on only some.
        votes = [(x is not None, x is None or not _can_defer(x)) for x in waiting]
        verdict = torch.tensor(votes, dtype=torch.int32, device=self._mesh.device_type)
        if votes:
            dist.all_reduce(verdict, dist.ReduceOp.MAX, self._mesh.get_group())
        references, self._with_values = self._with_values, []
        for reference, weight, (is_wanted, is_busy) in zip(references, waiting, verdict.tolist(), strict=True):
            if weight is not None and not is_busy:
                defer(weight, self._from_rows(weight))
            elif is_wanted:
                self._with_values.append(reference)

    def _from_rows(self, weight: torch.Tensor) -> Formula:
        own, shape, device = region_of(weight.shape, self._mesh, self._by_rows), weight.shape, weight.device
        note_passing(weight.nbytes)
        rows = self._from_first_rank(value_of(weight).clone())[own].clone()  # gloo may hold what it sends for a while

        def gather() -> torch.Tensor:
            # A sum works in place, whereas gloo's gather would need twice the weight again.
            whole = rows.new_zeros(shape)
            whole[own] = rows
            dist.all_reduce(whole, group=self._mesh.get_group())
            return whole.to(device)

        def part(region: Region) -> torch.Tensor:
            return rows.clone() if region == own else gather()[region].clone()

        return Formula(gather, part, "each rank's own rows")

    def _split_all(self, modules: Iterable[Module]) -> None:
        places = [(module, key, x) for module in modules for key, x in module._parameters.items() if x is not None]
        places = [(module, key, x) for module, key, x in places if x.ndim and not (is_distributed(x) or x.is_meta)]
        found = verdicts([weight for _, _, weight in places], self._mesh)
        for (module, key, weight), verdict in zip(places, found, strict=True):
            if not hasattr(weight, SUCCESSOR):
                result = Parameter(
                    first_part(weight, self._mesh, self._by_rows, verdict.is_common), weight.requires_grad
                )
                retire(weight)
                vars(result).update(vars(weight))
                setattr(weight, SUCCESSOR, result)
            setattr(module, key, successor(weight))

    def finish(self, roots: Sequence[Module]) -> None:
        from torch.distributed.fsdp import FSDPModule

        modules = dict.fromkeys(module for root in roots for module in reversed(list(root.modules())))
        self._split_all(modules)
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


def _can_defer(x: torch.Tensor) -> bool:
    return is_deferred(x) or (type(x) is Parameter and x.is_contiguous() and is_unshared(x))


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
