"""Decide whether a call site can be written in plain torch, and with which table entry."""

from __future__ import annotations

import ast
import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..interface.analysis import Analysis
from ..interface.mapping import Lowering, Variant
from ..interface.values import Kind, Values
from . import names
from .catalog import catalog
from .guards import NOT_LITERAL, Argument, literal_of
from .marked_layers import is_marked
from .nodes import has_effects
from .receivers import is_tensor
from .signature import Signature
from .twin_layers import is_told_from_twin

_LITERAL_KINDS: dict[type, Kind] = {type(None): Kind.NONE, str: Kind.STRING, tuple: Kind.TUPLE, list: Kind.LIST}


@dataclass(frozen=True)
class Choice:
    lowering: Lowering
    arguments: dict[str, Argument]


def choose(ctx: Analysis, api: str, *calls: ast.Call, receiver: ast.expr | None = None) -> Choice | None:
    """The first exact lowering of a call. A primitive has two calls: the constructor's, then its own."""
    api = catalog().canonical(api)
    return ctx.memo(("choice", api, calls, receiver), lambda: _choose(ctx, api, calls, receiver))


def _choose(ctx: Analysis, api: str, calls: Sequence[ast.Call], receiver: ast.expr | None) -> Choice | None:
    if (
        variant_for(ctx, api, calls[0])
        or is_marked(ctx, api)
        or (api.startswith("mint.") and is_told_from_twin(ctx, api))
    ):
        return None
    for lowering in catalog().lowerings.get(api, ()):
        if len(lowering.signatures) == len(calls) and (arguments := _bind(ctx, lowering, calls, receiver)) is not None:
            choice = Choice(lowering, arguments)
            if _is_exact(ctx, choice, calls[-1]):
                return choice
    return None


def _differs(ctx: Analysis, variant: Variant, call: ast.Call | None) -> bool:
    if variant.differs is None or call is None:
        return True
    return (given := _given(ctx, call)) is None or variant.differs(*given)


def _given(ctx: Analysis, call: ast.Call) -> tuple[list[Argument], dict[str, Argument]] | None:
    if any(isinstance(arg, ast.Starred) for arg in call.args) or any(not keyword.arg for keyword in call.keywords):
        return None
    keywords = {str(keyword.arg): _argument(ctx, keyword.value) for keyword in call.keywords}
    return [_argument(ctx, arg) for arg in call.args], keywords


def _shows(ctx: Analysis, variant: Variant, site: ast.expr) -> bool:
    given = _given(ctx, site) if variant.shown_by and isinstance(site, ast.Call) else None
    return bool(given and variant.shown_by and variant.shown_by(*given))


def _is_shown_older(ctx: Analysis, variant: Variant, site: ast.expr) -> bool:
    """By the call or by its file. One stale call does not date a file of a project that has moved on to `mint`."""

    def find() -> bool:
        calls = ctx.facts.named(ast.Call, variant.api.rpartition(".")[2].__eq__)
        methods = [call.func for call in calls if _shows(ctx, variant, call) and isinstance(call.func, ast.Attribute)]
        return any(is_tensor(ctx, method.value) for method in methods) and not ctx.facts.mentions("mint")

    return variant.shown_by is not None and (_shows(ctx, variant, site) or ctx.memo(("shown", variant.api), find))


def variant_for(ctx: Analysis, api: str, site: ast.expr) -> Variant | None:
    """The older form of `api`, if this call or reference has that meaning in the dialect."""
    for variant in catalog().variants.get(api, ()):
        in_graph = variant.in_graph_mode and (
            ctx.in_graph(site) or (variant.whole_program and ctx.dialect.mode == "graph")
        )
        applies = ctx.dialect.version < variant.before or in_graph or _is_shown_older(ctx, variant, site)
        if applies and _differs(ctx, variant, site if isinstance(site, ast.Call) else None):
            return variant
    return None


def dialect_warnings(ctx: Analysis, api: str, call: ast.Call) -> list[str]:
    variants = [each for each in catalog().variants.get(api, ()) if not _is_shown_older(ctx, each, call)]
    return [variant.warning for variant in variants if variant.warning and _differs(ctx, variant, call)]


def _argument(ctx: Analysis, node: ast.expr) -> Argument:
    is_rest = isinstance(node, ast.Tuple) and not hasattr(node, "lineno")
    return Argument(node, (lambda _: Values.of(Kind.TUPLE)) if is_rest else ctx.facts.values)


