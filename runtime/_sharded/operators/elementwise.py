"""Functions that work on each element alone."""

from __future__ import annotations

import functools
from typing import Any

import torch

from ..fakes import tree_leaves
from ..signatures import RULES, Operand, Rule, Signature, rule

BINARY_OPERATORS = "add and div floordiv lshift mod mul or pow rshift sub truediv xor".split()  # noqa: SIM905
# What torch's tags miss: operators, composite functions and casts.
_UNTAGGED = """
    __abs__ __eq__ __ge__ __gt__ __invert__ __le__ __lt__ __ne__ __neg__ __pos__ _threshold absolute bfloat16 bool byte
    celu char clip clone contiguous copy cuda detach divide double elu empty_like fill float floor_divide full_like gelu
    greater greater_equal half hardshrink hardsigmoid hardswish hardtanh imag int isclose isfinite leaky_relu less
    less_equal log_sigmoid long masked_fill mish multiply negative not_equal ones_like real relu relu6 selu short silu
    softplus softshrink softsign subtract tanhshrink threshold true_divide zero zeros_like"""
_RANDOM = "alpha_dropout bernoulli dropout native_dropout rand_like randint_like randn_like rrelu uniform"


def elementwise(*args: Any, **kwargs: Any) -> Signature:
    operands = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Operand)]
    labels = tuple(range(len(torch.broadcast_shapes(*(each.shape for each in operands)))))
    for operand in operands:
        operand.broadcast_to(labels)
    return Signature(labels)


@functools.cache
def _is_tagged(name: str) -> bool:
    packet = getattr(torch.ops.aten, name, None)
    tags = [getattr(packet, overload).tags for overload in packet.overloads()] if packet else []
    return any(torch.Tag.pointwise in each and torch.Tag.data_dependent_output not in each for each in tags)


def rule_for(name: str) -> Rule | None:
    """The function's own rule, or else the elementwise one if torch tags it so."""
    is_candidate = name not in RULES and name.isidentifier() and not name.startswith("_")
    return elementwise if is_candidate and _is_tagged(name) else RULES.get(name)


def rule_for_writing(name: str) -> Rule | None:
    """For the in-place form of a function. Only those that leave each element where it is have one."""
    found = rule_for(name)
    return found if found in (elementwise, random) or name == "__setitem__" else None


rule(_UNTAGGED)(elementwise)
rule(" ".join(f"__{side}{name}__" for name in BINARY_OPERATORS for side in ("", "r")))(elementwise)


@rule(_RANDOM)
def random(*args: Any, **kwargs: Any) -> Signature | None:
    if kwargs.get("generator") is not None:
        return None
    is_off = kwargs.get("training") is False or ("training" in kwargs and kwargs.get("p") == 0)  # a dropout
    return Signature(elementwise(*args, **kwargs).result, is_random=not is_off)


@rule("where")
def where(condition: Operand, input: Any, other: Any) -> Signature:
    return elementwise(condition, input, other)


@rule("to type")
def cast(input: Operand, *args: Any, **kwargs: Any) -> Signature | None:
    """A move to another kind of device leaves the mesh, and so gathers."""
    given = [*args, *kwargs.values()]
    devices = [torch.device(each) for each in given if isinstance(each, str | torch.device)]
    if not given or any(device.type != input.tensor.device.type for device in devices):
        return None
    return Signature(input.name_all_but())


@rule("prelu")
def prelu(input: Operand, weight: Operand) -> Signature:
    weight.name((1,) * weight.ndim)
    return Signature(input.name_all_but())
