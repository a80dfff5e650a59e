from __future__ import annotations

import ast
from collections.abc import Iterator

from ..linting import LintContext, Violation, lint
from ..members import words
from ._origins import sole_origin

_GENERATORS = words("Random RandomState default_rng")
_DRAW_NOTHING = _GENERATORS | words("get_state getstate seed set_state setstate")


@lint("MST406", ast.FunctionDef)
def host_randomness_in_construct(node: ast.FunctionDef, ctx: LintContext) -> Iterator[Violation]:
    """`construct` draws random numbers with NumPy or with Python's `random`.

    Graph mode draws them once, while it compiles, and then repeats the same values in every step. The rule is silent
    where the settings or the project choose PyNative mode alone, and in a function that calls `asnumpy`, which is
    as a rule written for that mode.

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
    calls = facts.calls_in(node)
    if any(getattr(call.func, "attr", None) == "asnumpy" for call in calls):
        return
    for call in calls:
        if (name := _generator(ctx, call)) and name.rpartition(".")[2] not in _DRAW_NOTHING:
            yield Violation(
                call,
                f"in graph mode, `{name}` is drawn once and repeated in every step",
                "Use a random operator, such as `ops.standard_normal` or `ops.uniform`, or pass the value in.",
            )


def _generator(ctx: LintContext, call: ast.Call) -> str | None:
    """The function of `random` or `numpy.random` that is called, or the method of a generator from one."""
    name = ctx.external(call.func)
    if not name and isinstance(call.func, ast.Attribute):
        made = sole_origin(ctx, call.func.value)
        maker = ctx.external(made.func) if isinstance(made, ast.Call) else ""
        module, _, function = maker.rpartition(".")
        name = f"{module}.{call.func.attr}" if function in _GENERATORS else ""
    return name if name.rpartition(".")[0] in ("numpy.random", "random") else None
