"""`grad`, `value_and_grad` and `GradOperation`, on `torch.autograd.grad`."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .. import log
from .._base.autograd import cut_older_than, next_node_number
from .._base.context import is_graph_mode
from .._base.programs import begins_program, run_program
from .._base.running import Running, running
from .._base.steps import as_step
from .._base.unsupported import reject
from .._cell.cells import trainable_params
from .._cell.marks import Mutable
from .._cell.recompute.calls import releasing_outputs
from .._cell.reuse import record_next_call
from .._cell.rewind import Rewound, repeated_pass
from .._fsdp.agreement import Scope
from .._fsdp.passes import Now
from .._state.compiling import compiled_apart, eagerly
from .._state.journal import Journal, journal
from .._state.parameters import name_of
from .._state.records import all_current, current, marked
from .._state.replay import carry_attributes
from .._state.shards import PLAIN_TYPES, Splitting, usable
from .._state.sparse import Sparse
from .._state.tensors import as_tensor, leaves, map_tensors
from . import data_parallel
from .reducing import Reduction

Positions = int | Sequence[int] | None
Weights = torch.Tensor | Sequence[torch.Tensor] | None

_PARTS = "_mstorch_gradient_function"


class _Nesting(threading.local):
    in_graph = False


_nesting = _Nesting()
carry_attributes(_nesting, "in_graph")
# Each is called with the output and the gradients of every backward pass.
observers: list[Callable[[Any], None]] = []


@dataclass
class Derivatives:
    output: Any
    inputs: tuple[Any, ...]
    weights: tuple[torch.Tensor, ...]


@contextlib.contextmanager
def as_graph() -> Iterator[None]:
    """Take gradients as graph mode does, until the block ends."""
    before, _nesting.in_graph = _nesting.in_graph, True
    try:
        yield
    finally:
        _nesting.in_graph = before


@functools.cache
def _explain_frozen(name: str | None) -> None:
    log.warning("%s is frozen, so its gradient is zero, as in PyNative mode. Compiled code would train it.", name)


@functools.cache
def _explain_overwritten(name: str | None) -> None:
    log.warning("%s is read, then assigned to. Gradients use the old value, as in graph mode but not PyNative.", name)


@contextlib.contextmanager
def recording(weights: Sequence[torch.Tensor]) -> Iterator[None]:
    """Turn gradients on. A frozen weight that was asked for gets one only in graph mode."""
    if running.is_vectorised:
        raise NotImplementedError("`vmap` runs this sample by sample")
    frozen = [weight for weight in weights if not weight.requires_grad and weight.is_floating_point()]
    if frozen and not _nesting.in_graph:
        for weight in frozen:
            if isinstance(weight, torch.nn.Parameter) and (record := marked(weight)):
                _explain_frozen(record.name)
        frozen = []
    frozen = [weight for weight in frozen if not _is_stock_statistic(weight)]
    if Now.running and (running.gradient_depth or Now.running.scope is Scope.INFERENCE):
        Now.running.holds_all = True
    running.gradient_depth += 1
    try:
        for weight in frozen:
            weight.requires_grad_(True)
        # Autograd numbers nodes by thread, so those that a backward pass makes must be made on this one, also on CUDA.
        with torch.enable_grad(), torch.autograd.set_multithreading_enabled(False):
            yield
    finally:
        running.gradient_depth -= 1
        for weight in frozen:
            weight.requires_grad_(False)


def _is_stock_statistic(weight: torch.Tensor) -> bool:
    """Its gradient is zero, and torch's layer refuses one that asks for any."""
    record = None if isinstance(weight, torch.nn.Parameter) else marked(weight)
    return record is not None and type(record.module()) is torch.nn.BatchNorm2d


def differentiate(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    positions: Sequence[int],
    weights: Sequence[torch.Tensor],
    *,
    has_aux: bool = False,
    sens: Any = None,
    reduction: Reduction | None = None,
    in_eager_code: bool = True,
) -> Derivatives:
    """Call `function`, and differentiate the sum of its outputs, each weighted by its `sens`.

    Give `reduction` only if the weights' gradients go straight to its reducer.
    """
    if torch.compiler.is_compiling():
        options = {"has_aux": has_aux, "sens": sens, "reduction": reduction, "in_eager_code": False}
        found: Derivatives = eagerly(
            differentiate, compiled_apart(function), args, kwargs, positions, weights, **options
        )
        return found
    if begins_program():
        return _as_program(function, args, kwargs, positions, weights, has_aux, sens)
    return as_step(_differentiate, function, args, kwargs, positions, weights, has_aux, sens, reduction, in_eager_code)


