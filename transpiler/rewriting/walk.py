"""Rewrite one file in a single copy-on-write walk to the nodes that scouting has found."""

from __future__ import annotations

import ast
import contextlib
import operator
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

import libcst as cst

from ...rules.interface.context import Context, Statements
from ...rules.interface.findings import Finding
from ...rules.questions import syntax
from .pairing import PAIRED, in_walk_order
from .scouting import Changes
from .strings import pieces, with_labels

_PRAGMA = re.compile(r"#\s*(noqa|pylint:|type:)")  # on a line of its own, it would mean something else
_CONSTANTS = {"True", "False", "None"}
# Types are compared, since `isinstance` is slow on libcst's abstract classes.
_BLOCKS = {cst.IndentedBlock, cst.Module}
_LINES = {cst.SimpleStatementLine, cst.SimpleStatementSuite}
_STRINGS = {cst.FormattedString, cst.TemplatedString}
_PLAIN_STRINGS = {cst.SimpleString, cst.ConcatenatedString}
_HANDLED = {*PAIRED, *_BLOCKS, *_LINES, *_STRINGS, *_PLAIN_STRINGS}


class _Lines:
    """What one line of a block became: any number of statements, and comments that now belong to the next."""

    def __init__(
        self, statements: Sequence[Any] = (), leftover: Sequence[cst.EmptyLine] = (), was_idle: bool = False
    ) -> None:
        self.statements, self.leftover = statements, leftover
        self.was_idle = was_idle  # an assignment that nothing needs any more, so that its comments describe nothing


