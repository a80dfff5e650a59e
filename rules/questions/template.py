"""Fill a lowering's template with the arguments of a call site."""

from __future__ import annotations

import ast
import re
from typing import Any

import libcst as cst

from ..interface.context import LIBRARIES, Context
from . import syntax
from .catalog import catalog
from .guards import NOT_LITERAL, Argument
from .lowering import Choice, default_api
from .steps import lacks_default_device

_NO_SPACE = cst.SimpleWhitespace("")
_KERNEL_SIZE = "kernel_size"


def instantiate(ctx: Context, choice: Choice, node: cst.Call, origin: ast.Call) -> cst.BaseExpression:
    assert choice.lowering.template is not None
    return _Filler(ctx, choice, node, origin).fill(ctx.parse(choice.lowering.template))


def argument_nodes(call: ast.Call) -> list[ast.expr]:
    """A call's argument values in source order, which is the order of libcst's `args`."""
    values = [*call.args, *(keyword.value for keyword in call.keywords)]
    return sorted(values, key=lambda value: (value.lineno, value.col_offset))


def keyword_argument(name: str, value: cst.BaseExpression) -> cst.Arg:
    return cst.Arg(value, cst.Name(name), cst.AssignEqual(_NO_SPACE, _NO_SPACE))


def _line_break(gap: Any) -> cst.ParenthesizedWhitespace | None:
    return gap if isinstance(gap, cst.ParenthesizedWhitespace) else None


def _gap_after(arg: cst.Arg) -> Any:
    """libcst keeps the space after an argument on its comma, or on the argument if it is the last."""
    after_comma = arg.comma.whitespace_after if isinstance(arg.comma, cst.Comma) else None
    return _line_break(after_comma) or arg.whitespace_after_arg


