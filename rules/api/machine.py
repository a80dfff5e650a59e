"""Streams, generators, the profiler, and the private objects that libraries ask about the machine."""

from ..interface.mapping import alias, note, runtime

_STREAMS = "Event Stream StreamCtx current_stream default_stream set_cur_stream synchronize"
_MEMORY = """empty_cache max_memory_allocated max_memory_reserved memory_allocated memory_reserved
    reset_peak_memory_stats"""

MAPPINGS = [
    runtime("runtime", f"{_STREAMS} {_MEMORY} set_cpu_affinity set_kernel_launch_group"),
    *(alias(f"hal.{name}", f"runtime.{name}") for name in f"{_STREAMS} {_MEMORY}".split()),
    runtime("", "Generator default_generator get_rng_state initial_seed seed set_rng_state"),
    runtime("", "MSContext _pynative_executor"),
    runtime("", "_RecomputeCell _check_input_args_validate _padding_input_grads recompute_registry"),
    alias("_register_for_recompute.recompute_registry", "recompute_registry"),
    alias("_c_expression.MSContext", "MSContext"),
    runtime(
        "profiler", "ProfilerActivity ProfilerLevel _ExperimentalConfig mstx profile schedule tensorboard_trace_handler"
    ),
    alias("profiler.tensor_board_trace_handler", "profiler.tensorboard_trace_handler"),
    note("runtime.Stream runtime.Event", "CUDA's, which is untested on a GPU. On the CPU all work is in order."),
    note(
        "runtime.set_cpu_affinity runtime.set_kernel_launch_group",
        "Tunes MindSpore's own threads, and cannot change a value.",
    ),
    note(
        "Generator default_generator get_rng_state set_rng_state",
        "Draws repeat, but differ from MindSpore's. A state that MindSpore saved is refused.",
    ),
    note("recompute_registry", "For `Cell.recompute` in PyNative mode. The generator runs at each call of the cell."),
    note("MSContext", "Only `get_ascend_soc_version`, which is empty as on any machine without Ascend."),
    note("_pynative_executor", "Only `sync`, the gradient flag, and hints that cannot change a value."),
    note(
        "profiler.profile profiler._ExperimentalConfig profiler.tensorboard_trace_handler profiler.mstx",
        "Records with `torch.profiler`. The options for Ascend's counters and analysis cannot change a value.",
    ),
]
