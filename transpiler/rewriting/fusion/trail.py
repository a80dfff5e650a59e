"""Follow a value back through the statements of one block, and say whether those can become one expression."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar

from ....rules.questions.members import words
from ....rules.questions.nodes import callee_name, walk

_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.MatMult: "matmul", ast.Pow: "pow"}
_TORCH = {"torch", "torch.nn.functional"}
_RUNTIME = {f"mstorch.runtime.{each}" for each in ("ops", "methods", "mint", "mint.nn.functional")}
# The runtime's other functions differ from torch's in their arguments or dtypes.
_AS_IN_TORCH = words("masked_fill softmax")
# Calls that draw nothing, change nothing and run no hook, so that they can be made later.
_WITHOUT_EFFECTS = words("""
    Softmax add arange bool broadcast_to cast cat contiguous div expand expand_as expand_dims finfo flatten float full
    int len logical_not mul ones ones_like permute repeat repeat_interleave reshape rsqrt shape_of sqrt squeeze sub
    swapaxes tensor tile to transpose tril triu type_as unbind unsqueeze view where zeros zeros_like
""")
_BUILTINS = words("bool float int len")
_UNSEEN_READS = words("eval exec locals vars")
_RUNS_LATER = (ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.GeneratorExp)

_Arguments = ParamSpec("_Arguments")
_Found = TypeVar("_Found")


class Term(NamedTuple):
    node: ast.expr
    at: int  # the statement of the block that evaluates it


@dataclass
class Operation:
    """An operator, a function or a method, with the receiver as its first operand."""

    name: str
    operands: list[Term]
    keywords: dict[str, Term]

    def bound(self, *parameters: str) -> dict[str, Term] | None:
        """The arguments by name. None if there are others."""
        given = dict(zip(parameters, self.operands, strict=False)) | self.keywords
        return (
            given if given.keys() <= {*parameters} and len(given) == len(self.operands) + len(self.keywords) else None
        )

    def pair(self, name: str) -> tuple[Term, Term] | None:
        is_it = self.name == name and len(self.operands) == 2 and not self.keywords
        return (self.operands[0], self.operands[1]) if is_it else None

    def either_way(self, name: str) -> list[tuple[Term, Term]]:
        pair = self.pair(name)
        return [pair, (pair[1], pair[0])] if pair else []


_NOTHING = Operation("", [], {})


class Trail:
    """The statements that lead to `block[end]`, as far as a pattern has followed them."""

    def __init__(self, function: ast.AST, block: Sequence[ast.stmt], end: int, imports: Mapping[str, str]) -> None:
        self.function, self.block, self.end, self._imports = function, block, end, imports
        self.steps: list[tuple[ast.AST, int | None]] = []  # each read that goes away, and the statement that it follows

    def path(self, node: ast.AST) -> str | None:
        """The dotted name of something imported."""
        if isinstance(node, ast.Attribute) and (above := self.path(node.value)):
            return f"{above}.{node.attr}"
        return self._imports.get(node.id) if isinstance(node, ast.Name) else None

    def binder(self, name: str, before: int, skipped: Iterable[int] = ()) -> int | None:
        earlier = sorted({*range(before)} - {*skipped}, reverse=True)
        return next((index for index in earlier if name in _bound(self.block[index])), None)

    def definition(self, term: Term) -> Term | None:
        """What the variable was last assigned, if that is certain."""
        if not isinstance(term.node, ast.Name) or (index := self.binder(term.node.id, term.at)) is None:
            return None
        value = assigned(self.block[index], term.node.id)
        return Term(value, index) if value else None

    def operation(self, term: Term) -> Operation:
        """What computes the term. Variables on the way are to go."""
        while found := self.definition(term):
            self.steps.append((term.node, found.at))
            term = found
        node, at = term
        if isinstance(node, ast.BinOp):
            return Operation(_OPERATORS.get(type(node.op), ""), [Term(node.left, at), Term(node.right, at)], {})
        if not isinstance(node, ast.Call) or any(isinstance(each, ast.Starred) for each in node.args):
            return _NOTHING
        name, operands = self._callee(node.func)
        keywords = {each.arg or "**": Term(each.value, at) for each in node.keywords}
        return Operation(name, [Term(each, at) for each in (*operands, *node.args)], keywords)

    def _callee(self, callee: ast.expr) -> tuple[str, list[ast.expr]]:
        """A layer's call is the operation `call` on the layer."""
        if path := self.path(callee):
            module, _, name = path.rpartition(".")
            return name if module in _TORCH or (module in _RUNTIME and name in _AS_IN_TORCH) else "", []
        if isinstance(callee, ast.Attribute) and not is_own(callee):
            return callee.attr, [callee.value]
        return "call", [callee]

    def identity(self, term: Term) -> object:
        """Equal for two terms that are certain to have one value."""
        names = (each.id for each in walk(term.node) if isinstance(each, ast.Name))
        return (ast.dump(term.node), *(self.binder(name, term.at) for name in names)) if is_pure(term.node) else term

    def drop(self, term: Term) -> None:
        """The pattern has no need of this expression."""
        self.steps += [(each, None) for each in walk(term.node)]

    @property
    def removed(self) -> list[int]:
        return sorted({index for _, index in self.steps if index is not None})

    def can_gather(self, root: ast.expr, operands: Sequence[Term]) -> bool:
        """Whether `root` can be computed from the operands, in this order, without the followed statements."""
        removed, gone = self.removed, {node for node, _ in self.steps}
        between = [self.block[index] for index in range(min([*removed, self.end]), self.end) if index not in removed]
        impure = [(at, node.lineno, node.col_offset) for node, at in operands if not is_pure(node)]
        start = (root.lineno, root.col_offset)
        earlier = [each for each in walk(self.block[self.end]) if isinstance(each, ast.expr) and _end(each) <= start]
        return (
            impure == sorted(impure)
            and all(isinstance(each, ast.Assign) and is_pure(each) for each in between)
            and all(map(is_pure, earlier))
            and all(self._means_the_same(each, removed) for each in operands)
            and all(
                gone.issuperset(self._reads(name, index)) for index in removed for name in _bound(self.block[index])
            )
            and not any(
                isinstance(each, ast.Call) and callee_name(each) in _UNSEEN_READS for each in walk(self.function)
            )
        )

    def _means_the_same(self, term: Term, removed: Sequence[int]) -> bool:
        names = {each.id for each in walk(term.node) if isinstance(each, ast.Name)}
        return all(self.binder(name, term.at) == self.binder(name, self.end, removed) for name in names)

    def _reads(self, name: str, index: int) -> Iterator[ast.AST]:
        """All that may see what this statement assigns."""
        later = range(index + 1, len(self.block))
        last = next((each for each in later if assigned(self.block[each], name)), None)
        seen: list[ast.AST] = [*self.block[index + 1 : None if last is None else last + 1]]
        inner = [each for each in walk(self.function) if each is not self.function]
        seen += [each for each in inner if isinstance(each, _RUNS_LATER)]
        # Unless it is assigned again, and nothing leaves the block before that.
        if last is None or any(isinstance(each, ast.Break | ast.Continue) for part in seen for each in walk(part)):
            here = self.block[index]
            loops = [each for each in inner if isinstance(each, ast.For | ast.While) and here in walk(each)]
            seen += [*loops, *(each for each in inner if isinstance(each, ast.stmt) and each.lineno > here.lineno)]
        yield from (each for each in inner if isinstance(each, ast.Global | ast.Nonlocal) and name in each.names)
        for each in (each for part in seen for each in walk(part)):
            if (isinstance(each, ast.AugAssign) and getattr(each.target, "id", None) == name) or (
                isinstance(each, ast.Name) and each.id == name and not isinstance(each.ctx, ast.Store)
            ):
                yield each


