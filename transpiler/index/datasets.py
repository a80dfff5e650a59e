"""What the methods of `mindspore.dataset` give."""

from __future__ import annotations

import ast

from ...rules.interface.values import Kind, Values
from ...rules.questions.members import words
from .known import DATASET, DATASET_ROW, FOREIGN, NUMPY, TENSOR, container

_OPERATIONS = words("""
    apply batch bucket_batch_by_length concat filter flat_map map padded_batch project rename repeat shuffle skip take
    zip""")
# The kind of each iterator's rows, and the position of its `output_numpy`.
ITERATORS = {"create_tuple_iterator": (Kind.LIST, 2), "create_dict_iterator": (Kind.DICT, 1)}


def method_result(name: str, call: ast.Call) -> Values:
    if name in ITERATORS:
        kind, position = ITERATORS[name]
        return container(Kind.LIST, container(kind, _columns(call, position)))
    if name in _OPERATIONS:
        return DATASET
    if name in ("split", "__iter__"):
        return container(Kind.TUPLE, DATASET) if name == "split" else container(Kind.LIST, DATASET_ROW)
    return FOREIGN


def _columns(call: ast.Call, position: int) -> Values:
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    flag = keywords.get("output_numpy", call.args[position] if position < len(call.args) else None)
    if isinstance(flag, ast.Constant):
        return NUMPY if flag.value else TENSOR
    is_hidden = flag or None in keywords or any(isinstance(arg, ast.Starred) for arg in call.args)
    return Values(TENSOR | NUMPY) if is_hidden else TENSOR
