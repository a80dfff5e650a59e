"""Decide how a call of a tensor's method converts, and report those that do not."""

from __future__ import annotations

import ast
import enum
from collections.abc import Iterator
from typing import NamedTuple

from ..interface.analysis import Analysis
from ..interface.checking import check, unsupported
from ..interface.findings import Code, Finding
from ..interface.values import Kind
from ..questions.catalog import catalog
from ..questions.dtypes import WIDTHS
from ..questions.lowering import Choice, choose
from ..questions.members import INTERNAL_TENSOR_METHODS, MINDSPORE_ONLY_METHODS, TENSOR_METHODS, words
from ..questions.receivers import holds_settings, is_ambiguous, is_tensor, is_told_by_name, may_be_tensor
from .apis import dialect_findings
from .tensor_attributes import ambiguity

_IN_PLACE = words("assign_value init_data itemset set_data set_dtype")
# The helper gives a torch tensor what its own method would, or torch has no such method.
_RIGHT_FOR_BOTH = words("numpy set_data")
_TAKE_STRINGS = words("astype clone flatten move_to norm ravel to type") | INTERNAL_TENSOR_METHODS
# `is_init` is a plain attribute of a parameter.
_METHODS = TENSOR_METHODS | {"is_init"}


class Treatment(enum.Enum):
    UNCHANGED = enum.auto()  # it means the same in torch
    AMBIGUOUS = enum.auto()
    LOWERED = enum.auto()
    HELPER = enum.auto()  # a runtime function, which looks at its receiver


class MethodCall(NamedTuple):
    name: str
    treatment: Treatment
    choice: Choice | None
    is_certain: bool  # the receiver traces to a tensor

    @property
    def api(self) -> str:
        return f"Tensor.{self.name}"


def is_method_name(name: str) -> bool:
    return name in _METHODS or catalog().knows(f"Tensor.{name}")


def _is_lacking(name: str) -> bool:
    return name in _METHODS and catalog().canonical(f"Tensor.{name}") not in catalog().supported


def method_call(ctx: Analysis, call: ast.Call) -> MethodCall | None:
    """None if the call cannot be of a tensor's method."""
    method = call.func
    if not isinstance(method, ast.Attribute) or ctx.facts.api(method) is not None:
        return None
    name, receiver = method.attr, method.value
    api = f"Tensor.{name}"
    if not is_method_name(name):
        return None
    if not may_be_tensor(ctx, receiver) and (name != "asnumpy" or ctx.facts.definers(name)):
        return None
    certain = is_tensor(ctx, receiver)
    if _cannot_be_tensor_call(ctx, name, call, certain) or (
        name == "copy" and not certain and holds_settings(receiver)
    ):
        return None
    choice = choose(ctx, api, call, receiver=receiver)
    template = choice.lowering.template if choice else None
    if choice and template is None and catalog().canonical(api) == api:
        treatment = Treatment.UNCHANGED
    elif name not in MINDSPORE_ONLY_METHODS | _RIGHT_FOR_BOTH and is_ambiguous(ctx, method):
        treatment = Treatment.UNCHANGED if name == "to" and _takes_torch_dtype(ctx, call) else Treatment.AMBIGUOUS
    elif template and (certain or _takes_mindspore_dtype(ctx, call) or template.startswith("mst.set_data")):
        treatment = Treatment.LOWERED
    else:
        treatment = Treatment.HELPER
    return MethodCall(name, treatment, choice, certain)


def _cannot_be_tensor_call(ctx: Analysis, name: str, call: ast.Call, certain: bool) -> bool:
    """`line.split(",")` and `seen.add(x)` show by their form that the receiver is no tensor."""
    takes_strings = name in _TAKE_STRINGS or (certain and _is_lacking(name))
    if not takes_strings and call.args and ctx.facts.values(call.args[0]).are(Kind.STRING):
        return True
    if (name == "split" and not call.args and not call.keywords) or any(k.arg == "key" for k in call.keywords):
        return True
    is_discarded = isinstance(ctx.facts.parent(call), ast.Expr)
    has_effect = name in _IN_PLACE or name.endswith("_") or name in MINDSPORE_ONLY_METHODS | INTERNAL_TENSOR_METHODS
    return is_discarded and not has_effect and (not certain or name in ("add", "reverse", "sort"))


def _takes_mindspore_dtype(ctx: Analysis, call: ast.Call) -> bool:
    return (
        bool(call.args) and ctx.facts.api(call.args[0]) is not None and ctx.facts.values(call.args[0]).are(Kind.DTYPE)
    )


def _takes_torch_dtype(ctx: Analysis, call: ast.Call) -> bool:
    paths = ctx.facts.values(call.args[0]).details(Kind.EXTERNAL) if len(call.args) == 1 and not call.keywords else ()
    return any(str(path).removeprefix("torch.") in WIDTHS.keys() | {"bfloat16"} for path in paths)


@check(ast.Call, named=is_method_name)
def tensor_method(node: ast.Call, ctx: Analysis) -> Iterator[Finding]:
    method = node.func
    if not isinstance(method, ast.Attribute):
        return
    canonical = catalog().canonical(f"Tensor.{method.attr}")
    is_lacking = _is_lacking(method.attr)
    has_warning = any(each.warning for each in catalog().variants.get(canonical, ()))
    may_be_torch = ctx.facts.project_uses_torch and method.attr not in MINDSPORE_ONLY_METHODS
    found = method_call(ctx, node) if is_lacking or has_warning or may_be_torch else None
    if found is None:
        return
    if found.treatment is Treatment.AMBIGUOUS:
        yield ambiguity(method)
        return
    # An untraced receiver is most often NumPy's, so only forms with positional arguments are worth a warning.
    is_likely = ctx.facts.values(method.value).include(Kind.TENSOR) or bool(node.args)
    if found.is_certain or (is_likely and found.treatment is not Treatment.UNCHANGED):
        yield from dialect_findings(ctx, found.api, node)
    is_refused = is_lacking and found.treatment is Treatment.HELPER
    if is_refused and (ctx.facts.values(method.value).include(Kind.TENSOR) or is_told_by_name(ctx, method)):
        yield unsupported(found.api, method, Code.UNSUPPORTED_MEMBER)


@check(ast.Attribute, named=_is_lacking)
def method_of_the_class(node: ast.Attribute, ctx: Analysis) -> Iterator[Finding]:
    if ctx.facts.api(node.value) == "Tensor":
        yield unsupported(f"Tensor.{node.attr}", node, Code.UNSUPPORTED_MEMBER)