def _differentiate(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    positions: Sequence[int],
    weights: Sequence[torch.Tensor],
    has_aux: bool,
    sens: Any,
    reduction: Reduction | None,
    in_eager_code: bool,
) -> Derivatives:
    nested, ambient = running.gradient_depth > 0, torch.is_grad_enabled()
    # A gradient penalty in a module that PyTorch code trains must stay differentiable for its `backward()`.
    keep_graph = ambient and (nested or not weights)
    if not nested:
        data_parallel.prepare(weights)
    weights = all_current(weights)
    sources: dict[int, torch.Tensor] = {}

    def watch(x: torch.Tensor) -> torch.Tensor:
        if not (x.is_floating_point() or x.is_complex()):
            return x
        if _is_known_by_identity(x) and not keep_graph:
            source = x
            undo.callback(x.requires_grad_, x.requires_grad)
            x.requires_grad_()
        else:
            source = x.view_as(x) if keep_graph and x.requires_grad else x.detach().requires_grad_()
        argument = source.clone()  # the function may assign into it
        sources[id(argument)] = source
        return argument

    repeated = repeated_pass(function, args)
    is_plain = in_eager_code and not (kwargs or positions or ambient or nested)
    may_reuse = repeated is not None and is_plain and _can_record_ahead(weights)
    recorded = repeated.take_graph(weights if may_reuse else None) if repeated else None
    with (
        Rewound(None if recorded else repeated),
        Running.programs().backward_pass(weights, not keep_graph, sens)
        if running.in_program
        else data_parallel.backward_pass(weights, not keep_graph, None if nested else reduction) as backward,
        recording(weights),
        contextlib.ExitStack() as undo,
    ):
        first_node = next_node_number() if ambient and not keep_graph else None
        given = [map_tensors(watch, x) if at in positions else x for at, x in enumerate(_inputs(args, kwargs))]
        args, kwargs = given[: len(args)], kwargs and dict(zip(kwargs, given[len(args) :], strict=True))
        if recorded:
            output, writes = recorded.output, recorded.writes
        else:
            with journal() as writes, releasing_outputs(_nesting.in_graph):
                output = function(*args, **kwargs)
        if has_aux and not (isinstance(output, tuple) and len(output) > 1):
            raise ValueError("With has_aux=True the function must return more than one value")
        roots, seeds = seeds_for(output[0] if has_aux else output, sens)
        for overwritten in writes.mend_graph(roots):
            if not _nesting.in_graph and (record := marked(overwritten)):
                _explain_overwritten(record.name)
        if first_node is not None:
            cut_older_than(first_node, roots)
        source_grads, weight_grads = backward(roots, seeds, list(sources.values()))

    if may_reuse and isinstance(function, torch.nn.Module):
        record_next_call(function, weights, functools.partial(_recording_ahead, _nesting.in_graph))
    for observe in observers:
        observe((output, source_grads, weight_grads))
    inputs = _by_position(given, positions, dict(zip(sources, source_grads, strict=True))) if positions else ()
    grads = weight_grads if isinstance(weight_grads, tuple) else tuple(weight_grads)
    return Derivatives(output if keep_graph else map_tensors(torch.Tensor.detach, output), inputs, grads)


