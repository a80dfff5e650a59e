"""Keywords that MindSpore has renamed, without a change of meaning."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .members import words

if TYPE_CHECKING:
    import libcst as cst

_RENAMINGS = {
    "ops.bernoulli ops.clip ops.combinations ops.copysign ops.hardshrink ops.hardswish ops.prelu ops.silu ops.softmax "
    "ops.softshrink": {"x": "input"},
    "ops.ge ops.gt ops.kron ops.le ops.less ops.maximum ops.minimum ops.ne ops.select ops.where": {
        "cond": "condition", "x": "input", "y": "other",
    },
    "ops.argmax": {"axis": "dim"},
    "ops.binary_cross_entropy_with_logits": {"logits": "input", "label": "target"},
    "ops.dstack": {"inputs": "tensors"},
    "ops.gelu": {"input_x": "input"},
    "ops.isclose": {"x1": "input", "x2": "other"},
    "ops.linspace": {"stop": "end", "num": "steps"},
    "ops.logsumexp Tensor.logsumexp": {"axis": "dim", "keep_dims": "keepdim", "keepdims": "keepdim"},
    "ops.ones ops.zeros": {"type": "dtype"},
    "ops.UniqueConsecutive ops.unique_consecutive Tensor.unique_consecutive": {
        "return_idx": "return_inverse", "axis": "dim",
    },
    "Tensor.divide Tensor.ge Tensor.gt Tensor.isclose Tensor.mul Tensor.multiply Tensor.xlogy": {
        "value": "other", "x": "other", "x2": "other", "y": "other",
    },
    "Tensor.masked_scatter": {"tensor": "source"},
    "Tensor.tile": {"multiples": "dims"},
}  # fmt: skip
RENAMED_KEYWORDS = {api: renamed for apis, renamed in _RENAMINGS.items() for api in words(apis)}


def with_present_keywords(api: str, call: cst.Call) -> cst.Call:
    renamed = RENAMED_KEYWORDS.get(api, {})
    args = [
        arg.with_changes(keyword=arg.keyword.with_changes(value=renamed[arg.keyword.value]))
        if arg.keyword and arg.keyword.value in renamed
        else arg
        for arg in call.args
    ]
    return call.with_changes(args=args)
