"""Assignment, the operators that stand in for plain Python, and argument validators."""

from __future__ import annotations

from ..interface.mapping import alias, call, note, runtime
from ..questions.guards import TENSOR, length

MAPPINGS = [
    runtime(
        "ops",
        """assign assign_add assign_sub Assign AssignAdd AssignSub stop_gradient StopGradient partial Partial HyperMap
        Map MultitypeFuncGraph constexpr make_range tuple_len mixed_precision_cast Print print_ add_flags
        HistogramSummary ImageSummary ScalarSummary TensorSummary""",
    ),
    runtime(
        "_checkparam",
        """EQ NE LT LE GT GE INC_NEITHER INC_LEFT INC_RIGHT INC_BOTH IN NOT_IN check check_number check_value_type
        check_isinstance check_bool check_string check_subclass check_type_name check_is_number check_is_int
        check_is_float check_int check_float check_equal_int check_int_range check_float_range check_positive_int
        check_positive_float check_non_negative_int check_non_negative_float twice triple""",
    ),
    alias("ops._primexpr", "ops.constexpr"),
    call("ops.stop_gradient(value)", to="value.detach()", when={"value": TENSOR}),
    call("ops.StopGradient()(value)", to="value.detach()", when={"value": TENSOR}),
    call("ops.make_range(*args)", to="tuple(range(*args))"),
    call("ops.tuple_len(sequence)", to="len(sequence)"),
    *(
        lowering
        for signature in ("ops.print_(*input_x)", "ops.Print()(*input_x)")
        for lowering in (
            call(signature, to="print(*input_x)", when={"input_x": length(1)}),
            call(signature, to='print(*input_x, sep="\\n")'),
        )
    ),
    note(
        "ops.HistogramSummary ops.ImageSummary ops.ScalarSummary ops.TensorSummary",
        "Hands its value to any open `SummaryRecord` or `SummaryCollector`.",
    ),
    note("ops.Print ops.print_", "Tensors are printed in torch's format."),
    note(
        "ops.HyperMap ops.Map",
        "As in PyNative mode, the results are tuples and the calls run first to last, whatever `reverse` is.",
    ),
    note("ops.MultitypeFuncGraph", "Types are registered by name. `read_value` cannot change a value."),
    note("ops.constexpr", "The function runs on every call. `reuse_result` and `check` concern only the compiler."),
    note("ops.add_flags", "The flags are compiler hints, and cannot change a value."),
]
