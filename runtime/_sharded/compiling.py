"""Compile a block of a global program.

Dynamo sees each call on DTensors as one opaque operator, and guards Python's branches as usual. The backend then traces
through the decisions behind those operators, and so gets the work on this rank's parts, with its collectives.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor
from torch.overrides import TorchFunctionMode

from .._base import functions
from .._base.autograd import constant_when_compiled, passing_change
from .._base.devices import notice
from .._base.layout import Layout
from .._base.running import running
from .._state.compiling import Backend, options_for
from .._state.tensors import map_tensors, tensors_in
from .decisions import OnParts
from .execution import Execution
from .fakes import compiler_errors, compiler_named, without_modes
from .guard import guard_set_aside
from .signatures import Call
from .spreading import as_weight, resolved
from .strategies import Demand, demand_of, positional

_PLAIN = (bool, int, float, str, type(None), type(...), torch.dtype, torch.device, torch.memory_format)
_meshes: list[DeviceMesh] = []
# What a graph's operators stand for: a function of an execution and of tensors, and whether it makes a view.
_steps: list[tuple[Callable[..., Any], bool]] = []
_demands: list[Demand] = []
_left_to_python: set[Callable[..., Any]] = set()


class _NotCompiled(Exception):
    pass


class _InGraph(Execution):
    def overwrite(self, call: Call) -> None:
        raise _NotCompiled(f"`{call.name}` writes into a distributed tensor")

    def _split(self, call: Call) -> tuple[OnParts, bool]:
        decision, gathers = super()._split(call)
        if call.signature.is_random and decision.counts:
            raise _NotCompiled(f"`{call.name}` needs another seed for each part")
        return decision, gathers


def _frozen(value: Any, tensors: list[torch.Tensor]) -> Any:
    """A constant for Dynamo, which guards all that is read here. The tensors are added to the list."""
    if isinstance(value, torch.Tensor):
        tensors.append(resolved(value))
        return "tensor", isinstance(value, torch.nn.Parameter)
    if isinstance(value, (tuple, list)):
        return "list" if isinstance(value, list) else "tuple", tuple([_frozen(item, tensors) for item in value])
    if isinstance(value, dict):
        return "dict", _frozen(list(value.items()), tensors)
    if isinstance(value, slice):
        return "slice", _frozen((value.start, value.stop, value.step), tensors)
    if isinstance(value, Layout):
        return "layout", _frozen(vars(value), tensors)
    return "value", value


def _thawed(frozen: Any, tensors: Iterator[torch.Tensor]) -> Any:
    kind, content = frozen
    if kind == "tensor":
        x = next(tensors)
        return as_weight(x, frozenset()) if content and isinstance(x, DTensor) else x
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(_thawed(item, tensors) for item in content)
    if kind == "value":
        return content
    inner = _thawed(content, tensors)
    return dict(inner) if kind == "dict" else slice(*inner) if kind == "slice" else _object(Layout, inner)


def _object(cls: Any, attributes: dict[str, Any]) -> Any:
    vars(made := object.__new__(cls)).update(attributes)
    return made


def _numbered(step: Callable[..., Any], is_view: bool = False) -> int:
    _steps.append((step, is_view))
    return len(_steps) - 1


@constant_when_compiled
def _inspects(func: Any) -> bool:
    name = functions.name_of(func)
    return name in functions.DESCRIBING - functions.DESCRIBING_MEMORY or name.startswith("is_")


@constant_when_compiled
def _call_step(func: Any, arguments: Any) -> int:
    def step(execution: Execution, *tensors: torch.Tensor) -> Any:
        return execution.__torch_function__(func, (), *_thawed(arguments, iter(tensors)))

    return _numbered(step, functions.name_of(func) in functions.VIEWS)


@constant_when_compiled
def _demand_number(cls: type, settings: Any, arguments: Any, shapes: Any, mesh: int) -> int:
    tensors = (torch.empty(shape, dtype=dtype, device="meta") for shape, dtype in shapes)
    op = _object(cls, _thawed(settings, iter(())))
    _demands.append(demand_of(op, _thawed(arguments, tensors), _meshes[mesh].size()))
    return len(_demands) - 1


@constant_when_compiled
def _input_step(demand: int, index: int, is_parameter: bool) -> int:
    cuts = _demands[demand].inputs

    def step(execution: Execution, x: torch.Tensor) -> torch.Tensor:
        x = _thawed(("tensor", is_parameter), iter([x]))
        return execution.place(x, cuts[index]) if index < len(cuts) else x

    return _numbered(step, is_view=True)


@constant_when_compiled
def _result_step(demand: int, shapes: Any, index: int) -> int:
    cuts = _demands[demand].result_cuts(shapes)
    return _numbered(lambda execution, x: execution.place(x, cuts[index]) if index < len(cuts) else x, is_view=True)


@constant_when_compiled
def _placing_step(subject: str, entry: Any) -> int:
    return _numbered(lambda execution, x: execution.place_as(subject, x, _thawed(entry, iter(()))), is_view=True)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _run_step(step: int, mesh: int, demand: int | None, *tensors: torch.Tensor) -> Any:
    execution = _InGraph(_meshes[mesh])
    execution.demand = None if demand is None else _demands[demand]
    with without_modes(_Recording):
        return _steps[step][0](execution, *tensors)


class _Recording(TorchFunctionMode):
    """The guard, as far as Dynamo traces it."""

    is_tracing = False

    def __init__(self, mesh: int) -> None:
        super().__init__()
        self.mesh, self.demands = mesh, list[int | None]([None])

    def is_global(self, x: torch.Tensor) -> bool:
        return isinstance(x, DTensor)

    def _run(self, step: int, *tensors: torch.Tensor) -> Any:
        return _run_step(step, self.mesh, self.demands[-1], *tensors)

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if torch.compiler.is_compiling() and func is not _run_step and not _inspects(func):
            tensors: list[torch.Tensor] = []
            arguments = _frozen((args, kwargs or {}), tensors)
            if any(isinstance(x, DTensor) for x in tensors):
                return self._run(_call_step(func, arguments), *tensors)
        return func(*args, **(kwargs or {}))

    def place_as(self, subject: str, x: torch.Tensor, entry: Any) -> torch.Tensor:
        return self._run(_placing_step(subject, _frozen(entry, [])), resolved(x))  # type: ignore[no-any-return]

    def with_bprop(self, cell: Any, args: tuple[Any, ...], forward: Callable[[], Any]) -> tuple[Any, Any]:
        raise _NotCompiled(f"{type(cell).__name__} has a `bprop`")

    def call_sharded(self, op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if op.sees_parts:
            raise _NotCompiled(f"{op.name} sees parts")
        tensors: list[torch.Tensor] = []
        args = positional(op, args, kwargs)
        attributes = {name: getattr(op, name) for name in op._attribute_names}
        settings = {name: value for name, value in attributes.items() if isinstance(value, (*_PLAIN, tuple, list))}
        arguments, shapes = _frozen(args, tensors), tuple([(tuple(x.shape), x.dtype) for x in tensors])
        demand = _demand_number(type(op), _frozen(settings, []), arguments, shapes, self.mesh)
        passing_change(self.demands.append, demand)
        inputs = _each_with_dims(args, lambda x, at: _input_step(demand, at, isinstance(x, torch.nn.Parameter)), self)
        result = op.forward(*inputs)
        passing_change(self.demands.pop)
        sizes = tuple([tuple(x.shape) for x in tensors_in(result) if x.ndim])
        return _each_with_dims(result, lambda x, at: _result_step(demand, sizes, at), self)


def _each_with_dims(value: Any, step_for: Callable[[torch.Tensor, int], int], recording: _Recording) -> Any:
    done: list[torch.Tensor] = []

    def placed(x: torch.Tensor) -> torch.Tensor:
        if not x.ndim:
            return x
        done.append(recording._run(step_for(x, len(done)), resolved(x)))
        return done[-1]

    return map_tensors(placed, value)


def _source(node: Any) -> Any:
    """What a chain of views begins with."""
    if node.target is operator.getitem:
        return _source(node.args[0])
    return _source(node.args[3]) if node.target is _run_step and _steps[node.args[0]][1] else node


@functools.cache
def _compiled(function: Callable[..., Any], backend: Backend) -> Callable[..., Any]:
    def checked(graph: torch.fx.GraphModule, inputs: Any) -> Any:
        sources = [_source(node) for node in graph.graph.output_node().all_input_nodes]
        if len(set(sources)) < len(sources) or any(node.op == "placeholder" for node in sources):
            raise _NotCompiled("it returns a view of another tensor, which a later write would not reach")
        options = options_for(backend)
        return compiler_named(backend)(graph, inputs, **({"config_patches": options} if options else {}))

    return torch.compile(function, backend=checked, fullgraph=True, dynamic=False)


@functools.cache
def _recording(mesh: DeviceMesh) -> _Recording:
    _meshes.append(mesh)
    return _Recording(len(_meshes) - 1)


def call_compiled(execution: Execution, function: Any, backend: Backend, options: Any, args: Any, kwargs: Any) -> Any:
    """A block that is not one graph runs as it is. Dynamo finds that out before any of the block has run."""
    if function not in _left_to_python and execution.may_compile:
        recording = _recording(execution.mesh)
        try:
            with guard_set_aside(), recording:
                running.guard = recording
                result = _compiled(function, backend)(options, *args, **kwargs)
            execution.forget_plan()
            return result
        except compiler_errors() as error:
            _left_to_python.add(function)
            notice(f"{options._cell_class.__name__} is not compiled: {_cause(error)}")
    return function(options, *args, **kwargs)


def _cause(error: BaseException) -> str:
    inner: BaseException | None = error
    while inner and not isinstance(inner, _NotCompiled):
        inner = inner.__cause__ or inner.__context__
    return str(inner or error).strip().partition("\n")[0]
