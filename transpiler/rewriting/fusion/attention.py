"""A product, a scale, a mask, softmax, dropout and a product. Each pattern gives arguments of the fused call."""

from __future__ import annotations

import ast

from ....rules.questions.nodes import callee_name, walk
from .calls import Argument, Call
from .trail import Operation, Term, Trail, assigned, backtracking, is_own, is_pure, literal

Arguments = list[Argument]
_SWAPS = {"transpose", "swapaxes"}
_MAKES_MATRICES = {*_SWAPS, "permute"}
_MAY_BE_LAST = (-1, 2, 3)
_SOFTMAX_LAYERS = {"torch.nn.Softmax", "mstorch.runtime.nn.Softmax"}


@backtracking
def attention(trail: Trail, term: Term, owner: ast.ClassDef | None) -> Call | None:
    product = _product(trail.operation(term))
    if product and is_pure(product[1].node) and (found := _weights(trail, product[0], owner)):
        return Call("scaled_dot_product_attention", [*found[:2], Argument("{}", product[1]), *found[2:]])
    return None


def _product(operation: Operation) -> tuple[Term, Term] | None:
    return operation.pair("matmul") or operation.pair("bmm")


def _cast(trail: Trail, operation: Operation) -> tuple[Term, Term | None] | None:
    """The value, and the dtype or the tensor that gives it. None stands for float32."""
    if operation.name == "float" and (found := operation.bound("input")):
        return found["input"], None
    pair = operation.pair("to") or operation.pair("type_as")
    if not pair or not is_pure(pair[1].node):
        return None
    return (pair[0], None) if trail.path(pair[1].node) == "torch.float32" else pair


@backtracking
def _weights(trail: Trail, term: Term, owner: ast.ClassDef | None, may_drop: bool = True) -> Arguments | None:
    operation = trail.operation(term)
    if cast := _cast(trail, operation):  # to the values' dtype, or their product would fail
        if cast[1]:
            trail.drop(cast[1])
        is_fixed = cast[1] is None or trail.path(cast[1].node)
        return None if is_fixed else _weights(trail, cast[0], owner, may_drop)
    if softmax := _softmax(trail, operation, owner):
        found = _widened(trail, softmax[0])
        arguments = [*found, *softmax[1]] if found else []
        return arguments if 0 < len(arguments) == len({each.form for each in arguments[2:]}) + 2 else None
    if may_drop and (dropout := _dropout(operation)) and (found := _weights(trail, dropout[0], owner, False)):
        return [*found, dropout[1]]
    return None


def _dropout(operation: Operation) -> tuple[Term, Argument] | None:
    if (pair := operation.pair("call")) and is_own(pair[0].node) and "drop" in ast.unparse(pair[0].node).lower():
        return pair[1], Argument("dropout={}", pair[0])
    given = operation.bound("input", "p", "training") if operation.name == "dropout" else None
    if given and len(given) == 3:
        return given["input"], Argument("dropout={} if {} else None", given["p"], given["training"])
    return None


def _softmax(trail: Trail, operation: Operation, owner: ast.ClassDef | None) -> tuple[Term, Arguments] | None:
    if pair := operation.pair("call"):
        made = _values_of(trail, pair[0], owner)
        is_softmax = all(_is_softmax_layer(trail, each) for each in made)
        return (pair[1], [Argument("softmax={}", pair[0])]) if made and is_softmax else None
    given = operation.bound("input", "dim", "dtype") if operation.name == "softmax" else None
    if not given or "input" not in given or literal(given.get("dim")) != -1:
        return None
    if "dtype" in given:
        is_float32 = trail.path(given["dtype"].node) == "torch.float32"
        return (given["input"], [Argument("in_float32=True")]) if is_float32 else None
    return given["input"], []


def _is_softmax_layer(trail: Trail, node: ast.expr) -> bool:
    if not isinstance(node, ast.Call) or trail.path(node.func) not in _SOFTMAX_LAYERS:
        return False
    axes = [*node.args, *(each.value for each in node.keywords)]
    return all(literal(Term(each, 0)) in _MAY_BE_LAST for each in axes)


def _values_of(trail: Trail, layer: Term, owner: ast.ClassDef | None) -> list[ast.expr]:
    """What the layer is likely to be. The runtime checks it, and calls it if it is anything else."""
    if not is_own(layer.node):
        return [(trail.definition(layer) or layer).node]
    name, statements = ast.unparse(layer.node), walk(owner) if owner else ()
    return [each.value for each in statements if isinstance(each, ast.Assign) and ast.unparse(each.targets[0]) == name]