@functools.cache
def _default(node: ast.expr) -> Argument:
    literal = literal_of(node)
    kind = Kind.DTYPE if literal is NOT_LITERAL else _LITERAL_KINDS.get(type(literal), Kind.NUMBER)
    return Argument(node, lambda _: Values.of(kind), given=False)


def default_api(node: ast.expr) -> str | None:
    """The API that a default such as `ms.float32` names."""
    return names.member(names.ROOT, node.attr) if isinstance(node, ast.Attribute) else None


def _bind(
    ctx: Analysis, lowering: Lowering, calls: Sequence[ast.Call], receiver: ast.expr | None
) -> dict[str, Argument] | None:
    arguments: dict[str, Argument] = {}
    for signature, call in zip(lowering.signatures, calls, strict=True):
        bound = signature.bind([receiver, *call.args] if receiver else call.args, call.keywords)
        if bound is None:
            return None
        arguments |= {name: _default(node) for name, node in signature.defaults.items()}
        arguments |= {name: _argument(ctx, node) for name, node in bound.items()}
    return arguments


@functools.cache
def names_in(template: str) -> tuple[str, ...]:
    """The names that a template reads, in the order that Python evaluates them."""
    found = [node for node in ast.walk(ast.parse(template, mode="eval")) if isinstance(node, ast.Name)]
    return tuple(node.id for node in sorted(found, key=lambda node: node.col_offset))


def _has_default(ctx: Analysis, name: str, argument: Argument, signatures: Sequence[Signature]) -> bool:
    default = next((signature.defaults[name] for signature in signatures if name in signature.defaults), None)
    if default is None:
        return argument.length == 0 and any(signature.rest == name for signature in signatures)
    if not argument.given:
        return True
    if api := default_api(default):
        return ctx.facts.api(argument.node) == api
    expected = literal_of(default)
    return expected is not NOT_LITERAL and bool(argument.literal == expected)


def _is_exact(ctx: Analysis, choice: Choice, call: ast.Call) -> bool:
    lowering, arguments = choice.lowering, choice.arguments
    if not all(guard(arguments[name]) for name, guard in lowering.when.items()):
        return False
    if (lowering.where and not lowering.where(arguments)) or (lowering.at and not lowering.at(call, ctx.facts)):
        return False
    if lowering.template is None:
        return True
    read = [name for name in names_in(lowering.template) if name in arguments]
    unread = arguments.keys() - {*read, *lowering.when}
    return (
        ctx.lower
        and (not ctx.facts.has_comment(call) or _keeps_layout(lowering.template, call))
        and all(_has_default(ctx, name, arguments[name], lowering.signatures) for name in unread)
        and _keeps_effects(arguments, read)
    )


def _keeps_layout(template: str, call: ast.Call) -> bool:
    """A container's members are copied with the comments between them."""
    if template not in ("nn.Sequential(*cells)", "nn.ModuleList(cells)") or call.keywords or not call.args:
        return False
    members = call.args[0]
    hugs = (members.lineno, members.end_lineno) == (call.lineno, call.end_lineno)
    hangs = isinstance(members, ast.List) and bool(members.elts) and members.elts[0].lineno > members.lineno
    return len(call.args) > 1 or (hugs and (hangs or isinstance(members, ast.ListComp)))


def _keeps_effects(arguments: dict[str, Argument], read: Sequence[str]) -> bool:
    """Arguments that may have effects run once each and in their order, and no costly one is repeated."""
    counts = Counter(read)
    if any(counts[name] > 1 and not _is_cheap(argument.node) for name, argument in arguments.items()):
        return False
    effectful = [name for name, argument in arguments.items() if has_effects(argument.node)]
    effectful.sort(key=lambda name: _position(arguments[name].node))
    return [name for name in read if name in effectful] == effectful


def _is_cheap(node: ast.expr) -> bool:
    return not has_effects(node) and not any(isinstance(part, ast.BinOp | ast.Compare) for part in ast.walk(node))


def _position(node: ast.expr) -> tuple[int, int]:
    return next(
        (part.lineno, part.col_offset)
        for part in ast.walk(node)
        if isinstance(part, ast.expr) and hasattr(part, "lineno")
    )