def backtracking(
    pattern: Callable[Concatenate[Trail, _Arguments], _Found | None],
) -> Callable[Concatenate[Trail, _Arguments], _Found | None]:
    """A pattern that does not match leaves no steps on the trail."""

    @functools.wraps(pattern)
    def attempt(trail: Trail, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Found | None:
        count = len(trail.steps)
        if (found := pattern(trail, *args, **kwargs)) is None:
            del trail.steps[count:]
        return found

    return attempt


def assigned(statement: ast.stmt, name: str) -> ast.expr | None:
    match statement:
        case ast.Assign(targets=[ast.Name(id=target)], value=value) if target == name:
            return value
    return None


def is_own(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "self"


def is_pure(node: ast.AST) -> bool:
    def has_effect(each: ast.AST) -> bool:
        if isinstance(each, ast.Call):
            is_users = is_own(each.func) or (isinstance(each.func, ast.Name) and each.func.id not in _BUILTINS)
            return is_users or callee_name(each) not in _WITHOUT_EFFECTS
        is_write = isinstance(each, ast.Attribute | ast.Subscript) and not isinstance(each.ctx, ast.Load)
        return is_write or isinstance(each, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom)

    return not any(map(has_effect, walk(node)))


def literal(term: Term | None, default: object = None) -> object:
    """`...` for what is no literal."""
    try:
        return default if term is None else ast.literal_eval(term.node)
    except (ValueError, TypeError):
        return ...


def _bound(statement: ast.stmt) -> set[str]:
    names = (each for each in walk(statement) if isinstance(each, ast.Name))
    return {each.id for each in names if not isinstance(each.ctx, ast.Load)}


def _end(node: ast.expr) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0
