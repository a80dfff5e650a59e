"""Checkpoint files, whole and rank by rank."""

from ..interface.mapping import alias, note, runtime

_FILES = "save_checkpoint load_checkpoint load_param_into_net"
_SLICES = "build_searched_strategy load_distributed_checkpoint merge_sliced_parameter"
_TRANSFORMS = (
    "merge_pipeline_strategys rank_list_for_transform transform_checkpoint_by_rank transform_checkpoints "
    "unified_safetensors"
)
_ALSO_UNDER = {
    "train": f"{_FILES} {_SLICES}",
    "parallel": f"build_searched_strategy load_distributed_checkpoint {_TRANSFORMS}",
}

MAPPINGS = [
    runtime("", f"{_FILES} {_SLICES} {_TRANSFORMS}"),
    runtime("", "async_ckpt_thread_status ckpt_to_safetensors load_checkpoint_async safetensors_to_ckpt"),
    runtime("", "get_ckpt_path_with_strategy"),
    runtime("train", "get_parameter_redundancy remove_param_redundancy"),
    runtime("train.node_strategy_pb2", "ParallelStrategyMap"),
    runtime("train", "_get_merged_param_data _update_param set_cur_net"),
    note("train._get_merged_param_data", "Gives the whole tensor, whatever `integrated_save` says."),
    *(alias(f"{namespace}.{name}", name) for namespace, names in _ALSO_UNDER.items() for name in names.split()),
    note(
        "save_checkpoint",
        "`async_save` writes at once. Without a strategy file to save, tensors are whole, whatever `integrated_save` "
        "says. Encryption is refused.",
    ),
    note("load_checkpoint", "The file's content decides its format. `dec_key` is refused."),
    note("load_checkpoint_async", "Loads at once, and returns a finished future."),
    note("load_param_into_net", "A missing weight is never filled from an optimizer slot, as it is in MindSpore."),
    note(
        "load_distributed_checkpoint",
        "`predict_strategy` matters only to a network that holds slices by hand, and only for safetensors. `dec_key` "
        "is refused, and so is `name_map` for .ckpt files.",
    ),
    note(
        "rank_list_for_transform", "Lists one holder of each block that is needed, which can be fewer than MindSpore's."
    ),
    note(
        "ckpt_to_safetensors safetensors_to_ckpt transform_checkpoints",
        "One process does the work, whatever number is asked for.",
    ),
    note(
        "unified_safetensors",
        "Runs in one process, and takes files with or without replicas. What `choice_func` refuses is left out. "
        "`split_dst_file` is refused.",
    ),
]
