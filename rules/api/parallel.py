"""Strategies, pipelines and the dry run."""

from ..interface.mapping import alias, note, runtime

_SEARCH = "set_algo_parameters get_algo_parameters reset_algo_parameters"
_COST_MODEL = "set_cost_model_context get_cost_model_context reset_cost_model_context _set_multi_subgraphs"
_COST_MODEL += " _set_rp_matmul_mem_coef"
_QUERIES = "_get_full_batch _get_global_rank _get_pipeline_stages _is_in_auto_parallel_mode"
_PRIVATE = "_is_sharding_propagation _reset_op_id"
_MOVED_CELLS = {
    "GradAccumulation": "GradAccumulationCell",
    "MicroBatchInterleaved": "MicroBatchInterleaved",
    "Pipeline": "PipelineCell",
    "PipelineCell": "PipelineCell",
    "PipelineGradReducer": "PipelineGradReducer",
}

MAPPINGS = [
    runtime("", f"AutoParallel Layout reshard shard _cell_graph_executor _executor {_SEARCH} {_COST_MODEL}"),
    runtime("", f"{_QUERIES} {_PRIVATE}"),
    runtime("nn", "GradAccumulationCell MicroBatchInterleaved PipelineCell PipelineGradReducer _MicroBatch"),
    runtime("ops", "Morph _VirtualDataset"),
    runtime("Cell", "infer_param_pipeline_stage set_auto_parallel set_broadcast_flag set_data_parallel shard"),
    *(alias(f"{home}.Layout", "Layout") for home in ("parallel", "parallel.shard")),
    *(alias(name, "shard") for name in ("ops.shard", "parallel.shard.shard")),
    *(alias(f"{home}.reshard", "reshard") for home in ("ops", "parallel.function")),
    *(alias(f"{home}.AutoParallel", "AutoParallel") for home in ("parallel", "parallel.auto_parallel")),
    *(alias(f"parallel.nn.{name}", f"nn.{target}") for name, target in _MOVED_CELLS.items()),
    *(
        alias(f"{home}.{name}", name)
        for home in ("parallel", "parallel.algo_parameter_config")
        for name in _SEARCH.split()
    ),
    *(alias(f"parallel._cost_model_context.{name}", name) for name in _COST_MODEL.split()),
    *(alias(f"parallel._utils.{name}", name) for name in f"{_QUERIES} {_PRIVATE}".split()),
    note(
        "shard reshard Layout Cell.shard AutoParallel nn.PipelineCell _cell_graph_executor _executor",
        "See [parallel.md](parallel.md). MindSpore has no CPU backend for this, so it is checked against one process.",
    ),
    note("ops.Morph", "In the global modes its function [sees this rank's parts](parallel.md#code-that-sees-parts)."),
    note("Layout", "`rank_list` and `interleaved_parallel` only arrange the work, and are not followed."),
    note(f"{_SEARCH} {_COST_MODEL}", "They cannot change a value. Only `device_memory_capacity` reaches the planner."),
    note(
        "Cell.set_auto_parallel Cell.set_broadcast_flag Cell.set_data_parallel _reset_op_id",
        "A hint that cannot change a value.",
    ),
    note("Cell.infer_param_pipeline_stage", "Gives all trainable weights. Those of other stages take no memory."),
    note("nn.PipelineGradReducer", "`opt_shard` cannot change a value."),
]