def _inputs(args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    """Keyword arguments have positions too, in the order of the call."""
    return *args, *kwargs.values()


def _is_compiled() -> bool:
    """Whether MindSpore would compile the differentiated function, as graph mode does from anywhere."""
    return _nesting.in_graph or is_graph_mode()


def _is_constant(argument: object) -> bool:
    return isinstance(argument, tuple | list | dict) and not isinstance(argument, Mutable)


def _is_known_by_identity(x: torch.Tensor) -> bool:
    """In PyNative mode an input has one gradient, over every way by which the function reaches that tensor."""
    is_plain = type(x) in PLAIN_TYPES and x.is_leaf and not x.is_inference() and x._base is None
    is_split = bool(Splitting.access) and usable(x) is not x
    return is_plain and not (_is_compiled() or running.in_program or is_split)


def _by_position(args: Sequence[Any], positions: Sequence[int], grads: dict[int, torch.Tensor]) -> tuple[Any, ...]:
    """The gradients in the shapes of the arguments. `grads` has them by the id of each tensor."""
    found = (
        map_tensors(lambda x: grads[id(x)] if id(x) in grads else torch.zeros_like(x), args[index])
        for index in positions
    )
    return tuple(each.values if isinstance(each, Sparse) else each for each in found)


def _can_record_ahead(weights: Sequence[torch.Tensor]) -> bool:
    """Whether the forward pass needs nothing that only the gradient function can set up."""
    thaws = _nesting.in_graph and any(weight.is_floating_point() and not weight.requires_grad for weight in weights)
    return not (thaws or running.in_program or Splitting.access)


@contextlib.contextmanager
def _recording_ahead(in_graph: bool) -> Iterator[Journal]:
    mode = as_graph() if in_graph else contextlib.nullcontext()
    with mode, recording(()), journal() as writes, releasing_outputs(in_graph):
        yield writes


def _as_program(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    positions: Sequence[int],
    weights: Sequence[torch.Tensor],
    has_aux: bool,
    sens: Any,
) -> Derivatives:
    """Called from outside any cell, a gradient function takes this rank's batches, and a `sens` shaped like them."""
    is_per_sample = any(isinstance(x, torch.Tensor) and x.numel() > 1 for x in leaves(sens))

    def run(*args: Any, _sens: Any = sens, **kwargs: Any) -> tuple[Any, ...]:
        found = differentiate(function, args, kwargs, positions, weights, has_aux=has_aux, sens=_sens)
        return found.output, found.inputs, found.weights

    variant = tuple(positions), tuple(map(marked, weights))
    return Derivatives(
        *run_program(function, variant, run, args, {**kwargs, "_sens": sens} if is_per_sample else kwargs)
    )


def seeds_for(output: Any, sens: Any) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
    outputs = leaves(output)
    given = [sens] * len(outputs) if not isinstance(sens, tuple | list | dict) else leaves(sens)
    if len(given) != len(outputs):
        raise ValueError(f"The function has {len(outputs)} outputs, but `sens` has {len(given)} values")
    pairs = [
        (y, torch.ones_like(y) if seed is None else as_tensor(seed, y).to(y.dtype).expand(y.shape))
        for y, seed in zip(outputs, given, strict=True)
        if isinstance(y, torch.Tensor) and y.requires_grad
    ]
    return [y for y, _ in pairs], [seed for _, seed in pairs]


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, tuple | list) else [value]


def _taken_sens(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, tuple[Any, ...]]:
    return (kwargs.pop("sens"), args) if "sens" in kwargs else (args[-1], args[:-1])


