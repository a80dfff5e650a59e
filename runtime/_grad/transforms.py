"""Functions of functions: `vmap`, and the Jacobians that are built on it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._base.autograd import or_zeros
from .._base.running import running
from .._state.journal import journal
from .._state.parameters import is_parameter, name_of
from .._state.shards import usable
from .._state.tensors import as_tensor, leaves, map_tensors, tensors_in
from .gradients import as_list, recording, seeds_for
from .products import _forward, _pulled, _released

__all__ = [
    "get_grad", "jacfwd", "jacrev", "vmap",
]  # fmt: skip

Axes = int | Sequence[Any] | None
Sample = Callable[..., list[torch.Tensor]]


class _NoWrites(list[Any]):
    """A journal's entries, which end the pass before it changes anything."""

    def append(self, entry: Any) -> None:
        raise NotImplementedError


def _along(function: Callable[[Any, Any], Any], value: Any, axes: Axes) -> Any:
    """Apply `function` to each leaf and its axis. One axis stands for all the leaves below it."""
    if not isinstance(value, tuple | list):
        (axis,) = axes if isinstance(axes, Sequence) else (axes,)
        return function(value, axis)
    each = axes if isinstance(axes, Sequence) else [axes] * len(value)
    if len(each) != len(value):
        raise ValueError(f"vmap has {len(each)} axes for {len(value)} values")
    results = [_along(function, item, axis) for item, axis in zip(value, each, strict=True)]
    return results if isinstance(value, list) else tuple(results)


