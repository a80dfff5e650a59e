from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..interface.values import Kind
from ..questions.members import words
from ..questions.nodes import walk
from ._origins import sole_origin

_GENERATORS = words("Random RandomState default_rng")
_DRAW_NOTHING = _GENERATORS | words("get_state getstate seed set_state setstate")


@lint("MST406", ast.FunctionDef)
def host_randomness_in_construct(node: ast.FunctionDef, ctx: LintContext) -> Iterator[Violation]:
    """`construct` draws random numbers with NumPy or with Python's `random`.

    Graph mode draws them once, while it compiles, and then repeats the same values in every step. The rule is silent
    where the settings or the project choose PyNative mode alone, and in a function that takes tensors to NumPy,
    which is as a rule written for that mode.

    Bad:
        class Net(nn.Cell):
            def construct(self, x):
                return x + ms.Tensor(np.random.randn(4), ms.float32)

    Good:
        class Net(nn.Cell):
            def construct(self, x):
                return x + ops.standard_normal((4,))
    """
    facts, body = ctx.facts, node.body[0]
    if "random" not in facts.text or not facts.in_construct(body) or (ctx.is_declared_eager and not facts.in_jit(body)):
        return
    for call in facts.calls_in(node):
        name = _generator(ctx, call)
        if name and name.rpartition(".")[2] not in _DRAW_NOTHING and not _computes_in_numpy(ctx, node):
            yield Violation(
                call,
                f"in graph mode, `{name}` is drawn once and repeated in every step",
                "Use a random operator, such as `ops.standard_normal` or `ops.uniform`, or pass the value in.",
            )


def _computes_in_numpy(ctx: LintContext, function: ast.FunctionDef) -> bool:
    """Whether the function takes a tensor's values to NumPy, or is a helper that is given such arrays."""
    if any(getattr(call.func, "attr", None) == "asnumpy" for call in ctx.facts.calls_in(function)):
        return True
    parameters = {each.arg for each in function.args.args if function.name != "construct"}
    uses = [each for each in walk(function) if isinstance(each, ast.Name) and each.id in parameters]
    return any(ctx.facts.values(each).include(Kind.NUMPY) for each in uses)


def _generator(ctx: LintContext, call: ast.Call) -> str | None:
    """The function of `random` or `numpy.random` that is called, or the method of a generator from one."""
    name = ctx.external(call.func)
    if not name and isinstance(call.func, ast.Attribute):
        made = sole_origin(ctx, call.func.value)
        maker = ctx.external(made.func) if isinstance(made, ast.Call) else ""
        module, _, function = maker.rpartition(".")
        name = f"{module}.{call.func.attr}" if function in _GENERATORS else ""
    return name if name.rpartition(".")[0] in ("numpy.random", "random") else None
