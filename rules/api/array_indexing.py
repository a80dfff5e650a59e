"""Slices, gathers, scatters and masks."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from ..interface.mapping import alias, call, note, runtime, unchanged, variant
from ..interface.values import Kind
from ..questions.dtypes import no_widening
from ..questions.guards import Argument, equals, literal

_FLOAT16_MAX = 65504
_SUBSCRIPTS = {0: "{}[{}]", 1: "{}[:, {}]", 2: "{}[:, :, {}]", -1: "{}[..., {}]"}
_GATHERS = {
    "ops.gather(input_params, input_indices, axis, batch_dims=0)": "input_params",
    "ops.Gather(batch_dims=0)(input_params, input_indices, axis)": "input_params",
    "Tensor.gather(self, input_indices, axis, batch_dims=0)": "self",
}
_SELECTS = (
    "ops.select(condition, input, other)",
    "ops.Select()(condition, input, other)",
    "ops.where(condition, input, other)",
)


def fits_any_float(value: Argument) -> bool:
    """torch refuses a finite number that overflows the tensor's dtype, where MindSpore makes it infinite."""
    is_small = literal(lambda number: isinstance(number, int | float) and abs(number) <= _FLOAT16_MAX)
    spelling = ast.unparse(value.node).lstrip("-")
    return is_small(value) or spelling in ("float('inf')", "float('-inf')") or spelling.endswith(".inf")


def _no_scalar_tensor(arguments: Mapping[str, Argument]) -> bool:
    """A 0-D tensor can widen the result in MindSpore, and not in torch."""
    calls = [argument.node for argument in arguments.values() if isinstance(argument.node, ast.Call)]
    return not any(ast.unparse(node.func).lower().endswith("tensor") for node in calls)


def _may_pick_slices(args: list[Argument], keywords: Mapping[str, Argument]) -> bool:
    return not (args[0].values.are(Kind.NUMBER) if args else "dim" in keywords)


_UPDATES = "Update Add Sub Mul Div Max Min"
_IN_PLACE = " ".join(f"ops.{family}{update}" for family in ("Scatter", "ScatterNd") for update in _UPDATES.split())

MAPPINGS = [
    runtime("ops", "Slice slice StridedSlice strided_slice narrow"),
    note(
        "ops.StridedSlice ops.strided_slice",
        "The result is the documented one. MindSpore's CPU kernel misplaces the entries after an ellipsis or a new "
        "axis, and its gradient overlooks the masks.",
    ),
    call("ops.narrow(input, axis, start, length)", to="input.narrow(axis, start, length)"),
    runtime("ops", "Gather gather GatherD gather_d gather_elements GatherNd gather_nd index_select"),
    runtime("Tensor", "gather gather_elements gather_nd take index_select"),
    alias("ops.GatherV2", "ops.Gather"),
    alias("ops.SparseGatherV2", "ops.Gather"),
    *(
        call(signature, to=subscript.format(source, "input_indices"), when={"axis": equals(axis)})
        for signature, source in _GATHERS.items()
        for axis, subscript in _SUBSCRIPTS.items()
        if source != "self" or axis in (0, 1)
    ),
    variant("ops.gather", to="legacy.gather_slices", before="2.5"),
    variant("ops.Gather", to="legacy.Gather", before="2.5"),
    variant("Tensor.gather", to="legacy.gather", before="2.5", differs=_may_pick_slices),
    note("ops.gather ops.Gather Tensor.gather", "An index out of range is an error; in older dialects it gives zeros."),
    note("ops.SparseGatherV2", "The gradient is a dense tensor."),
    runtime("ops", "ScatterNd scatter_nd TensorScatterElements tensor_scatter_elements scatter index_fill"),
    runtime("ops", " ".join(f"TensorScatter{update} tensor_scatter_{update.lower()}" for update in _UPDATES.split())),
    runtime("ops", " ".join(f"Scatter{update} ScatterNd{update}" for update in _UPDATES.split())),
    runtime("ops", " ".join(f"scatter_nd_{update.lower()}" for update in _UPDATES.split())),
    runtime("ops", "scatter_update scatter_add scatter_mul scatter_div scatter_max scatter_min IndexAdd index_add"),
    runtime("Tensor", "scatter scatter_ scatter_add scatter_sub scatter_mul scatter_div scatter_max scatter_min"),
    runtime("Tensor", "index_add index_fill"),
    note(
        f"{_IN_PLACE} ops.IndexAdd ops.index_add",
        "The locking options cannot change a value, and bounds are always checked. Gradients flow through the "
        "returned tensor, not through later reads of the updated one.",
    ),
    note(
        "ops.ScatterUpdate ops.ScatterNdUpdate ops.TensorScatterUpdate ops.TensorScatterElements ops.scatter",
        "Which of several updates to one element wins is not defined, as on MindSpore's accelerators.",
    ),
    note("Tensor.scatter_", "`reduce='multiply'` is refused."),
    runtime("ops", "Select select where MaskedFill masked_fill MaskedSelect masked_select NonZero nonzero argwhere"),
    runtime("ops", "OneHot one_hot sequence_mask"),
    runtime("Tensor", "select where masked_fill masked_fill_ masked_scatter masked_select nonzero argwhere"),
    *(
        call(select, to="torch.where(condition, input, other)", where=_no_scalar_tensor, at=no_widening)
        for select in _SELECTS
    ),
    *(
        call(f"{api}(input_x, mask, value)", to="input_x.masked_fill(mask, value)", when={"value": fits_any_float})
        for api in ("ops.masked_fill", "ops.MaskedFill()")
    ),
    unchanged("Tensor.masked_fill(self, mask, value)", when={"value": fits_any_float}),
    call("ops.masked_select(input, mask)", to="input.masked_select(mask)"),
    call("ops.MaskedSelect()(input, mask)", to="input.masked_select(mask)"),
    call("ops.nonzero(input, *, as_tuple=False)", to="input.nonzero(as_tuple=as_tuple)", omit="as_tuple=False"),
    call("ops.NonZero()(input)", to="input.nonzero()"),
    unchanged("Tensor.masked_select(self, mask)"),
    unchanged("Tensor.masked_scatter(self, mask, source)"),
    unchanged("Tensor.nonzero(self, *, as_tuple=False)"),
    unchanged("Tensor.argwhere(self)"),
]
