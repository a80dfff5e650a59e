"""Tensors with a shape and a formula for their values, but no memory, so that no rank holds a whole model.

A fill, a cast or a copy changes the formula. Any other use turns the same object into a plain tensor.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard

import torch

from . import functions, internals
from .deferring import LARGEST_REAL, Deferring, random_formula
from .formulas import Formula, Region, filled, shape_of


@dataclass(eq=False)
class _Values:
    """Shared by the aliases of one tensor. It has a formula, or holds the values."""

    formula: Formula | None
    held: torch.Tensor | None = None
    is_out: bool = False  # whether plain tensors share `held`, or under `mstorch plan` would


class Deferred(torch.Tensor):
    _shared: _Values

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        name, kwargs = _name_of(func), kwargs or {}
        if name in _OF_THE_OBJECT:
            with internals.without_subclasses():
                return func(*args, **kwargs)
        first = args[0] if args else kwargs.get("tensor")  # as `torch.nn.init` passes it
        if name == "copy_" and is_deferred(args[1]) and not is_deferred(first) and not torch.is_grad_enabled():
            return func(first, value_of(args[1]), *args[2:], **kwargs)
        if name == "__set__data" and internals.is_faking():  # a trace changes nothing
            return None
        if is_deferred(first) and name in _LAZY and not internals.is_faking():
            others = {key: value for key, value in kwargs.items() if key != "tensor"}
            if (result := _LAZY[name](name, func, first, args[1:], others)) is not NotImplemented:
                return result
        args, kwargs = _with_values((args, kwargs))
        with internals.without_subclasses():
            return func(*args, **kwargs)

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        """A few functions, such as `torch.as_tensor`, skip the method above."""
        args, kwargs = internals.map_only(Deferred, value_of, _with_values((args, kwargs or {})))
        return func(*args, **kwargs)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        with torch.no_grad():
            result = self.clone().requires_grad_(self.requires_grad)
        if isinstance(self, torch.nn.Parameter):
            return torch.nn.Parameter(result, self.requires_grad)
        vars(result).update(copy.deepcopy({key: x for key, x in vars(self).items() if key not in _OWN}, memo))
        return result

    def __repr__(self) -> str:  # type: ignore[override]
        return f"Deferred(shape={tuple(self.shape)}, dtype={self.dtype}, device={self.device})"

    def __reduce_ex__(self, protocol: Any) -> Any:
        plain = _as_plain(value_of(self), self)
        vars(plain).update({key: x for key, x in vars(self).items() if key not in _OWN})
        return plain.__reduce_ex__(protocol)


_OWN = ("_shared", "_is_param")


def is_deferred(x: object) -> TypeGuard[Deferred]:
    return type(x) is Deferred and not x._shared.is_out


def formula_of(x: torch.Tensor) -> Formula | None:
    return x._shared.formula if is_deferred(x) else None


def deferred(formula: Formula, shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Deferred:
    return _new(_Values(formula), shape, dtype, device)


def defer(x: torch.Tensor, formula: Formula | None = None) -> bool:
    """Make a plain tensor that nothing else looks into a deferred one. Without a formula, it keeps its values."""
    if formula and is_deferred(x):
        x._shared.formula, x._shared.held = formula, None
        return True
    if not (type(x) in (torch.Tensor, torch.nn.Parameter) and x.is_contiguous() and internals.is_unshared(x)):
        return False
    values = _Values(formula, None if formula else x.detach())
    is_parameter = isinstance(x, torch.nn.Parameter)
    internals.exchange(x, _new(values, x.shape, x.dtype, x.device).requires_grad_(x.requires_grad), Deferred)
    vars(x).update(_shared=values, _is_param=is_parameter)
    return True


def value_of(x: torch.Tensor) -> torch.Tensor:
    """The values for one use, outside the graph. A deferred tensor stays so."""
    if type(x) is not Deferred:
        return x.detach()
    if Deferring.stand_in and _is_stood_in(x):
        with internals.outside_modes():
            stand_in = Deferring.stand_in(x)
        return stand_in.requires_grad_(x.requires_grad).view_as(stand_in)
    if internals.is_faking():
        return torch.empty(x.shape, dtype=x.dtype, device=x.device, requires_grad=x.requires_grad).clone()
    formula, held = x._shared.formula, x._shared.held
    with internals.outside_modes():
        return held.detach() if held is not None else formula.make()  # type: ignore[union-attr]


def part_of_values(x: torch.Tensor, region: Region) -> torch.Tensor:
    """A new tensor."""
    if internals.is_faking():
        return torch.empty(shape_of(region), dtype=x.dtype, device=x.device)
    formula = formula_of(x)
    with internals.outside_modes():
        return formula.part(region) if formula else value_of(x)[region].clone()


def realized(x: torch.Tensor) -> torch.Tensor:
    """`x` itself, with its values. Where no values are computed, a stand-in."""
    if type(x) is not Deferred:
        return x
    if internals.is_faking() or _is_stood_in(x):
        x._shared.is_out |= not internals.is_faking()
        return value_of(x)
    take_values(x, _memory_of(x))
    if Deferring.on_values and isinstance(x, torch.nn.Parameter):
        Deferring.on_values(x)
    return x


def take_values(x: torch.Tensor, value: torch.Tensor) -> None:
    """`x.data = value`, which makes no values of a deferred tensor first."""
    if type(x) is not Deferred:
        x.data = value
        return
    with internals.outside_modes():
        if internals.is_only_reference(x):
            plain = _as_plain(value.detach(), x)
            internals.exchange(x, plain, type(plain))
            for key in _OWN:
                vars(x).pop(key, None)
        else:  # one that autograd refers to cannot change its class, and passes its calls on
            x.data, x._shared = value, _Values(None, value, is_out=True)


def _new(values: _Values, shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Deferred:
    with internals.outside_modes():
        nothing = torch.full((), torch.nan, dtype=dtype, device=device).expand(tuple(shape))
        x: Deferred = internals.as_subclass(Deferred, nothing)
    x._shared = values
    return x


def _is_stood_in(x: torch.Tensor) -> bool:
    return Deferring.stand_in is not None and x.numel() > LARGEST_REAL


def _as_plain(value: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    if isinstance(like, torch.nn.Parameter):
        return torch.nn.Parameter(value, like.requires_grad)
    return value.detach().requires_grad_(like.requires_grad)


def _memory_of(x: Deferred) -> torch.Tensor:
    values = x._shared
    values.held, values.formula, values.is_out = value_of(x), None, True
    return values.held


def _with_values(arguments: Any) -> Any:
    if Deferring.before_values:
        Deferring.before_values()
    return internals.map_only(Deferred, realized, arguments)


def _name_of(func: Any) -> str:
    name = functions.name_of(func)
    return f"{name}{functions.property_of(func)}" if name in ("__get__", "__set__") else name


def _is_recorded(x: torch.Tensor) -> bool:
    return x.requires_grad and torch.is_grad_enabled()


def _alias(name: str, func: Any, x: Deferred, args: Any, kwargs: Any) -> Any:
    is_reshaped = name in ("reshape", "view") and (args != (x.shape,) or kwargs or _is_recorded(x))
    return NotImplemented if is_reshaped else _new(x._shared, x.shape, x.dtype, x.device)


def _conversion(name: str, func: Any, x: Deferred, args: Any, kwargs: Any) -> Any:
    if any(isinstance(each, torch.Tensor) for each in (*args, *kwargs.values())) or "memory_format" in kwargs:
        return NotImplemented
    with internals.outside_modes():
        sample = torch.empty(0, dtype=x.dtype, device=x.device)
        converted = func(sample, *args, **kwargs)
    if converted is sample:
        return x
    if _is_recorded(x) or not (x._shared.formula and converted.is_floating_point()) or converted.is_meta:
        return NotImplemented
    return deferred(_cast(x._shared.formula, converted), x.shape, converted.dtype, converted.device)


def _cast(formula: Formula, like: torch.Tensor) -> Formula:
    dtype, device = like.dtype, like.device
    return formula.each_element(lambda x: x.to(device, dtype), str(dtype))


def _constant_like(name: str, func: Any, x: Deferred, args: Any, kwargs: Any) -> Any:
    formula = filled(x.shape, int(name == "ones_like"), x.dtype, x.device)
    return NotImplemented if args or kwargs else deferred(formula, x.shape, x.dtype, x.device)


def _copy(name: str, func: Any, x: Deferred, args: Any, kwargs: Any) -> Any:
    formula = formula_of(args[0]) if args else None
    if formula is None or args[0].shape != x.shape or _is_recorded(x) or _is_recorded(args[0]):
        return NotImplemented
    x._shared.formula, x._shared.held = _cast(formula, x), None
    return x


def _set_data(name: str, func: Any, x: Deferred, args: Any, kwargs: Any) -> Any:
    (new,) = args
    if is_deferred(new) and internals.is_only_reference(x):
        stand_in = _new(new._shared, new.shape, new.dtype, new.device).requires_grad_(x.requires_grad)
        internals.exchange(x, stand_in, Deferred)
        x._shared = new._shared
    else:
        take_values(x, realized(new).detach())
        if Deferring.on_values and isinstance(x, torch.nn.Parameter):
            Deferring.on_values(x)
    return None


def _write(name: str, func: Any, x: Deferred, args: Any, kwargs: Any) -> Any:
    """An in-place function of numbers alone."""
    shape, dtype, device, earlier = x.shape, x.dtype, x.device, x._shared.formula
    is_guarded = getattr(func, "__module__", None) == "torch.nn.init"  # it needs no `no_grad`
    has_tensor = any(isinstance(each, torch.Tensor) for each in (*args, *kwargs.values()))
    if has_tensor or (_is_recorded(x) and not is_guarded) or (earlier is None and name in _CHANGES):
        return NotImplemented

    def applied(values: torch.Tensor) -> torch.Tensor:
        func(values, *args, **kwargs)
        return values

    def fresh() -> torch.Tensor:
        return applied(torch.empty(shape, dtype=dtype, device=device))

    with internals.outside_modes():
        if name in _DRAWS:
            formula = random_formula(fresh, x.numel(), kwargs.get("generator"))
        else:
            sample = applied(torch.zeros((), dtype=dtype, device="cpu"))  # wrong arguments raise at their line
            changed = earlier and earlier.each_element(applied, f"{name}{args}{kwargs}")
            formula = changed if changed and name in _CHANGES else filled(shape, sample.item(), dtype, device)
    x._shared.formula, x._shared.held = formula, None
    return x


_DRAWS = ("bernoulli_", "exponential_", "kaiming_uniform_", "log_normal_", "normal_", "uniform_")
_CHANGES = ("__iadd__", "__imul__", "__isub__", "__itruediv__", "add_", "clamp_", "div_", "erfinv_", "mul_", "sub_")
_LAZY: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("__get__data", "detach", "reshape", "view"), _alias),
    **dict.fromkeys((*functions.CONVERSIONS - {"type"}, "clone", "contiguous"), _conversion),
    **dict.fromkeys((*_DRAWS, *_CHANGES, "constant_", "fill_", "zero_"), _write),
    **dict.fromkeys(("ones_like", "zeros_like"), _constant_like),
    "__set__data": _set_data,
    "copy_": _copy,
    "is_contiguous": lambda name, func, x, args, kwargs: NotImplemented if args or kwargs else True,
}
_PROPERTIES = """_base _version device dtype grad grad_fn is_cpu is_cuda is_leaf is_meta is_nested is_quantized
    is_sparse itemsize layout nbytes ndim requires_grad shape"""
_OF_THE_OBJECT = {
    *(f"__get__{name}" for name in _PROPERTIES.split()),
    *functions.DESCRIBING - functions.DESCRIBING_MEMORY,
    "__set__requires_grad",
}
