"""The interface that API tables are written to.

An API is named as MindSpore's documentation names it, without `mindspore.`: `nn.Dense`, `ops.Concat`,
`numpy.tile`, `common.initializer.Normal`, `Tensor.astype`, `Cell.set_train`.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ..questions.guards import Argument, Guard
from ..questions.signature import Signature, parse_signatures
from .facts import Facts


@dataclass(frozen=True)
class Supported:
    """APIs that the runtime implements under the same name, with MindSpore's signature."""

    apis: tuple[str, ...]


@dataclass(frozen=True)
class Alias:
    api: str
    target: str


@dataclass(frozen=True)
class Note:
    apis: tuple[str, ...]
    text: str


@dataclass(frozen=True)
class Refusal:
    apis: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class Value:
    """What an API becomes where it is named but not called."""

    api: str
    template: str
    types_only: bool


@dataclass(frozen=True)
class Lowering:
    """One way to write a call in plain torch. The first that fits a call site wins."""

    source: str
    template: str | None  # None: the call already means the same in torch
    when: Mapping[str, Guard] = field(default_factory=dict)
    where: Callable[[Mapping[str, Argument]], bool] | None = None
    omitted: str = ""
    at: Callable[[ast.Call, Facts], bool] | None = None

    @property
    def api(self) -> str:
        return self.source.partition("(")[0]

    # These are parsed when first needed, since a run uses few of the tables' entries.
    @functools.cached_property
    def signatures(self) -> tuple[Signature, ...]:
        """A primitive has two: its constructor's and its call's."""
        return parse_signatures(self.source)[1]

    @functools.cached_property
    def omit(self) -> Mapping[str, object]:
        call = ast.parse(f"f({self.omitted})", mode="eval").body
        assert isinstance(call, ast.Call)
        return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}


@dataclass(frozen=True)
class Variant:
    """Another runtime name for an API, in the dialects where it has its older meaning."""

    api: str
    target: str
    before: tuple[int, ...]
    in_graph_mode: bool
    whole_program: bool
    differs: Callable[[list[Argument], Mapping[str, Argument]], bool] | None
    warning: str | None
    shown_by: Callable[[list[Argument], Mapping[str, Argument]], bool] | None = None


Entry = Supported | Alias | Note | Refusal | Value | Lowering | Variant


def _qualified(namespace: str, names: str) -> tuple[str, ...]:
    return tuple(f"{namespace}.{name}" if namespace else name for name in names.split())


def runtime(namespace: str, names: str) -> Supported:
    """`runtime("nn", "Conv1d Conv2d")`. For `Tensor`, the names are those of `mstorch.runtime.methods`."""
    return Supported(_qualified(namespace, names))


def alias(api: str, target: str) -> Alias:
    """An older or second name with the same signature and meaning: `alias("ops.TensorAdd", "ops.Add")`."""
    return Alias(api, target)


def note(apis: str, text: str) -> Note:
    """For the reference: a deliberate difference, a limit, or an argument that cannot change a value."""
    return Note(tuple(apis.split()), text)


def refused(namespace: str, names: str, reason: str) -> Refusal:
    """For the reference: why these names leave a TODO."""
    return Refusal(_qualified(namespace, names), reason)


def value(api: str, to: str) -> Value:
    """`value("float32", to="torch.float32")`."""
    return Value(api, to, types_only=False)


def stock_class(api: str, to: str) -> Value:
    """The class to test for in `isinstance`, which every layer that `call` lowers must declare."""
    return Value(api, to, types_only=True)


def call(
    signature: str,
    to: str,
    *,
    when: Mapping[str, Guard] | None = None,
    where: Callable[[Mapping[str, Argument]], bool] | None = None,
    omit: str = "",
    at: Callable[[ast.Call, Facts], bool] | None = None,
) -> Lowering:
    """Write a call as the template `to`, wherever that is exact.

    `signature` is MindSpore's, with literal defaults (or names such as `ms.float32`):

        ops.concat(tensors, axis=0)          a function or a layer
        ops.Concat(axis=0)(input_x)          a primitive: constructor, then call
        Tensor.astype(self, dtype)           a method

    The template may use the parameters, `torch`, `nn`, `F`, `mst` and builtins. `*name` splices a literal tuple.
    A keyword `device=device` becomes the enclosing cell's device, or the default where a training step may run it.

    `when` holds a guard for each parameter that needs one, and `where` sees all arguments at once; `at` sees the
    call's place. A parameter that neither the template nor `when` names must have its default. `omit` lists keywords
    of the template to leave out at the given values, as in "dim=0, keepdim=False". The engine falls back to the
    runtime rather than drop a comment, or reorder, repeat or drop an argument that may have effects.
    """
    return Lowering(signature, to, when or {}, where, omit, at)


def unchanged(
    signature: str,
    *,
    when: Mapping[str, Guard] | None = None,
    where: Callable[[Mapping[str, Argument]], bool] | None = None,
    at: Callable[[ast.Call, Facts], bool] | None = None,
) -> Lowering:
    """A method call that means the same in torch, so it stays as written whatever its receiver is.

    The signature lists just the forms that torch shares; `/` rules out keywords: `Tensor.reshape(self, /, *shape)`.
    """
    return Lowering(signature, None, when or {}, where, at=at)


def variant(
    api: str,
    to: str,
    *,
    before: str,
    in_graph_mode: bool = False,
    whole_program: bool = False,
    differs: Callable[[list[Argument], Mapping[str, Argument]], bool] | None = None,
    warning: str | None = None,
    shown_by: Callable[[list[Argument], Mapping[str, Argument]], bool] | None = None,
) -> Variant:
    """Call `mst.<to>` for versions older than `before`, and in graph mode if the old meaning lives on there.

    Graph mode covers compiled code only, unless `whole_program`: for what is built in `__init__` and runs later.
    `differs` sees a call's positional and keyword arguments (without the receiver), and says whether the dialect
    matters to it; by default it always does. Such a call gets `warning` in every dialect, if there is one.
    `shown_by` picks a method's calls that make sense only in the older meaning. They have it in every dialect, and so
    do the other calls in their file, unless the project uses `mint`.
    """
    version = tuple(map(int, before.split(".")))
    return Variant(api, to, version, in_graph_mode, whole_program, differs, warning, shown_by)


def warning(api: str, text: str, *, differs: Callable[[list[Argument], Mapping[str, Argument]], bool]) -> Variant:
    """Warn of a form that some dialect treats otherwise, where that meaning is not imitated."""
    return Variant(api, "", (), False, False, differs, text)
