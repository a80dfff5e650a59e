"""Matrix products and convolutions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from ...ops._fused import _attend
from ..cuts import Labels
from ..signatures import Operand, Part, Signature, rule

ROWS, INNER, COLUMNS = "rows", "inner", "columns"


@rule("matmul __matmul__ mm bmm")
def matmul(input: Operand, other: Operand) -> Signature:
    batch = tuple(range(max(input.ndim, other.ndim, 2) - 2))
    rows, columns = (ROWS,) * (input.ndim > 1), (COLUMNS,) * (other.ndim > 1)
    input.broadcast_to((*batch, *rows, INNER))
    other.broadcast_to((*batch, INNER, *columns))
    return Signature((*batch, *rows, *columns), is_heavy=True)


def _biased(function: Callable[..., torch.Tensor], result: Labels, operands: Any, *settings: Any) -> Signature:
    """Ranks that share a sum each add their share of the bias."""
    input, weight, bias = operands
    if bias is not None:
        bias.broadcast_to((COLUMNS,))

    def local(part: Part) -> torch.Tensor:
        sharers = part.count(INNER)
        offset = None if bias is None else part(bias) if sharers == 1 else part(bias) / sharers
        return function(part(input), part(weight), offset, *settings)

    return Signature(result, local=local, is_heavy=True)


@rule("linear")
def linear(input: Operand, weight: Operand, bias: Operand | None = None) -> Signature:
    batch = tuple(range(input.ndim - 1))
    input.name((*batch, INNER))
    weight.name((COLUMNS, INNER))
    return _biased(F.linear, (*batch, COLUMNS), (input, weight, bias))


def _convolution(function: Callable[..., torch.Tensor], names: str, is_transposed: bool) -> Any:
    defaults = {"stride": 1, "padding": 0, "output_padding": 0, "dilation": 1, "groups": 1}

    def describe(input: Operand, weight: Operand, bias: Operand | None = None, *args: Any, **kwargs: Any) -> Signature:
        settings = {name: defaults[name] for name in names.split()} | dict(zip(names.split(), args, strict=False))
        settings |= kwargs
        window = (None,) * (weight.ndim - 2)
        if settings["groups"] > 1:
            return Signature(input.name((ROWS, None, *window)), is_heavy=True)
        input.name((ROWS, INNER, *window))
        weight.name((INNER, COLUMNS, *window) if is_transposed else (COLUMNS, INNER, *window))
        return _biased(function, (ROWS, COLUMNS, *window), (input, weight, bias), *settings.values())

    return describe


for _rank in ("1d", "2d", "3d"):
    rule(f"conv{_rank}")(_convolution(getattr(F, f"conv{_rank}"), "stride padding dilation groups", False))
    rule(f"conv_transpose{_rank}")(
        _convolution(getattr(F, f"conv_transpose{_rank}"), "stride padding output_padding groups dilation", True)
    )


@rule("einsum")
def einsum(equation: str, *operands: Any) -> Signature | None:
    terms, arrow, result = equation.replace(" ", "").partition("->")
    if not arrow or "." in equation or any(len(set(term)) < len(term) for term in terms.split(",")):
        return None
    given = operands[0] if isinstance(operands[0], tuple | list) else operands
    for operand, term in zip(given, terms.split(","), strict=True):
        operand.name(term)
    return Signature(tuple(result), is_heavy=True)


@rule("scaled_dot_product_attention")
def attention(
    query: Operand, key: Operand, value: Operand, attn_mask: Operand | None = None, *args: Any, **kwargs: Any
) -> Signature:
    """The queries may be split along the sequence, unless the kernel is to count their places for a causal mask."""
    is_causal = args[1] if len(args) > 1 else kwargs.get("is_causal")
    labels = (*range(query.ndim - 2), None if is_causal else ROWS, None)
    for operand in (query, key, value, attn_mask):
        if operand is not None:
            operand.broadcast_to(labels if operand in (query, attn_mask) else (*labels[:-2], None, None))
    return Signature(labels, is_heavy=True, is_random=bool(args[0] if args else kwargs.get("dropout_p")))


@rule("banded_attention")
def banded_attention(query: Operand, key: Operand, value: Operand, scale: float, **sight: Any) -> Signature:
    """Of `ops/_fused/_attend.py`. A part of the queries is told where it starts."""
    labels = query.name((0, 1, ROWS, None))
    key.name((0, 1, None, None))
    value.name((0, 1, None, None))
    operands = {name: each for name, each in sight.items() if isinstance(each, Operand)}
    for operand in operands.values():
        operand.broadcast_to(labels)

    def local(part: Part) -> torch.Tensor:
        own = sight | {name: part(operand) for name, operand in operands.items()}
        start = part.index(ROWS) * part(query).shape[2]
        return _attend.banded_attention(part(query), part(key), part(value), scale, **own, first_query=start)

    draws = sight.get("keep_prob", 1) < 1 and "kept" not in operands
    return Signature(labels, local=local, is_heavy=True, is_random=draws)