def value_and_grad(
    fn: Callable[..., Any],
    grad_position: Positions = 0,
    weights: Weights = None,
    has_aux: bool = False,
    return_ids: bool = False,
    sens_param: bool = False,
) -> Callable[..., tuple[Any, Any]]:
    if grad_position is None and weights is None:
        raise ValueError("`grad_position` and `weights` cannot both be None")
    asked, weight_list = as_list(grad_position), as_list(weights)
    if min(asked, default=0) < 0:
        raise ValueError(f"`grad_position` cannot be negative, but is {grad_position}")

    def run(reduction: Reduction | None, /, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        sens, args = _taken_sens(args, kwargs) if sens_param else (None, args)
        positions = [index for index in asked if not _is_constant(_inputs(args, kwargs)[index])]
        found = differentiate(fn, args, kwargs, positions, weight_list, has_aux=has_aux, sens=sens, reduction=reduction)
        of_inputs: Any = found.inputs
        of_weights: Any = found.weights
        if return_ids:
            of_inputs = tuple(zip(positions, of_inputs, strict=True))
            of_weights = tuple(zip(map(name_of, weight_list), of_weights, strict=True))
        if len(positions) == 1:
            of_inputs = of_inputs[0]
        if isinstance(weights, torch.Tensor):
            of_weights = of_weights[0]
        if weights is None:
            return found.output, of_inputs
        return found.output, of_weights if grad_position is None else (of_inputs, of_weights)

    gives_one_tuple = grad_position is None and not return_ids and not isinstance(weights, torch.Tensor)
    return _gradient_function(run, weight_list if gives_one_tuple else [])


def grad(
    fn: Callable[..., Any],
    grad_position: Positions = 0,
    weights: Weights = None,
    has_aux: bool = False,
    return_ids: bool = False,
    sens_param: bool = False,
) -> Callable[..., Any]:
    inner, reducible = vars(value_and_grad(fn, grad_position, weights, has_aux, return_ids, sens_param))[_PARTS]

    def run(reduction: Reduction | None, /, *args: Any, **kwargs: Any) -> Any:
        output, grads = inner(reduction, *args, **kwargs)
        return (grads, output[1:]) if has_aux else grads

    return _gradient_function(run, reducible)


def _gradient_function(run: Callable[..., Any], reducible: Sequence[torch.Tensor]) -> Callable[..., Any]:
    def gradient_function(*args: Any, **kwargs: Any) -> Any:
        return run(None, *args, **kwargs)

    vars(gradient_function)[_PARTS] = run, reducible
    return gradient_function


def in_graph_mode(gradient_function: Callable[..., Any]) -> Callable[..., Any]:
    run, reducible = vars(gradient_function)[_PARTS]
    return _gradient_function(as_graph()(run), reducible)


def reduction_by(reducer: object, weights: Sequence[torch.Tensor]) -> Reduction | None:
    """What `reducer` is certain to do with the gradients of `weights`."""
    reduction: Reduction | None = getattr(reducer, "_certain_reduction", lambda: None)()
    if reduction is None or len(reduction.weights) != len(weights):
        return None
    pairs = zip(reduction.weights, weights, strict=True)
    return reduction if all(one is other or current(one) is current(other) for one, other in pairs) else None


def reducing(gradient_function: Callable[..., Any], reducer: object) -> Callable[..., Any]:
    """`gradient_function`, for a call whose gradients go straight to `reducer`, and nowhere else.

    They are then summed during the backward pass, and `reducer` lets them through. Any other pair is left as it is.
    """
    # A wrapper may have copied the attribute.
    if torch.compiler.is_compiling() or hasattr(gradient_function, "__wrapped__"):
        return gradient_function
    run, weights = getattr(gradient_function, _PARTS, (gradient_function, []))
    return functools.partial(run, reduction_by(reducer, weights)) if weights else gradient_function


@dataclass
class GradOperation:
    get_all: bool = False
    get_by_list: bool = False
    sens_param: bool = False

    def __call__(self, fn: Callable[..., Any], weights: Weights = None) -> Callable[..., Any]:
        if self.get_by_list and weights is None:
            if not isinstance(fn, torch.nn.Module):
                reject("GradOperation(get_by_list=True) of a function, without its weights,")
            weights = trainable_params(fn)

        wanted = as_list(weights) if self.get_by_list else []

        def run(reduction: Reduction | None, /, *args: Any, **kwargs: Any) -> Any:
            sens, args = _taken_sens(args, kwargs) if self.sens_param else (None, args)
            is_input = (torch.Tensor, Sparse, Mutable) if _is_compiled() else (torch.Tensor, Sparse)
            tensors = [index for index, arg in enumerate(_inputs(args, kwargs)) if isinstance(arg, is_input)]
            positions = tensors if self.get_all else [] if self.get_by_list else tensors[:1]
            found = differentiate(fn, args, kwargs, positions, wanted, sens=sens, reduction=reduction)
            of_weights = found.weights[0] if isinstance(weights, torch.Tensor) and self.get_by_list else found.weights
            if self.get_by_list:
                return (found.inputs, of_weights) if self.get_all else of_weights
            return found.inputs if self.get_all or not positions else found.inputs[0]

        return _gradient_function(run, [] if self.get_all or isinstance(weights, torch.Tensor) else wanted)