class _Filler:
    def __init__(self, ctx: Context, choice: Choice, node: cst.Call, origin: ast.Call) -> None:
        self.ctx, self.choice, self.node, self.origin = ctx, choice, node, origin
        nodes = argument_nodes(origin)
        self.written = dict(zip(nodes, node.args, strict=True))
        gaps = [node.whitespace_before_args, *map(_gap_after, node.args)]
        self.breaks = dict(zip(nodes, map(_line_break, gaps), strict=False))
        self.closing = _line_break(gaps[-1])
        if isinstance(origin.func, ast.Attribute) and isinstance(node.func, cst.Attribute):
            self.written[origin.func.value] = cst.Arg(node.func.value)

    def fill(self, template: cst.BaseExpression) -> cst.BaseExpression:
        result: cst.BaseExpression = self._substitute(template, syntax.LOOSEST, bracketed=False)
        return result

    def _value(self, node: ast.expr) -> cst.BaseExpression:
        if node in self.written:
            return self.written[node].value
        if isinstance(node, ast.Tuple) and not hasattr(node, "lineno"):
            args = [self.written[item] for item in node.elts]
            return cst.Tuple([(cst.StarredElement if arg.star else cst.Element)(arg.value) for arg in args])
        # A default, or a constant given to the constructor of a primitive that is being inlined.
        if api := (self.ctx.facts.api(node) if self.ctx.facts.parent(node) else default_api(node)):
            return self.ctx.code(catalog().values[catalog().canonical(api)])
        return self.ctx.parse(re.sub(r"(?<=^\de-)0", "", ast.unparse(node)).replace("'", '"'))  # 1e-7 for 1e-07

    def _argument(self, template: Any) -> Argument | None:
        return self.choice.arguments.get(template.value) if isinstance(template, cst.Name) else None

    def _substitute(self, template: Any, level: int, bracketed: bool) -> Any:
        if argument := self._argument(template):
            value = syntax.fit(syntax.bare(self._value(argument.node)), level)
            spans_lines = getattr(argument.node, "lineno", 0) != getattr(argument.node, "end_lineno", 0)
            return syntax.unbracketed(value) if spans_lines and not bracketed else value
        match template:
            case cst.Name():
                return self.ctx.library(template.value) if template.value in LIBRARIES else template
            case cst.Call():
                return self._call(template, bracketed)
            case cst.Attribute():
                return template.with_changes(value=self._substitute(template.value, syntax.ATOM, bracketed))
            case cst.Subscript():
                value = self._substitute(template.value, syntax.ATOM, bracketed)
                return template.with_changes(
                    value=value, slice=[self._substitute(part, syntax.TERNARY, True) for part in template.slice]
                )
            case cst.BinaryOperation():
                left = self._substitute(template.left, syntax.operand_level(template.operator, True), bracketed)
                right = self._substitute(template.right, syntax.operand_level(template.operator, False), bracketed)
                return template.with_changes(left=left, right=right)
            case cst.Element() | cst.SubscriptElement() | cst.Index() | cst.Slice():
                level, bracketed = syntax.TERNARY, True
            case cst.UnaryOperation():
                level = syntax.operator_level(template.operator)
            case _:
                level = syntax.COMPARISON + 1
        return syntax.map_children(template, lambda child: self._substitute(child, level, bracketed))

    def _call(self, template: cst.Call, bracketed: bool) -> cst.Call:
        args: list[cst.Arg] = []
        opening: Any = _NO_SPACE
        closing, has_comma = self.closing, bool(self.node.args) and isinstance(self.node.args[-1].comma, cst.Comma)
        for arg in template.args:
            filled = self._args(arg, takes_sizes=not _is_layer(template))
            argument = self._argument(arg.value)
            gap = self.breaks.get(argument.node) if filled and argument else None
            spliced = self._value(argument.node) if argument and arg.star and argument.node in self.written else None
            if isinstance(spliced, cst.List) and (inner := _line_break(spliced.lbracket.whitespace_after)) and not args:
                opening, closing = inner, _line_break(spliced.rbracket.whitespace_before)
                has_comma = bool(filled) and isinstance(filled[-1].comma, cst.Comma)
            elif argument and arg.star and self._is_whole_rest(argument.node, template):
                function = self._substitute(template.func, syntax.ATOM, bracketed)
                return self.node.with_changes(func=function, lpar=[], rpar=[])
            elif gap and args:
                args[-1] = args[-1].with_changes(comma=cst.Comma(whitespace_after=gap))
            elif gap and _line_break(self.node.whitespace_before_args):
                opening = gap
                filled = [_lined_up(each, gap) for each in filled]  # they stood behind a bracket that has gone
            args += filled
        if args:
            closing = closing if _line_break(opening) else None
            comma = cst.Comma() if closing and has_comma else cst.MaybeSentinel.DEFAULT
            args[-1] = args[-1].with_changes(comma=comma, whitespace_after_arg=closing or _NO_SPACE)
        function = self._substitute(template.func, syntax.ATOM, bracketed)
        return template.with_changes(func=function, args=args, whitespace_before_args=opening)

    def _is_whole_rest(self, node: ast.expr, template: cst.Call) -> bool:
        """Whether a layer gets just the call's own arguments, which then keep their layout."""
        is_rest = isinstance(node, ast.Tuple) and not hasattr(node, "lineno")
        return is_rest and _is_layer(template) and len(template.args) == 1

    def _args(self, arg: cst.Arg, takes_sizes: bool) -> list[cst.Arg]:
        arg = arg.with_changes(comma=cst.MaybeSentinel.DEFAULT)
        argument = self._argument(arg.value)
        keyword = arg.keyword.value if arg.keyword else None
        if keyword == "device" and argument is None and isinstance(arg.value, cst.Name):
            device = cell_device(self.ctx, self.origin)
            if device is None and lacks_default_device(self.origin, self.ctx.facts):
                device = self.ctx.code("mst.current_device()")
            return [arg.with_changes(value=device)] if device else []
        omit = self.choice.lowering.omit
        if argument and keyword and keyword in omit and _same_literal(argument, omit[keyword]):
            return []
        value = self._substitute(arg.value, syntax.TERNARY, bracketed=True)
        if argument and self._keeps_keyword(arg, argument):
            return [keyword_argument(_KERNEL_SIZE, value)]
        if arg.star != "*" or not isinstance(value, cst.Tuple | cst.List):
            return [arg.with_changes(value=value)]
        if not value.elements and argument and hasattr(argument.node, "lineno") and takes_sizes:
            return [cst.Arg(value)]  # `reshape(())` is valid, and `reshape()` is not
        return [
            cst.Arg(item.value, comma=_spaced(item.comma), star="*" if isinstance(item, cst.StarredElement) else "")
            for item in value.elements
        ]

    def _keeps_keyword(self, arg: cst.Arg, argument: Argument) -> bool:
        """A bare number says less. In every template it is the last positional argument, and has torch's name."""
        keyword = getattr(self.written.get(argument.node), "keyword", None)
        return not arg.keyword and getattr(arg.value, "value", None) == getattr(keyword, "value", "") == _KERNEL_SIZE


def _is_layer(call: cst.Call) -> bool:
    return isinstance(call.func, cst.Attribute) and getattr(call.func.value, "value", None) == "nn"


def _lined_up(arg: cst.Arg, gap: cst.ParenthesizedWhitespace) -> cst.Arg:
    own = _line_break(arg.comma.whitespace_after) if isinstance(arg.comma, cst.Comma) else None
    moved = own and own.with_changes(indent=gap.indent, last_line=gap.last_line)
    return arg.with_changes(comma=cst.Comma(whitespace_after=moved)) if moved else arg


def _spaced(comma: cst.Comma | cst.MaybeSentinel) -> cst.Comma | cst.MaybeSentinel:
    """An item's comma, with the space that a trailing one lacks."""
    is_tight = isinstance(comma, cst.Comma) and comma.whitespace_after.empty
    return cst.Comma(whitespace_after=cst.SimpleWhitespace(" ")) if is_tight else comma


def _same_literal(argument: Argument, expected: object) -> bool:
    found = argument.literal
    return found is not NOT_LITERAL and found == expected and (found is None) == (expected is None)


def cell_device(ctx: Context, site: ast.AST) -> cst.BaseExpression | None:
    """`self.device` while a cell computes, so that its constants follow `.to()`."""
    facts = ctx.facts
    cls, name = facts.enclosing_class(site), facts.self_name(site)
    if cls is None or name is None or not (facts.is_cell(cls) and facts.in_construct(site)):
        return None
    if any(other in facts.relatives(cls) for other in facts.definers("device")) or not facts.outside_bases(cls):
        return None
    return ctx.parse(f"{name}.device")