def _widened(trail: Trail, term: Term) -> Arguments | None:
    return _in_float32(trail, term) or _masked_if(trail, term) or _masked(trail, term) or _scores(trail, term)


@backtracking
def _in_float32(trail: Trail, term: Term) -> Arguments | None:
    cast = _cast(trail, trail.operation(term))
    found = _widened(trail, cast[0]) if cast and cast[1] is None else None
    return [*found, Argument("in_float32=True")] if found else None


@backtracking
def _masked(trail: Trail, term: Term) -> Arguments | None:
    operation = trail.operation(term)
    for scores, bias in operation.either_way("add"):
        if found := _scores(trail, scores):
            return [*found, Argument("bias={}", bias)]
    given = operation.bound("input", "mask", "value") if operation.name == "masked_fill" else None
    if given and len(given) == 3 and (found := _scores(trail, given["input"])):
        return [*found, Argument("masked_fill=({}, {})", given["mask"], given["value"])]
    given = operation.bound("mask", "input", "other") if operation.name == "where" else None
    if given and len(given) == 3 and _is_number(given["other"]) and (found := _scores(trail, given["input"])):
        return [*found, Argument("masked_fill=(~{}, {})", given["mask"], given["other"])]
    return None


def _is_number(term: Term) -> bool:
    return isinstance(literal(term), float) or ast.unparse(term.node) == "float('-inf')"


@backtracking
def _masked_if(trail: Trail, term: Term) -> Arguments | None:
    """`if mask is not None: scores = scores + mask`."""
    if not isinstance(term.node, ast.Name) or (at := trail.binder(name := term.node.id, term.at)) is None:
        return None
    match trail.block[at]:
        case ast.If(test=test, body=[statement], orelse=[]) if (value := assigned(statement, name)) and is_pure(test):
            count = len(trail.steps)
            found = _masked(trail, Term(value, at))
        case _:
            return None
    # Both ways through the `if` must start from the same scores.
    first = trail.operation(Term(value, at)).operands if found else []
    if not found or not any(each.node is trail.steps[count][0] for each in first if trail.steps[count:]):
        return None
    if getattr(trail.steps[count][0], "id", None) != name or isinstance(value, ast.Name):
        return None
    trail.steps.append((term.node, at))
    mask = found[-1]
    if mask.form == "bias={}" and ast.unparse(test) == f"{ast.unparse(mask.terms[0].node)} is not None":
        return found
    return [*found[:-1], Argument(mask.form + " if {} else None", *mask.terms, Term(test, at))]


@backtracking
def _scores(trail: Trail, term: Term) -> Arguments | None:
    """The query, the key and the scale."""
    operation = trail.operation(term)
    if product := _product(operation):
        key = _key(trail, product[1])
        return [Argument("{}", product[0]), key, Argument("scale=1.0")] if key else None
    steps = [(*pair, "*") for pair in operation.either_way("mul")]
    steps += [(*pair, "/")] if (pair := operation.pair("div")) else []
    for scores, factor, sign in steps:
        if is_pure(factor.node) and (found := _scores(trail, scores)):
            start = f"{found[2].form} {sign} " if found[2].terms else "scale=" if sign == "*" else "scale=1 / "
            return [*found[:2], Argument(start + "{}", *found[2].terms, factor)]
    return None


def _key(trail: Trail, transposed: Term) -> Argument | None:
    """None unless the source shows that it is no vector."""
    node, at = transposed
    if isinstance(node, ast.Attribute) and node.attr == "mT":
        return Argument("{}", Term(node.value, at))
    if isinstance(node, ast.Call) and (operation := trail.operation(transposed)).operands and not operation.keywords:
        axes = [literal(each) for each in operation.operands[1:]]
        swaps_last_two = {
            "permute": len(axes) > 1 and axes == [*range(len(axes) - 2), len(axes) - 1, len(axes) - 2],
            **dict.fromkeys(_SWAPS, axes in ([-1, -2], [-2, -1])),
        }
        if swaps_last_two.get(operation.name):
            return Argument("{}", operation.operands[0])
    is_matrix = _is_matrix((trail.definition(transposed) or transposed).node)
    return Argument("{}.mT", transposed) if is_matrix else None


def _is_matrix(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return isinstance(node.op, ast.Mult | ast.Div) and _is_matrix(node.left)
    return callee_name(node) in _MAKES_MATRICES if isinstance(node, ast.Call) else getattr(node, "attr", "") == "mT"
