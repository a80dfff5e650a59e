"""One matrix product for each group of rows, as a mixture of experts needs."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._base.unsupported import reject
from .._primitive import Primitive, primitive
from ._arguments import reject_given

__all__ = ["GroupedMatmul", "GroupedMatmulV4"]

_Tensors = Sequence[Tensor]
# The pairs of `split_item` and `group_type` that MindSpore has.
_SEPARATE_TENSORS, _GROUPED_ROWS = (0, -1), (3, 0)
_ENDS, _SIZES = 0, 1


def _products(inputs: _Tensors, weights: _Tensors, biases: _Tensors | None) -> list[Tensor]:
    products = [x @ weight for x, weight in zip(inputs, weights, strict=True)]
    if biases is None:
        return products
    return [(y + bias).to(y.dtype) for y, bias in zip(products, biases, strict=True)]


def _grouped_matmul(
    api: str, form: tuple[int, int], x: _Tensors, weight: _Tensors, bias: _Tensors | None, ends: Tensor | None
) -> list[Tensor]:
    if not all(each.is_floating_point() for each in (*x, *weight)):
        reject(f"{api} on quantised tensors")
    if form == _SEPARATE_TENSORS and ends is None:
        return _products(x, weight, bias)
    if form != _GROUPED_ROWS or ends is None:
        given = "without" if ends is None else "with"
        reject(f"{api}(split_item={form[0]}, group_type={form[1]}) {given} `group_list`")
    if [each.ndim for each in x] != [2] or [each.ndim for each in weight] != [3]:
        reject(f"{api}(split_item=3) on other than one matrix and one stack of weights")
    if bias is not None and [each.ndim for each in bias] != [2]:
        reject(f"{api}(split_item=3) with other than one stack of biases")

    bounds = [0, *ends.tolist()]
    sizes = [end - start for start, end in itertools.pairwise(bounds)]
    spare = len(x[0]) - bounds[-1]
    if min(*sizes, spare) < 0:
        raise ValueError(f"Groups that end at {bounds[1:]} do not divide {len(x[0])} rows")
    groups = torch.split(x[0][: bounds[-1]], sizes)
    output = torch.cat(_products(groups, weight[0].unbind(), None if bias is None else bias[0].unbind()))
    return [F.pad(output, (0, 0, 0, spare)) if spare else output]


@dataclass(eq=False, repr=False)
class GroupedMatmul(Primitive):
    split_item: int = 0
    group_type: int = -1
    transpose_a: bool = False
    transpose_b: bool = False

    def forward(
        self,
        x: _Tensors,
        weight: _Tensors,
        bias: _Tensors | None = None,
        scale: _Tensors | None = None,
        offset: _Tensors | None = None,
        antiquant_scale: _Tensors | None = None,
        antiquant_offset: _Tensors | None = None,
        group_list: Tensor | None = None,
    ) -> list[Tensor]:
        api = "ops.GroupedMatmul"
        reject_given(api, scale=scale, offset=offset)
        reject_given(api, antiquant_scale=antiquant_scale, antiquant_offset=antiquant_offset)
        if self.transpose_a and group_list is not None:
            reject(f"{api}(transpose_a=True) with `group_list`")
        x = [each.mT for each in x] if self.transpose_a else x
        weight = [each.mT for each in weight] if self.transpose_b else weight
        return _grouped_matmul(api, (self.split_item, self.group_type), x, weight, bias, group_list)


def _grouped_matmul_v4(
    x: _Tensors,
    weight: _Tensors,
    bias: _Tensors | None = None,
    scale: _Tensors | None = None,
    offset: _Tensors | None = None,
    antiquant_scale: _Tensors | None = None,
    antiquant_offset: _Tensors | None = None,
    pre_token_scale: _Tensors | None = None,
    group_list: Tensor | None = None,
    activation_input: _Tensors | None = None,
    activation_quant_scale: _Tensors | None = None,
    activation_quant_offset: _Tensors | None = None,
    split_item: int = 0,
    group_type: int = -1,
    group_list_type: int = 0,
    act_type: int = 0,
    output_dtype: torch.dtype | None = None,
) -> list[Tensor]:
    api = "ops.GroupedMatmulV4"
    reject_given(api, scale=scale, offset=offset, pre_token_scale=pre_token_scale, activation_input=activation_input)
    reject_given(api, antiquant_scale=antiquant_scale, antiquant_offset=antiquant_offset)
    reject_given(api, activation_quant_scale=activation_quant_scale, activation_quant_offset=activation_quant_offset)
    if act_type or group_list_type not in (_ENDS, _SIZES):
        reject(f"{api}(group_list_type={group_list_type}, act_type={act_type})")
    ends = group_list.cumsum(0) if group_list is not None and group_list_type == _SIZES else group_list
    return _grouped_matmul(api, (split_item, group_type), x, weight, bias, ends)


GroupedMatmulV4 = primitive("GroupedMatmulV4", _grouped_matmul_v4)
