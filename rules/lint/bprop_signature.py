from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._cells import cell_of_method, methods


@lint("MST409", ast.FunctionDef)
def bprop_signature(node: ast.FunctionDef, ctx: LintContext) -> Iterator[Violation]:
    """`bprop` does not take the inputs of `construct`, then `out` and `dout`.

    Taking a gradient through the cell raises `TypeError`.

    Bad:
        class Net(nn.Cell):
            def construct(self, x):
                return x * 2

            def bprop(self, x, dout):
                return (dout * 2,)

    Good:
        class Net(nn.Cell):
            def construct(self, x):
                return x * 2

            def bprop(self, x, out, dout):
                return (dout * 2,)
    """
    cls = cell_of_method(ctx, node) if node.name == "bprop" and not node.decorator_list else None
    construct = next(iter(methods(ctx, cls, "construct")), None) if cls else None
    if construct is None or construct.args.vararg or construct.args.kwarg or node.args.vararg:
        return
    inputs, taken = _parameters(construct), len(_parameters(node))
    fewest_given, fewest_taken = len(inputs) - len(construct.args.defaults) + 2, taken - len(node.args.defaults)
    inputs += [each.arg for each in construct.args.kwonlyargs]  # `bprop` takes these by position too
    if taken < fewest_given or fewest_taken > len(inputs) + 2:
        yield Violation(
            node,
            f"`bprop` takes {taken} arguments, but is given {len(inputs) + 2}: the inputs, `out` and `dout`",
            f"Write `def bprop({', '.join(['self', *inputs, 'out', 'dout'])})`.",
        )


def _parameters(method: ast.FunctionDef) -> list[str]:
    return [each.arg for each in (*method.args.posonlyargs, *method.args.args)][1:]
