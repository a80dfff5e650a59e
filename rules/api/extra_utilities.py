"""Automatic mixed precision, small utilities, and the private names that published scripts import."""

from ..interface.mapping import alias, note, runtime, variant

MAPPINGS = [
    runtime("", "RowTensor Symbol args_type_check get_ps_context set_deterministic set_ps_context"),
    runtime("", "_get_enable_parallel_optimizer _is_initialized auto_parallel_context"),
    runtime("amp", "auto_mixed_precision"),
    runtime("log", "logging"),
    runtime("nn", "_VirtualDatasetCell no_init_parameters"),
    runtime("ops", "TensorDump tensordump"),
    alias("_checkparam.args_type_check", "args_type_check"),
    alias("communication._comm_helper._is_initialized", "_is_initialized"),
    alias("nn.utils.no_init_parameters", "nn.no_init_parameters"),
    alias("parallel._auto_parallel_context.auto_parallel_context", "auto_parallel_context"),
    alias("parallel._utils._get_enable_parallel_optimizer", "_get_enable_parallel_optimizer"),
    variant(
        "amp.auto_mixed_precision",
        to="amp.auto_mixed_precision_in_graph",
        before="0",
        in_graph_mode=True,
        whole_program=True,
    ),
    note(
        "amp.auto_mixed_precision",
        "O1 changes the network in place, and casts convolution, `Dense`, recurrent-cell, `ReLU` and `PReLU` layers; "
        "bare operators such as `ops.MatMul`, which MindSpore casts too, keep their precision.",
    ),
    note("amp.auto_mixed_precision", "The level `auto` is refused."),
    note(
        "auto_parallel_context",
        "Reads and writes the settings of `set_auto_parallel_context`. Fusion hints are only stored.",
    ),
    note("nn.no_init_parameters", "A weight that is made inside it gets its initial values when it is first used."),
    note(
        "ops.TensorDump ops.tensordump", "The file is written before the call returns. `input_output` cannot change it."
    ),
    note("Symbol", "A tensor of symbolic shape has only `shape`, `ndim` and `dtype`. The promises are not checked."),
    note(
        "set_ps_context",
        "The settings are only stored. A process that `MS_ROLE` makes part of a parameter-server cluster is refused.",
    ),
    note("RowTensor", "Only holds its parts. Gradients are always dense tensors."),
    note(
        "set_deterministic",
        "Turns on torch's deterministic algorithms; an operator that has none warns. It may be called more than once.",
    ),
]
