"""Build, walk and parenthesise libcst nodes without libcst's visitors, which are several times slower."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Sequence
from operator import is_not
from typing import Any, TypeVar

import libcst as cst

Node = TypeVar("Node", bound=cst.CSTNode)
Expression = TypeVar("Expression", bound=cst.BaseExpression)

# The fields that can hold an expression or a statement, in the order that `ast` has them. Identifiers are left out.
_FIELDS = {
    "Module IndentedBlock SimpleStatementLine SimpleStatementSuite Else Finally": "body",
    "AnnAssign": "target annotation value",
    "Annotation": "annotation",
    "Arg Attribute Element StarredElement StarredDictElement Expr Index Return Yield MatchValue": "value",
    "MatchSequenceElement": "value",
    "AsName": "name",
    "Assert": "test msg",
    "Assign": "targets value",
    "AssignTarget Del": "target",
    "AugAssign NamedExpr": "target value",
    "Await UnaryOperation": "expression",
    "BinaryOperation BooleanOperation ConcatenatedString": "left right",
    "Call": "func args",
    "ClassDef": "decorators type_parameters bases keywords body",
    "CompFor": "target iter ifs inner_for_in",
    "CompIf": "test",
    "Comparison": "left comparisons",
    "ComparisonTarget": "comparator",
    "Decorator": "decorator",
    "Dict List Set Tuple MatchMapping": "elements",
    "DictComp": "key value for_in",
    "DictElement": "key value",
    "ExceptHandler ExceptStarHandler": "type body",
    "For": "target iter body orelse",
    "FormattedString": "parts",
    "FormattedStringExpression": "expression format_spec",
    "TemplatedString": "parts",
    "TemplatedStringExpression": "expression format_spec",
    "From": "item",
    "FunctionDef": "decorators type_parameters params returns body",
    "GeneratorExp ListComp SetComp": "elt for_in",
    "If IfExp While": "test body orelse",
    "Lambda": "params body",
    "Match": "subject cases",
    "MatchAs MatchKeywordElement MatchOrElement": "pattern",
    "MatchCase": "pattern guard body",
    "MatchClass": "cls patterns kwds",
    "MatchList MatchTuple MatchOr": "patterns",
    "MatchMappingElement": "key pattern",
    "Param": "annotation default",
    "Parameters": "posonly_params params star_arg kwonly_params star_kwarg",
    "Raise": "exc cause",
    "Slice": "lower upper step",
    "Subscript": "value slice",
    "SubscriptElement": "slice",
    "Try TryStar": "body handlers orelse finalbody",
    "TypeAlias": "name type_parameters value",
    "TypeParam": "param default",
    "TypeParameters": "params",
    "TypeVar": "bound",
    "With": "items body",
    "WithItem": "item asname",
}
CHILD_FIELDS: dict[type, tuple[str, ...]] = {
    getattr(cst, name): tuple(fields.split()) for types, fields in _FIELDS.items() for name in types.split()
}

_SAME_NAME = (
    "Assign Attribute AugAssign Call ClassDef Expr FunctionDef If Import ImportFrom Module Name Return Subscript Try"
)
# The nodes that a rewrite can ask for, in both trees.
PAIRS: dict[type[ast.AST], type] = {
    **{getattr(ast, name): getattr(cst, name) for name in _SAME_NAME.split()},
    ast.AsyncFunctionDef: cst.FunctionDef,
    ast.BinOp: cst.BinaryOperation,
    ast.UnaryOp: cst.UnaryOperation,
    ast.Compare: cst.Comparison,
}


def map_children(node: Node, function: Callable[[Any], Any]) -> Node:
    """`node` with `function` applied to each child; the same object if no child changed."""
    changes: dict[str, Any] = {}
    for field in CHILD_FIELDS.get(type(node), ()):
        child = getattr(node, field)
        if (kind := type(child)) is tuple or kind is list:
            items = [function(item) for item in child]
            if any(map(is_not, items, child)):
                changes[field] = items
        elif kind in _VISITED and (new := function(child)) is not child:
            changes[field] = new
    return node.with_changes(**changes) if changes else node


_VISITED = frozenset({*CHILD_FIELDS, cst.Name, cst.SimpleString})

LOOSEST, TERNARY, OR, COMPARISON, UNARY, ATOM = 0, 1, 2, 5, 12, 15
_OPERATOR_LEVELS = {
    "Or": OR, "And": 3, "Not": 4, "BitOr": 6, "BitXor": 7, "BitAnd": 8, "LeftShift": 9, "RightShift": 9, "LShift": 9,
    "RShift": 9, "Add": 10, "Subtract": 10, "Sub": 10, "Multiply": 11, "Mult": 11, "Divide": 11, "Div": 11,
    "FloorDivide": 11, "FloorDiv": 11, "Modulo": 11, "Mod": 11, "MatrixMultiply": 11, "MatMult": 11, "Power": 13,
    "Pow": 13,
}  # fmt: skip
_NODE_LEVELS: dict[type, int] = {
    cst.Await: 14, cst.Comparison: COMPARISON, cst.IfExp: TERNARY, cst.Lambda: TERNARY, cst.NamedExpr: LOOSEST,
    cst.Tuple: LOOSEST, cst.GeneratorExp: LOOSEST, cst.Yield: LOOSEST, cst.Integer: 14,
}  # fmt: skip


def operator_level(operator: cst.CSTNode | ast.AST) -> int:
    return _OPERATOR_LEVELS.get(type(operator).__name__, UNARY)


def operand_level(operator: cst.CSTNode | ast.AST, is_left: bool) -> int:
    """How tightly an operand of a binary operator must bind."""
    level = operator_level(operator)
    if level == _OPERATOR_LEVELS["Pow"]:
        return level + 1 if is_left else UNARY
    return level if is_left else level + 1


def level_of(node: cst.BaseExpression) -> int:
    if node.lpar:
        return ATOM
    if isinstance(node, cst.BinaryOperation | cst.BooleanOperation | cst.UnaryOperation):
        return operator_level(node.operator)
    return _NODE_LEVELS.get(type(node), ATOM)


def level_needed(parent: ast.AST | None, child: ast.AST) -> int:
    """How tightly an expression must bind to stand where `child` does."""
    match parent:
        case ast.Attribute() | ast.Await():
            return ATOM
        case ast.Call(func=head) | ast.Subscript(value=head) if head is child:
            return ATOM
        case ast.BinOp():
            return operand_level(parent.op, parent.left is child)
        case ast.UnaryOp() | ast.BoolOp():
            return operator_level(parent.op)
        case ast.Compare() | ast.Starred() | ast.FormattedValue():
            return COMPARISON + 1
        case ast.IfExp() | ast.comprehension():
            return OR
    return TERNARY


def parenthesized(node: Expression) -> Expression:
    return node if node.lpar else node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])


def bare(node: cst.BaseExpression) -> cst.BaseExpression:
    """An operation without the brackets that its old place needed, unless they hold a line break."""
    if not isinstance(node, cst.BinaryOperation | cst.Comparison | cst.UnaryOperation) or not node.lpar:
        return node
    return node if "\n" in cst.Module([]).code_for_node(node) else node.with_changes(lpar=[], rpar=[])


def fit(node: Expression, level: int) -> Expression:
    return node if level_of(node) >= level else parenthesized(node)


def unbracketed(node: Expression) -> Expression:
    """`node`, made safe to stand outside the brackets that allowed its line breaks."""
    try:
        ast.parse(cst.Module([]).code_for_node(node), mode="eval")
    except SyntaxError:
        return parenthesized(node)
    return node


@functools.cache
def expression(source: str) -> cst.BaseExpression:
    return cst.parse_expression(source)


def call(function: cst.BaseExpression, *values: cst.BaseExpression) -> cst.Call:
    return cst.Call(function, [cst.Arg(fit(value, TERNARY)) for value in values])


def call_with_receiver(node: cst.Call, function: cst.BaseExpression) -> cst.Call:
    """`x.method(args)` as `function(x, args)`."""
    assert isinstance(node.func, cst.Attribute)
    args = [arg.with_changes(value=fit(arg.value, TERNARY)) for arg in node.args]
    gap = node.whitespace_before_args
    if isinstance(gap, cst.ParenthesizedWhitespace) and args:
        first = cst.Arg(node.func.value, comma=cst.Comma(whitespace_after=gap))
        gap = gap.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[])
    else:
        first = cst.Arg(bare(node.func.value))
    if isinstance(before_dot := node.func.dot.whitespace_before, cst.ParenthesizedWhitespace):
        gap = before_dot if not isinstance(gap, cst.ParenthesizedWhitespace) else gap
    return node.with_changes(func=function, args=[first, *args], whitespace_before_args=gap)


def comments_in(node: cst.CSTNode) -> list[cst.Comment]:
    if isinstance(node, cst.Comment):
        return [node]
    return [comment for child in node.children for comment in comments_in(child)]


def comment_lines(comments: Sequence[cst.Comment]) -> list[cst.EmptyLine]:
    return [cst.EmptyLine(comment=comment) for comment in comments]
