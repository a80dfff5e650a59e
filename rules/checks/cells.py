"""Members of cells and layers that torch lacks, or has with another meaning."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from ..interface.analysis import Analysis
from ..interface.checking import check, finding, unsupported
from ..interface.findings import Code, Finding
from ..interface.values import Kind
from ..questions.members import LAYER_SETTINGS, MODULE_ONLY_NAMES, OPTIMIZERS, UNSUPPORTED_CELL_MEMBERS
from ..questions.receivers import built_in_cells, defines, is_cell, is_super, own_classes

_ONE_AXIS = {"nn.Conv1d", "nn.Conv1dTranspose"}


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


@check(ast.Attribute, named=(*UNSUPPORTED_CELL_MEMBERS, "state_dict", "load_state_dict", "_params"))
def cell_member(node: ast.Attribute, ctx: Analysis) -> Iterator[Finding]:
    name = node.attr
    if name in UNSUPPORTED_CELL_MEMBERS and reads_cell_member(ctx, node):
        yield unsupported(f"nn.Cell.{name}", node, Code.UNSUPPORTED_MEMBER)
    elif name in ("state_dict", "load_state_dict") and reads_cell_member(ctx, node):
        message = f"`{name}` has torch's keys here, such as `weight` for `gamma`; `parameters_dict` has MindSpore's"
        yield finding(Code.DIFFERENCE, message, node, f"Cell.{name}")
    elif name == "_params" and built_in_cells(ctx, node.value):
        message = "`_params` has torch's keys here, such as `weight` for `gamma`, and no moving statistics"
        yield finding(Code.DIFFERENCE, message, node)


@check(ast.Attribute, named=("ndim", "shape"))
def kernel_shape(node: ast.Attribute, ctx: Analysis) -> Iterator[Finding]:
    weight = node.value
    if not (isinstance(weight, ast.Attribute) and weight.attr == "weight"):
        return
    # A whole shape that is handed on, as to an initializer, fits the weight in either framework.
    is_handed_on = node.attr == "shape" and isinstance(ctx.facts.parent(node), ast.Call | ast.keyword)
    if not is_handed_on and _ONE_AXIS & {*built_in_cells(ctx, weight.value)}:
        yield finding(Code.DIFFERENCE, "a 1-D convolution's weight lacks MindSpore's third axis, of length 1", node)


@check(ast.Attribute, named=LAYER_SETTINGS)
def layer_setting(node: ast.Attribute, ctx: Analysis) -> Iterator[Finding]:
    name = node.attr
    if isinstance(node.ctx, ast.Store) and set(built_in_cells(ctx, node.value)) - OPTIMIZERS:
        message = (
            f"setting `{name}` on a finished layer may act otherwise than in MindSpore; give it to the constructor"
        )
        yield finding(Code.DIFFERENCE, message, node)
    elif name in ("dilation", "kernel_size", "padding", "stride") and _ONE_AXIS & {*built_in_cells(ctx, node.value)}:
        message = f"a 1-D convolution's `{name}` lacks MindSpore's leading entry for the height"
        yield finding(Code.DIFFERENCE, message, node)