def _vectorised(sample: Sample, batches: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    before, running.is_vectorised = running.is_vectorised, True
    try:
        with journal(fresh=True) as writes:
            writes.entries = _NoWrites()
            return list(torch.vmap(sample)(*batches))
    finally:
        running.is_vectorised = before


def _one_by_one(sample: Sample, batches: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """A write to what all samples share counts once."""
    with journal() as writes:
        start = len(writes.entries)
        results = [[y.clone() for y in sample(*(x[0] for x in batches))]]
        for index in range(1, len(batches[0])):
            with writes.rewound(start):
                results.append([y.clone() for y in sample(*(x[index] for x in batches))])
    return [torch.stack(column) for column in zip(*results, strict=True)]


def _over_samples(sample: Sample, batches: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """torch refuses gradient functions, draws, writes and reads on the host. A real fault is raised again."""
    try:
        return _vectorised(sample, batches)
    except (RuntimeError, ValueError):
        pass
    return _one_by_one(sample, batches)


def vmap(fn: Any, in_axes: Axes = 0, out_axes: Axes = 0) -> Callable[..., Any]:
    def mapped(*args: Any, **kwargs: Any) -> Any:
        batches: list[torch.Tensor] = []
        _along(lambda x, axis: batches.extend([] if axis is None else [_batch_first(x, axis)]), args, in_axes)
        cells = list(fn) if isinstance(fn, torch.nn.ModuleList) else []
        sizes = {*map(len, batches), *([len(cells)] if cells else [])}
        if len(sizes) != 1:
            raise ValueError(f"vmap needs mapped axes of one size, not of {sorted(sizes)}")
        form: Any = None

        def sample(function: Callable[..., Any], *slices: torch.Tensor) -> list[torch.Tensor]:
            nonlocal form
            pending = iter(slices)
            form = function(*_along(lambda x, axis: x if axis is None else next(pending), args, in_axes), **kwargs)
            return [as_tensor(y, *slices[:1]) for y in leaves(form) if y is not None]

        if cells:
            rows = [sample(cell, *(x[index] for x in batches)) for index, cell in enumerate(cells)]
            stacked = [torch.stack(column) for column in zip(*rows, strict=True)]
        else:
            stacked = _over_samples(functools.partial(sample, fn), batches)
        results = iter(stacked)
        return _along(lambda y, axis: None if y is None else _placed(next(results), axis), form, out_axes)

    return mapped


def _batch_first(x: Any, axis: int) -> torch.Tensor:
    if not isinstance(x, torch.Tensor):
        raise TypeError(f"vmap maps tensors. Give None as the axis of a {type(x).__name__}")
    return usable(x).movedim(axis, 0)


def _placed(y: torch.Tensor, axis: int | None) -> torch.Tensor:
    return (y[0] if axis is None else y.movedim(0, axis)).contiguous()


def _rows(roots: Any, varied: torch.Tensor, targets: list[torch.Tensor]) -> list[torch.Tensor]:
    """For each target, the derivatives of every element of `roots`, which has the shape of `varied`."""

    def pull(seed: torch.Tensor) -> list[torch.Tensor]:
        found = _pulled(*seeds_for(roots, seed), targets)
        return [torch.zeros_like(x) if grad is None else grad for grad, x in zip(found, targets, strict=True)]

    basis = torch.eye(varied.numel(), dtype=varied.dtype, device=varied.device).reshape(-1, *varied.shape)
    return [rows.reshape(varied.shape + rows.shape[1:]) for rows in _over_samples(pull, [basis])]


def _by_output(outputs: list[torch.Tensor], sources: list[torch.Tensor]) -> list[list[torch.Tensor]]:
    return [_rows(y, y, sources) for y in outputs]


def _by_input(outputs: list[torch.Tensor], sources: list[torch.Tensor]) -> list[list[torch.Tensor]]:
    """As `jvp` does, this differentiates the backward pass."""
    seeds = [torch.zeros_like(y, requires_grad=y.requires_grad) for y in outputs]
    pulled = or_zeros(_pulled(*seeds_for(outputs, seeds), sources), sources)
    columns = [
        [block.permute((*range(x.ndim, block.ndim), *range(x.ndim))) for block in _rows(grad, x, seeds)]
        for grad, x in zip(pulled, sources, strict=True)
    ]
    return [list(row) for row in zip(*columns, strict=True)]


def _lone(items: Sequence[Any]) -> Any:
    return items[0] if len(items) == 1 else tuple(items)


def _jacobian(blocks_of: Callable[..., Any], fn: Callable[..., Any], grad_position: Any, has_aux: bool) -> Any:
    positions = as_list(grad_position)
    if not positions:
        raise TypeError("`grad_position` must be an int or a tuple of them")

    def jacobian(*args: Any) -> Any:
        def call(*sources: torch.Tensor) -> tuple[list[torch.Tensor], tuple[Any, ...]]:
            given = dict(zip(positions, sources, strict=True))
            output = fn(*(given.get(index, arg) for index, arg in enumerate(args)))
            if has_aux and not (isinstance(output, tuple) and len(output) > 1):
                raise ValueError("With has_aux=True the function must return more than one value")
            return (tensors_in(output[0]), output[1:]) if has_aux else (tensors_in(output), ())

        inputs = [usable(args[index]) for index in positions]
        if running.is_vectorised:
            blocks, aux = torch.func.jacrev(call, tuple(range(len(inputs))), has_aux=True)(*inputs)
        else:
            with recording([]):
                sources, (outputs, aux), _ = _forward(call, inputs, has_aux=False)
                blocks = blocks_of(outputs, sources)
        result = map_tensors(torch.Tensor.contiguous, _lone([_lone(row) for row in blocks]))
        return _released((result, _lone(aux)) if has_aux else result)

    return jacobian


def jacrev(fn: Callable[..., Any], grad_position: int | tuple[int, ...] = 0, has_aux: bool = False) -> Any:
    return _jacobian(_by_output, fn, grad_position, has_aux)


def jacfwd(fn: Callable[..., Any], grad_position: int | tuple[int, ...] = 0, has_aux: bool = False) -> Any:
    return _jacobian(_by_input, fn, grad_position, has_aux)


def get_grad(gradients: Any, identifier: int | torch.Tensor) -> Any:
    """Find a gradient in what `return_ids=True` gives, by its position or its parameter."""
    if not (isinstance(identifier, int) or is_parameter(identifier)):
        raise TypeError(f"get_grad takes a position or a parameter, not {type(identifier).__name__}")
    key = identifier if isinstance(identifier, int) else name_of(identifier)
    pending = [gradients]
    for entry in pending:
        if isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[0], int | str):
            if entry[0] == key:
                return entry[1]
        elif isinstance(entry, tuple):
            pending += entry
    raise RuntimeError(f"There is no gradient for {key!r}")
