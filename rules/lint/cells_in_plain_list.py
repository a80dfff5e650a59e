from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..questions.members import words
from ..questions.receivers import is_cell
from ._cells import drops_values, has_weights, parts
from ._origins import items, origins, places

_PLAIN = ast.List | ast.Tuple | ast.ListComp | ast.Dict | ast.DictComp | ast.BinOp
_ONLY_READ = words("enumerate isinstance len print range reversed zip")
_REGISTER = ("insert_child_to_cell", "insert_param_to_cell", "setattr", "__setattr__")


@lint("MST404", ast.Assign)
def cells_in_plain_list(node: ast.Assign, ctx: LintContext) -> Iterator[Violation]:
    """A cell keeps layers or parameters in a plain list, tuple or dict.

    MindSpore does not look inside these. The weights are missing from checkpoints, and those of listed layers from
    `trainable_params()` too. `set_train` does not reach such layers, so a dropout there never drops anything.

    Bad:
        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.layers = [nn.Dense(4, 4) for _ in range(2)]

    Good:
        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.layers = nn.CellList([nn.Dense(4, 4) for _ in range(2)])
    """
    target, facts = node.targets[0], ctx.facts
    if not (isinstance(target, ast.Attribute) and isinstance(node.value, _PLAIN | ast.Name)):
        return
    cls = facts.self_class(target.value)
    if not (cls and facts.is_cell(cls) and all(isinstance(each, _PLAIN) for each in origins(ctx, node.value))):
        return
    lost = [kind for item in items(ctx, target) if (kind := _lost_kind(ctx, item))]
    if not lost or not all(isinstance(each, _PLAIN) for each in origins(ctx, target)):
        return
    is_by_hand = any(facts.enclosing_class(call) is cls for name in _REGISTER for call in facts.calls(name))
    if is_by_hand or any(_is_handed_on(ctx, each) for each in (*places(ctx, target), *places(ctx, node.value))):
        return
    is_cells = "layers" in lost
    effect = "training, `set_train` and checkpoints miss" if is_cells else "checkpoints miss"
    yield Violation(
        target,
        f"`{target.attr}` is a plain container, so {effect} the {'layers' if is_cells else 'parameters'} in it",
        f"Wrap it in {'`nn.CellList` or `nn.CellDict`' if is_cells else '`ParameterTuple`'}.",
    )


def _lost_kind(ctx: LintContext, item: ast.expr) -> str | None:
    """What the item is, if nothing but the container holds it and that matters."""
    if not isinstance(item, ast.Call | ast.Name):
        return None
    for origin in (each for each in origins(ctx, item) if isinstance(each, ast.Call)):
        matters = has_weights(ctx, origin) or any(drops_values(ctx, call) for call in parts(ctx, origin))
        if matters and not _is_held_elsewhere(ctx, item):
            return "parameters" if ctx.called_api(origin) == "Parameter" else "layers" if is_cell(ctx, origin) else None
    return None


def _is_held_elsewhere(ctx: LintContext, item: ast.expr) -> bool:
    if not isinstance(item, ast.Name):
        return False
    holders = [ctx.facts.parent(each) for each in places(ctx, item) if isinstance(each.ctx, ast.Load)]
    uses = [each for each in holders if not isinstance(each, ast.Attribute)]
    return len(uses) > len(ctx.facts.assigned(item)) or any(isinstance(each, ast.Assign) for each in uses)


def _is_handed_on(ctx: LintContext, place: ast.AST) -> bool:
    """Whether the container or an item of it goes to a call or an attribute, which may register it."""
    node, holder = place, ctx.facts.parent(place)
    while isinstance(holder, ast.Starred | ast.keyword | ast.BinOp | ast.Subscript):
        node, holder = holder, ctx.facts.parent(holder)
    if isinstance(holder, ast.Assign):
        return node is not place and holder.value is node and isinstance(holder.targets[0], ast.Attribute)
    if not isinstance(holder, ast.Call) or holder.func is node or ctx.facts.in_construct(holder):
        return False
    return getattr(holder.func, "id", None) not in _ONLY_READ
