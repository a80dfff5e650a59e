"""Groups of ranks and their collectives."""

from ..interface.mapping import alias, note, runtime

_HELPER = "communication._comm_helper"
_WORLD_NAMES = "HCCL_WORLD_COMM_GROUP MCCL_WORLD_COMM_GROUP NCCL_WORLD_COMM_GROUP"

MAPPINGS = [
    runtime(
        "communication",
        f"""{_WORLD_NAMES} _ExistingGroup create_group destroy_group get_group_rank_from_world_rank get_local_rank_size
        get_process_group_ranks get_world_rank_from_group_rank""",
    ),
    *(alias(f"{_HELPER}.{name}", f"communication.{name}") for name in ("GlobalComm", "_ExistingGroup")),
    runtime(
        "ops",
        """AlltoAll AlltoAllV Barrier Broadcast CollectiveGather CollectiveScatter NeighborExchange NeighborExchangeV2
        Receive Reduce ReduceScatter Send inner_comm_irecv_op inner_comm_isend_op""",
    ),
    runtime(
        "communication.comm_func",
        """P2POp all_gather_into_tensor all_reduce all_to_all_single_with_output_shape all_to_all_with_output_shape
        barrier batch_isend_irecv broadcast gather_into_tensor irecv isend recv reduce reduce_scatter_tensor
        scatter_tensor send""",
    ),
    runtime(
        "mint.distributed",
        """all_gather all_gather_into_tensor all_gather_object all_reduce all_to_all all_to_all_single barrier broadcast
        broadcast_object_list destroy_process_group gather get_backend get_global_rank get_group_rank
        get_process_group_ranks get_rank get_world_size init_process_group irecv is_available is_initialized isend
        new_group recv reduce reduce_scatter reduce_scatter_tensor scatter send P2POp batch_isend_irecv gather_object
        scatter_object_list send_object_list recv_object_list all_gather_into_tensor_uneven
        reduce_scatter_tensor_uneven""",
    ),
    note("communication.create_group", "`options` is refused."),
    note("ops.Broadcast", "Each rank's gradient passes through unchanged, as in MindSpore's source."),
    note("ops.Send ops.Receive", "`Send` waits for its `Receive`. NCCL pairs them by order, not by `sr_tag`."),
    note(
        """communication.comm_func.all_reduce communication.comm_func.all_gather_into_tensor
        communication.comm_func.reduce_scatter_tensor""",
        "Gives the tensor and a handle, as 2.10 does. With `async_op` it has finished when it returns.",
    ),
    note(
        "mint.distributed.init_process_group",
        "The launcher's ranks are joined; `init_method`, `store` and `group_name` are refused. `pg_options` and "
        "`device_id` cannot change a value.",
    ),
    note("mint.distributed.new_group", "Only `ranks` can change a value; `pg_options` is refused."),
    note("mint.distributed.barrier", "`device_ids` cannot change a value."),
    note(
        "mint.distributed.broadcast_object_list mint.distributed.send_object_list mint.distributed.recv_object_list",
        "`device` cannot change a value.",
    ),
]
