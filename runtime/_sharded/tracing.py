"""Run a program once on fake tensors of whole shapes, to check its strategies and learn where its weights belong."""

from __future__ import annotations

import contextlib
import io
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

from .._base.deferred import Deferred
from .._base.settings import ParallelMode, _get_parallel_mode, get_auto_parallel_context
from .._base.unsupported import UnsupportedError, reject
from .._cell.annotations import planned_layout
from .._state.records import marked
from .._state.tensors import map_tensors, tensors_in
from . import fsdp
from .cuts import Cut, Labels, parts, spread_of
from .execution import KEEP_SUMS_PENDING
from .fakes import KeepRealTensors, fake_like, faking, is_fake, tree_map_only, unguarded
from .forms import with_dims
from .graph import Graph, Node, Value, Weight
from .guard import Guard, guard_set_aside
from .local_code import LocalCall
from .randomness import seeded
from .signatures import Call, Operand
from .snapshot import modules_restored
from .spreading import as_weight, stored_on
from .strategies import Entry, StrategyError, cut_of

_VALUE = "_mstorch_value"
_log = logging.getLogger(__name__)


def is_weight(x: torch.Tensor) -> bool:
    """Whether `x` is worth distributing, and can be: a parameter that no module holds cannot be replaced."""
    record = marked(x) if isinstance(x, torch.nn.Parameter) else None
    is_held = record is not None and record.module() is not None
    return is_held and x.is_floating_point() and x.ndim > (0 if x.requires_grad else 1)


