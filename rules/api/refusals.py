"""Why the remaining public names of `ops`, `mint`, `numpy` and `Tensor` are not supported."""

from ..interface.mapping import refused
from ..questions.members import INTERNAL_TENSOR_METHODS, UNSUPPORTED_PARAMETER_MEMBERS, UNSUPPORTED_TENSOR_ATTRIBUTES

_STRAY = "An internal name that the module happens to expose."

MAPPINGS = [
    refused(
        "ops",
        """AiCPURegOp AkgAscendRegOp AkgGpuRegOp CpuRegOp Custom CustomOpBuilder CustomRegOp DataType PrimitiveWithCheck
        PrimitiveWithInfer TBERegOp custom_info_register get_vm_impl_fn kernel ms_kernel op_info_register
        prim_arg_register prim_attr_register vm_impl_registry""",
        "Defines a kernel for MindSpore's own compiler and devices. Port it as a `torch.autograd.Function`, or with "
        "`torch.library`.",
    ),
    refused(
        "ops",
        """CopyWithSlice DtypeToEnum GeSwitch J Merge PyExecute Reusing SliceGetItem UpdateState array_reduce
        array_to_scalar augassign_add augassign_div augassign_floordiv augassign_mod augassign_mul augassign_sub
        bool_and bool_eq bool_not bool_or broadcast_gradient_args coo_tensor_get_dense_shape coo_tensor_get_indices
        coo_tensor_get_values csr_tensor_get_dense_shape csr_tensor_get_indices csr_tensor_get_indptr
        csr_tensor_get_values dict_getitem dict_setitem distribute embed env_get environ_add environ_create environ_get
        environ_set geswitch hastype in_dict is_ is_dynamic_sequence_element_unknown is_not is_sequence_shape_unknown
        is_sequence_value_unknown is_tensor_bool_cond isconstant iter_converter list_equal list_getitem list_len
        list_setitem make_coo_tensor make_csr_tensor make_dict make_list make_slice make_tuple merge ms_hasnext ms_next
        not_in_dict recompute_block reduced_shape ref_to_embed scalar_ne string_concat string_eq switch switch_layer
        tail tuple_div tuple_equal tuple_getitem tuple_reversed tuple_setitem typeof zip_operation""",
        "A node of MindSpore's graph compiler. Write the plain Python that it stands for.",
    ),
    refused(
        "ops",
        """GetNext MapCacheIdx Pull Push make_map_parameter make_row_tensor make_row_tensor_inner make_sparse_tensor
        row_tensor_add row_tensor_get_dense_shape row_tensor_get_indices row_tensor_get_values""",
        "Belongs to the parameter server, the device's data queue or row-sparse gradients, none of which exists here.",
    ),
    refused(
        "ops",
        """AllGatherV AlltoAllVC BatchISendIRecv P2POp ReduceScatterV Reshard TCPStore all_gather all_gather_into_tensor
        all_gather_into_tensor_uneven all_gather_object all_reduce all_to_all all_to_all_single all_to_all_v_c barrier
        batch_isend_irecv broadcast broadcast_object_list destroy_process_group gather_into_tensor gather_object
        get_backend get_global_rank get_group_rank get_process_group_ranks get_rank get_world_size init_process_group
        irecv is_available is_initialized isend new_group recv recv_object_list reduce reduce_scatter
        reduce_scatter_tensor reduce_scatter_tensor_uneven scatter_object_list scatter_tensor send send_object_list
        set_comm_ops_inplace""",
        "Not ported under this name. Most have a counterpart in `mint.distributed` or `communication.comm_func`.",
    ),
    refused(
        "ops",
        """DumpGradient FusedWeightScaleApplyMomentum RNNTLoss all_gather_matmul csr_gather fused_infer_attention_score
        lightning_indexer matmul_reduce_scatter moe_distribute_combine moe_distribute_dispatch
        multi_scale_deformable_attn_function nsa_compress nsa_compress_attention nsa_select_attention
        ring_attention_update rotated_iou sparse_flash_attention speed_fusion_attention""",
        "Not ported: a fused operator that MindSpore does not run on a CPU, so there is nothing to check it against.",
    ),
    refused(
        "ops",
        """BasicLSTMCell DeformableOffsets Expand ExtractVolumePatches FusedAdaFactorWithGlobalNorm
        FusedCastAdamWeightDecay MultilabelMarginLoss RandpermV2 SampleDistortedBoundingBoxV2 ScatterNonAliasingAdd
        SparseApplyAdagrad SparseApplyFtrlV2""",
        "Not ported: deprecated, or the inside of a layer, optimizer or function that is supported.",
    ),
    refused(
        "ops",
        "ihfft ihfft2 ihfftn",
        "MindSpore gives the conjugate of the transform that it documents. The `IHFFT` primitives are right, "
        "and convert.",
    ),
    refused(
        "ops",
        "bernoulli_ clamp_ erfinv_ exponential_ inplace_sigmoid normal_ put_ random_ stop_gradient_ tanh_ uniform_ "
        "zero_",
        "The inside of a tensor's method. Call the method.",
    ),
    refused(
        "ops",
        """LogSoftmaxExt SelectView TransposeExtView TransposeView absolute_import reshape_ shape_ tensor_muls
        tensor_operator_registry tensor_range""",
        _STRAY,
    ),
    refused(
        "mint",
        """absolute_import cdist_ constexpr equal_ext_op flatten_ext jit_forbidden_register jit_view_unsupported
        softmax_ext squeeze_impl""",
        _STRAY,
    ),
    refused(
        "mint",
        "addr_ batch_norm_elemt batch_norm_gather_stats_with_counts batch_norm_stats npu_gelu",
        "Undocumented and without a CPU kernel, so its meaning cannot be checked.",
    ),
    refused("mint.distributed", "TCPStore", "Not ported. `torch.distributed` has it under the same name."),
    refused("mint.special", "absolute_import round_op", _STRAY),
    refused("mint.linalg", "absolute_import", _STRAY),
    refused(
        "numpy",
        "absolute_import array_creations_module array_ops_module logic_module math_module numeric_types",
        _STRAY,
    ),
    refused(
        "Tensor",
        " ".join(sorted(INTERNAL_TENSOR_METHODS | UNSUPPORTED_TENSOR_ATTRIBUTES | {"hooks", "is_init", "offload"})),
        "Reads or changes MindSpore's own record of a tensor, or the layout and place of its memory.",
    ),
    refused(
        "Parameter", " ".join(sorted(UNSUPPORTED_PARAMETER_MEMBERS)), "Belongs to embedding caches and offloading."
    ),
]