class Walk:
    def __init__(
        self,
        ctx: Context,
        tree: ast.Module,
        changes: Changes,
        folded: Container[ast.AST],
        findings: Mapping[ast.AST, Sequence[Finding]],
    ) -> None:
        self.ctx, self._changes = ctx, changes
        self._by_origin = findings
        self._findings: list[Finding] = []  # those of the nodes visited so far
        self.origins = in_walk_order(tree, changes.touched - changes.removed, folded)
        self._header: Sequence[cst.EmptyLine] = ()  # the comments above the file's first statement
        self._commented = 0  # how many findings have their comment already

    def visit(self, node: Any) -> Any:
        kind = type(node)
        if kind not in _HANDLED:
            return syntax.map_children(node, self.visit) if kind in syntax.CHILD_FIELDS else node
        if kind is cst.Name and node.value in _CONSTANTS:
            return node
        if kind in _PLAIN_STRINGS:
            return self._string(node)
        origin = next(self.origins[kind]) if kind in self.origins else None
        if kind is cst.Name and node.value != getattr(origin, "id", None) and node.value.isascii():
            raise AssertionError(f"the syntax trees disagree at the name {node.value!r}")
        if origin is not None and origin not in self._changes.touched:
            return node
        if origin in self._changes.removed:
            return self._remove(node)
        result = node if kind is cst.Name else self._children(node)
        return result if origin is None else self._rewritten(result, origin)

    def _string(self, node: cst.SimpleString | cst.ConcatenatedString) -> Any:
        if any(type(each) in _STRINGS for each in pieces(node)):
            return self._formatted_pieces(node)
        origin = next(self.origins[cst.SimpleString])
        if origin not in self._changes.touched:
            return node
        if node.evaluated_value != origin.value:
            raise AssertionError(f"the syntax trees disagree at the string {origin.value!r}")
        return self._rewritten(node, origin)

    def _formatted_pieces(self, node: Any) -> Any:
        """The plain pieces beside them have no node of their own in `ast`."""
        return self.visit(node) if type(node) in _STRINGS else syntax.map_children(node, self._formatted_pieces)

    def _remove(self, node: Any) -> Statements | _Lines:
        if isinstance(node, cst.BaseSmallStatement):
            return Statements()
        if isinstance(node, cst.FunctionDef | cst.If):  # whose comments described its idle statements
            return _Lines(leftover=node.leading_lines, was_idle=True)
        inner = syntax.comments_in(node.with_changes(leading_lines=[]))
        return _Lines(leftover=[*node.leading_lines, *syntax.comment_lines(inner)])

    def _children(self, node: Any) -> Any:
        kind = type(node)
        if kind in _BLOCKS:
            self._header = node.header if kind is cst.Module else self._header
            with self._own_findings():
                return self._block(node)
        if kind is cst.If:
            return syntax.map_children(node, self._branch)
        if kind in _LINES:
            return self._line(node)
        if kind not in _STRINGS:
            return syntax.map_children(node, self.visit)
        outer, self.ctx.quote = self.ctx.quote, "'" if node.end == '"' else '"'
        result = syntax.map_children(node, self.visit)
        self.ctx.quote = outer
        return result if result is node else with_labels(node, result)

    def _rewritten(self, node: Any, origin: ast.AST) -> Any:
        self.ctx.origin = origin
        self._findings += self._by_origin.get(origin, ())
        results = (rule(node, origin, self.ctx) for rule in self._changes.rewrites.get(origin, ()))
        result = next((each for each in results if each is not node), node)
        for wrapper in self._changes.wrappers.get(origin, ()):
            result = wrapper(result.with_changes(lpar=[], rpar=[]), origin, self.ctx)
        if result is node or not isinstance(result, cst.BaseExpression):
            return result
        if node.lpar:
            return result.with_changes(lpar=node.lpar, rpar=node.rpar)
        return syntax.fit(result, syntax.level_needed(self.ctx.facts.parent(origin), origin))

    def _line(self, node: cst.SimpleStatementLine | cst.SimpleStatementSuite) -> Any:
        results = [self.visit(statement) for statement in node.body]
        if all(map(operator.is_, results, node.body)):
            return node
        if not any(isinstance(result, Statements) for result in results):
            return node.with_changes(body=results)
        body = [each for result in results for each in (result.items if isinstance(result, Statements) else [result])]
        body = [each.with_changes(semicolon=cst.MaybeSentinel.DEFAULT) for each in body]
        kept = [comment for each in body for comment in syntax.comments_in(each)]
        lost = [comment for each in node.body for comment in syntax.comments_in(each) if comment not in kept]
        if isinstance(node, cst.SimpleStatementSuite):
            lines = [cst.SimpleStatementLine(body, syntax.comment_lines(lost), node.trailing_whitespace)]
            return cst.IndentedBlock(lines) if lost else node.with_changes(body=body)
        leading = [*node.leading_lines, *syntax.comment_lines(lost)]
        if not body and all(isinstance(each, cst.Assign) for each in node.body):
            return _Lines(leftover=node.leading_lines, was_idle=True)
        if not body:
            remarks = [each for each in syntax.comments_in(node.trailing_whitespace) if not _PRAGMA.match(each.value)]
            return _Lines(leftover=[*leading, *syntax.comment_lines(remarks)])
        lines = [
            *(cst.SimpleStatementLine([each]) for each in body[:-1]),
            node.with_changes(body=body[-1:], leading_lines=[]),
        ]
        return _Lines([lines[0].with_changes(leading_lines=leading), *lines[1:]])

    @contextlib.contextmanager
    def _own_findings(self) -> Iterator[None]:
        """Set aside the findings so far, which belong above the statement whose part is visited next."""
        header = self._findings[self._commented :]
        del self._findings[self._commented :]
        yield
        self._findings += header

    def _branch(self, node: Any) -> Any:
        """A child of an `if`. An `elif` takes its own TODO comments."""
        if not isinstance(node, cst.If):
            return self.visit(node)
        with self._own_findings():
            result, todos = self.visit(node), self._todos()
        return result.with_changes(leading_lines=[*result.leading_lines, *todos]) if todos else result

    def _block(self, node: cst.IndentedBlock | cst.Module) -> Any:
        body: list[Any] = []
        leftover: list[cst.EmptyLine] = []
        is_orphaned = False  # whether the last paragraph of `leftover` has stood above idle statements alone
        for statement in node.body:
            if is_orphaned and getattr(statement, "leading_lines", None):
                leftover = _without_last_paragraph(leftover)
            result = self.visit(statement)
            lines = result if isinstance(result, _Lines) else _Lines([result])
            is_orphaned = lines.was_idle and (is_orphaned or not leftover)
            todos = self._todos()
            if not lines.statements:
                leftover = _joined(leftover, [*lines.leftover, *todos])
                continue
            first, *others = lines.statements
            # Converting twice leaves one comment.
            todos = [each for each in todos if not _is_among(each, (*self._header, *first.leading_lines))]
            opens_block = not body and statement is not node.body[0] and isinstance(node, cst.IndentedBlock)
            if opens_block and not leftover and isinstance(first, cst.FunctionDef):
                first = first.with_changes(leading_lines=[each for each in first.leading_lines if each.comment])
            if leftover or todos:
                first = first.with_changes(leading_lines=[*_joined(leftover, first.leading_lines), *todos])
            body += [first, *others]
            leftover = []
        if len(body) == len(node.body) and all(map(operator.is_, body, node.body)):
            return node
        leftover = _without_last_paragraph(leftover) if is_orphaned else leftover
        while leftover and not leftover[-1].comment:
            leftover.pop()
        if not body and isinstance(node, cst.IndentedBlock):
            return node.with_changes(body=[cst.SimpleStatementLine([cst.Pass()], leftover)])
        return node.with_changes(body=body, footer=[*leftover, *node.footer])

    def _todos(self) -> list[cst.EmptyLine]:
        if self._commented == len(self._findings):
            return []
        fresh, self._commented = self._findings[self._commented :], len(self._findings)
        texts = [f"# TODO(mstorch): {each.code.value} {each.message}" for each in fresh if each.code.severity == "todo"]
        return syntax.comment_lines([cst.Comment(_inert(text)) for text in dict.fromkeys(texts)])


def _inert(comment: str) -> str:
    """Source text that a message quotes can neither end the comment nor declare an encoding."""
    printable = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in comment)
    return re.sub(r"coding(?=[:=])", "coding ", printable)


def _is_among(todo: cst.EmptyLine, lines: Sequence[cst.EmptyLine]) -> bool:
    """It may have been wrapped."""
    text = "\n".join(line.comment.value for line in lines if line.comment).replace("\n#   ", " ")
    return todo.comment is not None and todo.comment.value in text.split("\n")


def _without_last_paragraph(lines: list[cst.EmptyLine]) -> list[cst.EmptyLine]:
    return lines[: max((index + 1 for index, line in enumerate(lines) if not line.comment), default=0)]


def _joined(first: Sequence[cst.EmptyLine], second: Sequence[cst.EmptyLine]) -> list[cst.EmptyLine]:
    """The lines above a dropped statement, then those above the next, without doubling a gap."""
    first = list(first)
    while first and not first[-1].comment and second and not second[0].comment:
        first.pop()
    return [*first, *second]
