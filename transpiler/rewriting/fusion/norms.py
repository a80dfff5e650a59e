"""RMS and layer norms over the last axis, with the weight and the bias that follow them."""

from __future__ import annotations

import ast

from .calls import Argument, Call
from .trail import Term, Trail, backtracking, is_own, literal


@backtracking
def norm(trail: Trail, term: Term, owner: ast.ClassDef | None = None) -> Call | None:
    return _shifted(trail, term) or _weighted(trail, term) or _normalized(trail, term)


@backtracking
def _shifted(trail: Trail, term: Term) -> Call | None:
    for value, bias in trail.operation(term).either_way("add"):
        if is_own(bias.node) and (found := _weighted(trail, value)):
            is_layer_norm = found.function == "layer_norm"
            return Call(found.function, [*found.arguments, Argument("bias={}", bias)]) if is_layer_norm else None
    return None


@backtracking
def _weighted(trail: Trail, term: Term) -> Call | None:
    operation = trail.operation(term)
    for value, weight in operation.either_way("mul"):
        if is_own(weight.node) and (found := _normalized(trail, value)):
            return Call(found.function, [*found.arguments, Argument("weight={}", weight)])
    # `weight * x / root` multiplies first.
    for (product, root), name in [
        *((pair, "rsqrt") for pair in operation.either_way("mul")),
        *((pair, "sqrt") for pair in [operation.pair("div")] if pair),
    ]:
        for x, weight in trail.operation(product).either_way("mul") if isinstance(product.node, ast.BinOp) else ():
            if is_own(weight.node) and (found := _over_root(trail, x, root, name)):
                return Call(found.function, [*found.arguments, Argument("weight={}", weight)])
    return None


@backtracking
def _normalized(trail: Trail, term: Term) -> Call | None:
    operation = trail.operation(term)
    if pair := operation.pair("div"):
        return _over_root(trail, *pair, "sqrt")
    return next(filter(None, (_over_root(trail, *pair, "rsqrt") for pair in operation.either_way("mul"))), None)


@backtracking
def _over_root(trail: Trail, value: Term, root: Term, name: str) -> Call | None:
    operation = trail.operation(root)
    if operation.name != name or not (given := operation.bound("input")):
        return None
    for spread, eps in trail.operation(given["input"]).either_way("add"):
        if isinstance(eps.node, ast.Constant | ast.Name | ast.Attribute):
            found = _layer_norm(trail, value, spread) or _rms_norm(trail, value, spread)
            if found:
                return Call(found.function, [*found.arguments, Argument("eps={}", eps)])
    return None


@backtracking
def _rms_norm(trail: Trail, x: Term, spread: Term) -> Call | None:
    factors = _mean_square(trail, spread)
    return Call("rms_norm", [Argument("{}", x)]) if factors and _are(trail, x, *factors) else None


@backtracking
def _layer_norm(trail: Trail, centred: Term, spread: Term) -> Call | None:
    if not (x := _uncentred(trail, centred)):
        return None
    if factors := _mean_square(trail, spread):
        others = [_uncentred(trail, each) for each in factors]
    else:
        others = [_reduced(trail, spread, "var")]
    arguments = [Argument("{}", x), *([] if factors else [Argument("by_var=True")])]
    return Call("layer_norm", arguments) if _are(trail, x, *others) else None


def _are(trail: Trail, x: Term, *others: Term | None) -> bool:
    """Whether the others are `x` again, so that the call does not need them."""
    for other in others:
        if other is None or trail.identity(other) != trail.identity(x):
            return False
        if other.node is not x.node:
            trail.drop(other)
    return True


def _uncentred(trail: Trail, term: Term) -> Term | None:
    pair = trail.operation(term).pair("sub")
    return pair[0] if pair and _are(trail, pair[0], _reduced(trail, pair[1], "mean")) else None


@backtracking
def _mean_square(trail: Trail, term: Term) -> list[Term] | None:
    """The factors of the square."""
    if not (squares := _reduced(trail, term, "mean")):
        return None
    operation = trail.operation(squares)
    if operation.name == "square" and (given := operation.bound("input")):
        return [given["input"]]
    if (pair := operation.pair("pow")) and literal(pair[1]) == 2:
        return [pair[0]]
    return [*pair] if (pair := operation.pair("mul")) else None


def _reduced(trail: Trail, term: Term, name: str) -> Term | None:
    """What has its mean, or its variance about that, taken over the last axis."""
    operation = trail.operation(term)
    given = operation.bound("input", "dim", *(["keepdim"] if name == "mean" else ["unbiased", "keepdim", "correction"]))
    if operation.name != name or not given or literal(given.get("dim")) not in (-1, (-1,), [-1]):
        return None
    is_unbiased = name == "var" and literal(given.get("correction") or given.get("unbiased"), 1) != 0
    return given.get("input") if literal(given.get("keepdim")) is True and not is_unbiased else None