class Tracing(Guard):
    is_tracing = True

    def __init__(self, ranks: int, applies_strategies: bool = True) -> None:
        super().__init__(ranks)
        self._applies_strategies = applies_strategies
        self.graph = Graph()
        self.modules: list[torch.nn.Module] = []  # those whose `forward` is running
        self._gradient_depth: int | None = None
        self._noted: set[Weight] = set()

    def is_global(self, x: torch.Tensor) -> bool:
        return hasattr(x, _VALUE) or isinstance(x, DTensor) or is_weight(x)

    def call_sharded(self, op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return super().call_sharded(op, args, kwargs) if self._applies_strategies else op.forward(*args, **kwargs)

    def _call_on_parts(self, op: Any, args: tuple[Any, ...]) -> Any:
        with guard_set_aside():
            call = LocalCall(op, args, self.ranks)
            results = call.fake_results()
        for x, cut in zip(with_dims(args), call.inputs, strict=True):
            if (source := self._value(x)) and source.weight and source.weight_dims == tuple(range(x.ndim)):
                source.weight.cut = source.weight.cut or cut
            self.place(x, cut)
        self.graph.local_code.append(op.name)
        trains = any(x.requires_grad for x in tensors_in(args))
        return map_tensors(lambda x: self.new_input(x.requires_grad_(trains and x.is_floating_point())), results)

    def place_as(self, subject: str, x: torch.Tensor, entry: Entry) -> torch.Tensor:
        return super().place_as(subject, x, entry) if self._applies_strategies else x

    def _value(self, x: torch.Tensor) -> Value | None:
        return self._weight(x).value if is_weight(x) else getattr(x, _VALUE, None)

    def _weight(self, x: torch.Tensor) -> Weight:
        if id(x) not in self.graph.weights:
            name = getattr(marked(x), "name", "")
            weight = self.graph.weights[id(x)] = Weight(x, name, Value(x.shape, x.element_size(), x.requires_grad))
            weight.value.weight, weight.value.weight_dims = weight, tuple(range(x.ndim))
            if (entry := planned_layout(x)) is not None and self._applies_strategies:
                weight.cut = cut_of(f"The parameter {name}", entry, x.shape, self.ranks)
        self._noted.add(self.graph.weights[id(x)])
        return self.graph.weights[id(x)]

    @contextlib.contextmanager
    def noting_weights(self, cell: torch.nn.Module | None) -> Iterator[set[Weight]]:
        """Afterwards, the set holds the cell's own weights and any other that was used."""
        self._noted = noted = set[Weight]()
        for x in filter(is_weight, cell.parameters() if cell is not None else ()):
            self._weight(x)
        yield noted
        self._noted = set()

    def _add(self, node: Node, results: Sequence[torch.Tensor], labels: Labels | None) -> None:
        for x in results:
            value = Value(x.shape, x.element_size(), x.requires_grad)
            setattr(x, _VALUE, value)
            node.outputs.append((value, (None,) * x.ndim if labels is None else labels))
        self.graph.nodes.append(node)

    def new_input(self, like: torch.Tensor, shape: Any = None, cut: Cut | None = None) -> torch.Tensor:
        with unguarded():
            x = as_weight(fake_like(like, shape), stored_on(like))
        self._add(Node("input", [], [], cut=cut), [x], tuple(range(x.ndim)))
        return x.requires_grad_(like.requires_grad and torch.is_grad_enabled())

    def _node(self, call: Call) -> Node:
        inputs = [(self._value(operand.tensor), operand.labels) for operand in call.operands]
        shapes = tuple(operand.shape for operand in call.operands)
        is_pinned, is_heavy = self.demand is not None, call.signature.is_heavy
        return Node(call.name, inputs, [], shapes, call.extents, self.position, None, is_pinned, is_heavy)

    def operate(self, call: Call) -> Any:
        node, first = self._node(call), call.operands[0].tensor
        result = call.with_operands(_fake)
        if result is first:
            return result
        result = tree_map_only(torch.Tensor, _own_object, result)
        source = node.inputs[0][0]
        if source and source.weight and call.name in KEEP_SUMS_PENDING and call.signature.result is not None:
            dims = tuple(source.weight_dims[dim] for dim in call.signature.result if isinstance(dim, int))
            setattr(
                result, _VALUE, Value(result.shape, result.element_size(), result.requires_grad, source.weight, dims)
            )
        else:
            is_alias = call.name in ("detach", "view_as")
            labels = tuple(range(first.ndim)) if is_alias else call.signature.result
            if is_alias:
                node.inputs, node.extents = [(source, labels or ())], dict(enumerate(first.shape))
            self._add(node, tensors_in(result), labels)
        return result

    def overwrite(self, call: Call) -> None:
        node, target = self._node(call), call.operands[0].tensor
        call.with_operands(_fake)
        if is_weight(target):
            self.graph.suits_fsdp = False  # the write would go to a gathered copy
        self._add(node, [target] if hasattr(target, _VALUE) else [], call.signature.result)

    def _place(self, x: torch.Tensor, cut: Cut) -> torch.Tensor:
        source, labels = self._value(x), tuple(range(x.ndim))
        if source and source.weight and self.demand:
            names = tuple(None if dim is None else source.weight_dims[dim] for dim in cut.dims)
            self._consume(source.weight, Cut(cut.matrix, spread_of(labels, names)))
        placed = fake_like(x).requires_grad_(x.requires_grad and torch.is_grad_enabled()).clone()
        self._add(Node("move", [(source, labels)], [], cut=cut), [placed], labels)
        return placed

    def _consume(self, weight: Weight, cut: Cut) -> None:
        known = weight.cut = weight.cut or cut
        counts = [parts(each.matrix, each.dims) for each in (known, cut)]
        is_strict = _get_parallel_mode() == ParallelMode.SEMI_AUTO_PARALLEL and planned_layout(weight.tensor) is None
        if counts[0] != counts[1] and is_strict and weight.tensor.requires_grad:
            first, second = (tuple(each.get(dim, 1) for dim in range(weight.tensor.ndim)) for each in counts)
            raise StrategyError(
                f"{self.demand and self.demand.name} splits the parameter {weight.name} of shape "
                f"{tuple(weight.tensor.shape)} as {second}, but an earlier operator as {first}: "
                "a parameter has one layout"
            )

    @contextlib.contextmanager
    def taking_gradients(self, weights: Sequence[torch.Tensor], keeps_graph: bool) -> Iterator[None]:
        self.graph.takes_gradients = True
        if keeps_graph:
            self.graph.suits_fsdp = False  # it has no gradients of second order
        outer = self._gradient_depth
        self._gradient_depth = len(self.modules) if outer is None else outer
        try:
            yield
        finally:
            self._gradient_depth = outer
            for weight in filter(is_weight, weights):
                self._weight(weight)

    def enter(self, module: torch.nn.Module, args: Any) -> None:
        depth = len(self.modules)
        self.modules.append(module)
        if fsdp.has_hooks(module):
            reject("A module that is already wrapped by fully_shard, in a semi-automatic or automatic mode,")
        if depth == 0:
            self.graph.called.append(module)
        if depth == self._gradient_depth:
            self.graph.differentiated.append(module)

    def leave(self, module: torch.nn.Module, args: Any, output: Any) -> None:
        self.modules.pop()


def _fake(operand: Operand) -> torch.Tensor:
    x = operand.tensor
    if isinstance(x, DTensor | Deferred):
        return fake_like(x).requires_grad_(x.requires_grad).clone()
    return x


def _own_object(x: torch.Tensor) -> torch.Tensor:
    return x.view_as(x) if hasattr(x, _VALUE) or not is_fake(x) else x


@contextlib.contextmanager
def without_effects(device: torch.device, roots: Sequence[torch.nn.Module] = ()) -> Iterator[None]:
    silenced = contextlib.redirect_stdout(io.StringIO())
    with modules_restored(roots), seeded(0, device), silenced, faking(), KeepRealTensors():  # type: ignore[no-untyped-call]
        yield


def trace(tracing: Tracing, run: Callable[[], Any], device: torch.device) -> Graph:
    """A program that needs values to go on leaves a partial graph, which costs speed but no correctness."""
    with without_effects(device), fsdp.hooks_set_aside(), contextlib.ExitStack() as hooks:
        hooks.callback(register_module_forward_pre_hook(tracing.enter).remove)
        hooks.callback(register_module_forward_hook(tracing.leave, always_call=True).remove)
        try:
            with tracing.in_force():
                results = run()
            map_tensors(lambda x: tracing.graph.results.extend(filter(None, [getattr(x, _VALUE, None)])), results)
        except (StrategyError, UnsupportedError):
            raise
        except Exception:  # a true fault comes again, with real tensors
            if get_auto_parallel_context("pipeline_stages") > 1 and not tracing.graph.routes:
                raise  # without its route, a pipeline cannot run at all
            _log.debug("The trace stopped early", exc_info=True)
            tracing.graph.suits_fsdp = False
    return tracing.graph
