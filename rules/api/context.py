"""Settings, logging and communication."""

from ..interface.mapping import alias, note, runtime, value

MAPPINGS = [
    runtime(
        "", "set_context get_context get_jit_config set_device set_seed get_seed manual_seed GRAPH_MODE PYNATIVE_MODE"
    ),
    runtime("", "ParallelMode set_auto_parallel_context get_auto_parallel_context reset_auto_parallel_context"),
    alias("train.ParallelMode", "ParallelMode"),
    runtime("", "set_recursion_limit"),
    note("set_recursion_limit", "A limit of MindSpore's compiler, which is only stored."),
    value("__version__", to='"{version}.0"'),
    runtime("log", "debug info warning error critical _get_logger"),
    runtime("communication", "init release get_rank get_local_rank get_group_size GlobalComm"),
    runtime("nn", "DistributedGradReducer"),
    runtime("ops", "AllGather AllReduce ReduceOp"),
    runtime("", "_get_device_num _get_gradients_mean _get_parallel_mode"),
    *(
        alias(f"parallel._utils._get_{name}", f"_get_{name}")
        for name in ("device_num", "gradients_mean", "parallel_mode")
    ),
    note(
        "set_context",
        "The device, TF32 and determinism take effect; see [devices.md](devices.md). The other settings tune "
        "MindSpore's compiler and allocator, and are only stored; the mode's meaning is settled during conversion.",
    ),
    note("set_seed manual_seed", "Runs repeat, but torch draws other random numbers than MindSpore."),
    note("__version__", "The dialect's version, written as a string."),
    note(
        "set_auto_parallel_context",
        "See [parallel.md](parallel.md). Fusion, search and strategy-file settings cannot change a value, and are "
        "only stored. No strategy file is written, since checkpoints hold whole tensors.",
    ),
    note("communication.init", "The backend follows the device: NCCL with CUDA, gloo without."),
    note("nn.DistributedGradReducer", "`fusion_type` cannot change a value."),
]
