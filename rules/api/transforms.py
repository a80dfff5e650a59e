"""Function transforms, hooks on gradients, the rarer methods of a cell, and small top-level functions."""

from ..interface.mapping import alias, note, runtime

_TRANSFORMS = ("get_grad", "jacfwd", "jacrev", "vmap")

MAPPINGS = [
    runtime("", f"{' '.join(_TRANSFORMS)} register_saved_tensors_hooks saved_tensors_hooks"),
    *(alias(f"ops.{name}", name) for name in _TRANSFORMS),
    runtime("ops", "HookBackward InsertGradientOf"),
    runtime(
        "Cell",
        """check_names check_names_and_refresh_name compile compile_and_run extend_repr get_flags
        get_inputs get_sub_cell offload parameters_broadcast_dict register_saved_tensors_hooks
        remove_redundant_parameters update_cell_prefix update_cell_type""",
    ),
    runtime("", "from_dlpack frombuffer get_level get_py_obj_dtype ms_memory_recycle no_inline to_dlpack"),
    *(alias(name, f"ops.{name}") for name in ("constexpr", "is_tensor")),
    *(alias(f"ops.{name}_ext", f"mint.nn.functional.{name}") for name in ("glu", "nll_loss", "softplus")),
    alias("train.check_value_type", "_checkparam.check_value_type"),
    alias("version.__version__", "__version__"),
    runtime("ops", "_get_cache_prim"),
    note("get_py_obj_dtype", "Only for numbers."),
    note("no_inline", "A hint for MindSpore's compiler, which cannot change a value."),
    note(
        "vmap",
        "Uses `torch.vmap`. A function that calls `grad`, draws, assigns or reads a value on the host runs once for "
        "each sample instead, with draws of its own.",
    ),
    note(
        "saved_tensors_hooks register_saved_tensors_hooks Cell.register_saved_tensors_hooks",
        "The hooks see what torch's operators save, which can be an output where MindSpore's save an input.",
    ),
    note("register_saved_tensors_hooks", "Holds in both modes. MindSpore follows it only in compiled code."),
    note("Cell.register_saved_tensors_hooks", "MindSpore skips them on a cell that has no other hook or setting."),
    note("Cell.compile", "Places the weights in the semi-automatic and automatic modes, and otherwise does nothing."),
    note("Cell.offload Cell.remove_redundant_parameters", "Cannot change a value, and has no effect."),
]
