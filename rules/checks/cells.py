"""Members of cells and layers that torch lacks, or has with another meaning."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from ..interface.analysis import Analysis
from ..interface.checking import check, finding, unsupported
from ..interface.findings import Code, Finding
from ..interface.values import Kind
from ..questions.members import MODULE_ONLY_NAMES, OPTIMIZERS, UNSUPPORTED_CELL_MEMBERS
from ..questions.receivers import defines, is_assigned_anywhere, is_cell, is_super, is_told_by_name, own_classes


def is_optimizer(bases: Collection[str | None]) -> bool:
    return not OPTIMIZERS.isdisjoint(bases)


def is_reserved(ctx: Analysis, cls: ast.ClassDef, name: str) -> bool:
    # An optimizer's `parameters` is MindSpore's own attribute, which the runtime keeps.
    is_inherited = name in ("parameters", "_parameters") and is_optimizer(ctx.facts.outside_bases(cls))
    return name in MODULE_ONLY_NAMES and ctx.facts.is_cell(cls) and not is_inherited


def clashing_cells(ctx: Analysis, name: str) -> list[ast.ClassDef]:
    """The cells that define a member which torch also has."""
    return [cls for cls in ctx.facts.definers(name) if is_reserved(ctx, cls, name)]


def renamed_classes(ctx: Analysis, member: ast.Attribute) -> list[ast.ClassDef]:
    """The receiver's classes in which this member gains an underscore."""
    clashing = clashing_cells(ctx, member.attr)
    return [cls for cls in own_classes(ctx, member.value) if any(each in ctx.facts.relatives(cls) for each in clashing)]


def is_always_renamed(ctx: Analysis, member: ast.Attribute) -> bool:
    renamed = renamed_classes(ctx, member)
    is_traced = ctx.facts.values(member.value).are(Kind.INSTANCE, Kind.CLASS)
    return bool(renamed) and is_traced and len(renamed) == len(own_classes(ctx, member.value))


def cell_of_body(ctx: Analysis, node: ast.AST) -> ast.ClassDef | None:
    """The cell in whose class body, outside its methods, `node` stands."""
    cls = ctx.facts.enclosing_class(node)
    is_in_body = cls is not None and ctx.facts.enclosing_function(node) is ctx.facts.enclosing_function(cls)
    return cls if cls and is_in_body and ctx.facts.is_cell(cls) else None


def reads_cell_member(ctx: Analysis, member: ast.Attribute) -> bool:
    """Whether this reads a member of `Cell` itself, which the project does not override."""
    if not (isinstance(member.ctx, ast.Load) and is_cell(ctx, member.value)):
        return False
    classes = [] if is_super(ctx, member.value) else own_classes(ctx, member.value)
    return not any(defines(ctx, cls, member.attr) for cls in classes)


@check(ast.FunctionDef, ast.AsyncFunctionDef, ast.Name, ast.Attribute, named=MODULE_ONLY_NAMES)
def name_clash(node: ast.FunctionDef | ast.Name | ast.Attribute, ctx: Analysis) -> Iterator[Finding]:
    name = node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else node.name
    if not ctx.facts.definers(f"{name}_"):
        return
    if isinstance(node, ast.Attribute):
        is_renamed = isinstance(node.ctx, ast.Store) and is_always_renamed(ctx, node)
        cls = renamed_classes(ctx, node)[0] if is_renamed else None
    else:
        cls = cell_of_body(ctx, node)
        cls = cls if cls and is_reserved(ctx, cls, name) and defines(ctx, cls, name) else None
    if cls and defines(ctx, cls, f"{name}_"):
        message = f"torch.nn.Module has its own `{name}`, and `{name}_` is in use; rename one"
        yield finding(Code.NAME_CLASH, message, node)


def reads_unsupported_member(ctx: Analysis, member: ast.Attribute) -> bool:
    """What the program itself sets on a cell can be read back."""
    if not reads_cell_member(ctx, member):
        return is_told_by_name(ctx, member)
    is_set_from_outside = is_assigned_anywhere(ctx, member.attr) and not ctx.facts.definers(member.attr)
    return not is_set_from_outside


@check(ast.Attribute, named=UNSUPPORTED_CELL_MEMBERS)
def cell_member(node: ast.Attribute, ctx: Analysis) -> Iterator[Finding]:
    if reads_unsupported_member(ctx, node):
        yield unsupported(f"nn.Cell.{node.attr}", node, Code.UNSUPPORTED_MEMBER)
