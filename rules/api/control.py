"""Gradients, ordering, recomputation and compilation marks."""

from __future__ import annotations

from collections.abc import Callable

from ..interface.mapping import Variant, alias, call, note, runtime, value, variant
from ..questions.guards import ANY
from ..questions.ordering import can_be_statements

_GRADIENT_FUNCTIONS = ("grad", "value_and_grad", "vjp")


def _graph_gradients(api: str, has_weights: Callable[..., bool] | None = None) -> Variant:
    """Graph mode gives a frozen weight its gradient, and PyNative mode zeros."""
    target = f"legacy.{api.rpartition('.')[2]}"
    return variant(api, to=target, before="0.0", in_graph_mode=True, whole_program=True, differs=has_weights)


MAPPINGS = [
    runtime("", "grad value_and_grad vjp jvp jit jit_class lazy_inline recompute mutable JitConfig"),
    runtime("ops", "GradOperation depend Depend Primitive"),
    runtime("ops", "grad_all grad_all_with_sens grad_by_list grad_by_list_with_sens"),
    *(alias(f"ops.{name}", name) for name in ("grad", "value_and_grad", "vjp", "jvp")),
    value("_no_grad", to="torch.no_grad"),
    *(_graph_gradients(api, lambda args, named: len(args) > 2 or "weights" in named) for api in _GRADIENT_FUNCTIONS),
    _graph_gradients("ops.GradOperation", lambda args, named: len(args) > 1 or "get_by_list" in named),
    *(_graph_gradients(f"nn.{name}") for name in ("TrainOneStepCell", "TrainOneStepWithLossScaleCell")),
    alias("ms_function", "jit"),
    alias("_extends.cell_attr_register", "lazy_inline"),
    alias("ms_class", "jit_class"),
    *(
        lowering
        for signature in ("ops.depend(value, expr)", "ops.Depend()(value, expr)")
        for lowering in (
            call(signature, to="value", when={"expr": ANY}),
            # The rule for `depend` takes this pair apart into statements.
            call(signature, to="(value, expr)[0]", at=can_be_statements),
        )
    ),
    note(
        "jit jit_class JitConfig mutable",
        "The code runs eagerly, except under `mstorch run --compile`. Compiler options cannot change a value.",
    ),
    note("lazy_inline", "Marks the cell as a unit to shard and to compile. Instances keep their own attributes."),
    note(
        "recompute Cell.recompute",
        "`use_reentrant` and the parallel options cannot change a value, and have no effect. Dropout keeps its mask "
        "on replay, where MindSpore's CPU build draws a new one.",
    ),
    note("ops.Primitive", "`set_device` and compiler attributes are accepted as hints, and change no value."),
]
