"""The argument validators of `mindspore._checkparam`. Most return the value that they were given."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import numpy as np

from ._base.unsupported import missing_names as _missing_names

EQ, NE, LT, LE, GT, GE, INC_NEITHER, INC_LEFT, INC_RIGHT, INC_BOTH, IN, NOT_IN = range(1, 13)

_Name = str | None
_RELATIONS: dict[int, tuple[str, Callable[[Any, Any], Any]]] = {
    EQ: ("equal to", operator.eq),
    NE: ("different from", operator.ne),
    LT: ("less than", operator.lt),
    LE: ("at most", operator.le),
    GT: ("greater than", operator.gt),
    GE: ("at least", operator.ge),
    IN: ("one of", lambda value, options: value in options),
    NOT_IN: ("none of", lambda value, options: value not in options),
}
_BOUNDS = {INC_NEITHER: (GT, LT), INC_LEFT: (GE, LT), INC_RIGHT: (GT, LE), INC_BOTH: (GE, LE)}


def _fail(error: type[Exception], need: str, value: Any, arg_name: _Name, prim_name: _Name) -> NoReturn:
    subject = f"`{arg_name}`" if arg_name else "The value"
    raise error(f"{f'{prim_name}: ' if prim_name else ''}{subject} must be {need}, not {value!r}")


def _as_tuple(options: Any) -> tuple[Any, ...]:
    return tuple(options) if isinstance(options, Iterable) else (options,)


def check(
    arg_name: _Name, arg_value: Any, value_name: str, value: Any, rel: int = EQ, prim_name: _Name = None,
    excp_cls: type[Exception] = ValueError,
) -> Any:  # fmt: skip
    words, holds = _RELATIONS[rel]
    if not holds(arg_value, value):
        bound = f"{value_name} ({value})" if value_name else value
        _fail(excp_cls, f"{words} {bound}", arg_value, arg_name, prim_name)
    return arg_value


def check_number(arg_name: _Name, arg_value: Any, value: Any, rel: int, prim_name: _Name) -> Any:
    return check(arg_name, arg_value, "", value, rel, prim_name)


def check_value_type(arg_name: _Name, arg_value: Any, valid_types: Any, prim_name: _Name = None) -> Any:
    """A bool does not pass for an int."""
    types = _as_tuple(valid_types)
    if not isinstance(arg_value, types) or (isinstance(arg_value, bool) and bool not in types):
        _fail(TypeError, f"of type {' or '.join(each.__name__ for each in types)}", arg_value, arg_name, prim_name)
    return arg_value


def check_isinstance(arg_name: _Name, arg_value: Any, classes: Any) -> Any:
    if not isinstance(arg_value, classes):
        _fail(ValueError, f"an instance of {classes}", arg_value, arg_name, None)
    return arg_value


def check_bool(arg_value: Any, arg_name: _Name = None, prim_name: _Name = None) -> Any:
    return check_value_type(arg_name, arg_value, bool, prim_name)


def check_string(arg_value: Any, valid_values: Any, arg_name: _Name = None, prim_name: _Name = None) -> Any:
    return check_number(arg_name, arg_value, valid_values, IN, prim_name)


def check_type_name(arg_name: _Name, arg_type: Any, valid_types: Any, prim_name: _Name) -> Any:
    return check(arg_name, arg_type, "", _as_tuple(valid_types), IN, prim_name, TypeError)


def check_subclass(
    arg_name: _Name, type_: Any, template_types: Any, prim_name: _Name, addition_error_info: str | None = None
) -> None:
    """For a dtype, against dtypes or their families."""
    if not any(type_ is x or (isinstance(x, type) and isinstance(type_, x)) for x in _as_tuple(template_types)):
        _fail(TypeError, f"one of {template_types} {addition_error_info or ''}".strip(), type_, arg_name, prim_name)


def check_is_number(arg_value: Any, arg_type: type, arg_name: _Name = None, prim_name: _Name = None) -> Any:
    if not math.isfinite(check_value_type(arg_name, arg_value, arg_type, prim_name)):
        _fail(ValueError, "finite", arg_value, arg_name, prim_name)
    return arg_value


def _typed(kind: type) -> Callable[..., Any]:
    def validate(arg_value: Any, arg_name: _Name = None, prim_name: _Name = None) -> Any:
        return check_is_number(arg_value, kind, arg_name, prim_name)

    return validate


def _compared(kind: type) -> Callable[..., Any]:
    def validate(arg_value: Any, value: Any, rel: int, arg_name: _Name = None, prim_name: _Name = None) -> Any:
        return check_number(arg_name, check_is_number(arg_value, kind, arg_name, prim_name), value, rel, prim_name)

    return validate


def _signed(kind: type, rel: int) -> Callable[..., Any]:
    def validate(arg_value: Any, arg_name: _Name = None, prim_name: _Name = None) -> Any:
        return check_number(arg_name, check_is_number(arg_value, kind, arg_name, prim_name), 0, rel, prim_name)

    return validate


def _ranged(kind: type) -> Callable[..., Any]:
    def validate(
        arg_value: Any, lower_limit: Any, upper_limit: Any, rel: int, arg_name: _Name = None, prim_name: _Name = None
    ) -> Any:
        check_value_type(arg_name, arg_value, (kind, np.generic, np.ndarray), prim_name)
        for limit, relation in zip((lower_limit, upper_limit), _BOUNDS[rel], strict=True):
            check_number(arg_name, arg_value, limit, relation, prim_name)
        return arg_value

    return validate


def _expanded(count: int) -> Callable[[Any], tuple[int, ...]]:
    def expand(value: Any) -> tuple[int, ...]:
        items = value if isinstance(value, tuple) else (value,) * count
        if len(items) != count or not all(isinstance(item, int) for item in items):
            _fail(TypeError, f"an int or a tuple of {count} ints", value, None, None)
        return items

    return expand


def check_equal_int(arg_value: Any, value: int, arg_name: _Name = None, prim_name: _Name = None) -> Any:
    return check_int(arg_value, value, EQ, arg_name, prim_name)


check_is_int, check_is_float = _typed(int), _typed(float)
check_int, check_float = _compared(int), _compared(float)
check_int_range, check_float_range = _ranged(int), _ranged(float)
check_positive_int, check_positive_float = _signed(int, GT), _signed(float, GT)
check_non_negative_int, check_non_negative_float = _signed(int, GE), _signed(float, GE)
twice, triple = _expanded(2), _expanded(3)

__getattr__ = _missing_names("mindspore._checkparam")
