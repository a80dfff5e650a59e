"""The attribute names of MindSpore's and torch's classes that rewrites must tell apart."""

from __future__ import annotations


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The public methods of `mindspore.Tensor` in 2.10.
TENSOR_METHODS = words("""
    abs absolute acos acosh add add_ addbmm addcdiv addcmul addmm addmm_ addmv addr adjoint all allclose amax amin
    aminmax angle any approximate_equal arccos arccosh arcsin arcsinh arctan arctan2 arctanh argmax argmax_with_value
    argmin argmin_with_value argsort argwhere asin asinh asnumpy assign_value astype atan atan2 atanh baddbmm bernoulli
    bernoulli_ bfloat16 bincount bitwise_and bitwise_left_shift bitwise_not bitwise_or bitwise_right_shift bitwise_xor
    bmm bool broadcast_to byte cauchy ceil cholesky cholesky_inverse cholesky_solve choose chunk clamp clamp_ clip clone
    col2im conj contiguous copy copy_ copysign cos cosh count_nonzero cov cross cummax cummin cumprod cumsum deg2rad det
    diag diagflat diagonal diagonal_scatter diff digamma dim div div_ divide dot double dsplit eigvals eq equal erf erfc
    erfinv erfinv_ exp exp_ expand expand_as expand_dims expm1 exponential_ fill fill_ fill_diagonal fill_diagonal_
    fills flatten flip fliplr flipud float float_power floor floor_ floor_divide floor_divide_ flush_from_cache fmax
    fmin fmod fold frac gather gather_elements gather_nd gcd ge geqrf ger greater greater_equal gt half hardshrink
    heaviside histc hsplit hypot i0 igamma igammac imag index_add index_add_ index_copy_ index_fill index_fill_
    index_put index_put_ index_select init_data inner inplace_update int inv inverse invert is_complex is_contiguous
    is_floating_point is_signed isclose isfinite isinf isnan isneginf isposinf isreal item itemset kthvalue lcm ldexp le
    lerp less less_equal lgamma log log10 log1p log2 log_ log_matrix_determinant log_normal logaddexp logaddexp2
    logcumsumexp logdet logical_and logical_not logical_or logical_xor logit logsumexp long lstsq lt lu_solve
    masked_fill masked_fill_ masked_scatter masked_scatter_ masked_select matmul matrix_determinant matrix_power max
    maximum mean median min minimum mm move_to moveaxis movedim msort mul mul_ multinomial multiply mvlgamma nan_to_num
    nanmean nanmedian nanquantile nansum narrow ndimension ne neg negative nelement new_empty new_full new_ones
    new_zeros nextafter nonzero norm normal_ not_equal numel numpy orgqr ormqr outer permute positive pow prod ptp put_
    qr quantile rad2deg random_ random_categorical ravel real reciprocal remainder remainder_ renorm repeat
    repeat_interleave reshape reshape_as resize reverse reverse_sequence roll rot90 round rsqrt scatter scatter_
    scatter_add scatter_add_ scatter_div scatter_max scatter_min scatter_mul scatter_sub searchsorted select
    select_scatter set_dtype sgn short sigmoid sigmoid_ sign sign_ signbit sin sinc sinh slice_scatter slogdet
    soft_shrink softmax sort split sqrt square squeeze std sub sub_ subtract sum sum_to_size svd swapaxes swapdims t
    take tan tanh tanh_ tensor_split tile to to_coo to_csr tolist top_k topk trace transpose triangular_solve tril triu
    true_divide trunc type type_as unbind unfold uniform uniform_ unique unique_consecutive unique_with_pad
    unsorted_segment_max unsorted_segment_min unsorted_segment_prod unsqueeze value var view view_as vsplit where xdivy
    xlogy zero_
    get_bytes set_const_arg
""")
# Those that work on MindSpore's own records and memory.
INTERNAL_TENSOR_METHODS = words("""
    add_pipeline_stage assign_value_cpp convert_bytes_to_tensor data_sync delete_ flush_from_cache from_dlpack
    getitem_index_info offload_file_path remove_hook set_cast_dtype set_device_address set_init_flag set_param_info
    setitem_index_info to_ to_dlpack wait_pipeline
""")
TENSOR_METHODS |= INTERNAL_TENSOR_METHODS | words("hooks offload")
TENSOR_ATTRIBUTES = words("T data dtype itemsize nbytes ndim shape size")
# No torch tensor has these, so a type check tells the two kinds apart even beside torch code.
MINDSPORE_ONLY_METHODS = words("asnumpy assign_value astype copy expand_dims init_data")
UNSUPPORTED_TENSOR_ATTRIBUTES = words("""
    cache_shape const_arg default_input delta_seed index_of_parent_ init init_finished init_flag init_mode
    is_default_input_init is_in_parallel parent_tensor_ strides symbolic_shape virtual_flag
""")
# Other objects use these names too, so they count only on what is known to be a parameter.
UNSUPPORTED_PARAMETER_MEMBERS = words("key load")
PARAMETER_SETTINGS = words("""
    cache_enable comm_fusion has_init inited_param is_init layerwise_parallel parallel_optimizer
    parallel_optimizer_comm_recompute param_info requires_aggr sliced
""")

UNSUPPORTED_CELL_MEMBERS = words("""
    IGNORE_LIST arguments_key cast_inputs cell_init_args compile_cache compile_phase compiled create_time
    enable_backward_hook exist_names exist_objs generate_scope get_func_graph_proto get_mixed_precision_type get_scope
    global_cells grad_ops_label has_bprop is_top_cell jit_config_dict mixed_precision_type
    parallel_parameter_merge_net_dict parallel_parameter_name_list phase_cache register_parameter_forward_hook
    run_construct set_boost set_mixed_precision_type set_param_ps total_instance_count
""")
UNSUPPORTED_DATASET_MEMBERS = words("""
    build_sentencepiece_vocab build_vocab copy_batch_size create_ir_tree device_que disable_sync get_sync_notifiers
    input_indexs is_sync iterator_bootstrap parse parse_tree post_parse pre_parse pre_process recv send sync_update
    sync_wait to_json
""")
# Other libraries use these too, so the name alone does not show that a member is MindSpore's.
COMMON_NAMES = words("""
    IGNORE_LIST build_vocab compile_cache compiled create_time delete_ from_dlpack get_scope hooks init
    is_init is_sync key load offload parse parse_tree post_parse pre_parse pre_process recv remove_hook send strides to_
    to_dlpack to_json
""")

# The primitives inside built-in layers, which stock torch layers lack.
INNER_PRIMITIVES = {
    f"nn.{layer}": words(names)
    for layer, names in {
        "AvgPool2d": "avg_pool", "Conv2d": "bias_add conv2d", "Conv2dTranspose": "bias_add conv2d_transpose",
        "Conv3d": "bias_add conv3d", "Dense": "bias_add matmul", "Dropout": "dropout",
        "Embedding": "array_mul expand gather one_hot", "GELU": "gelu", "LayerNorm": "layer_norm",
        "LogSoftmax": "log_softmax", "MaxPool2d": "max_pool", "ReLU": "relu", "ReLU6": "relu6", "SiLU": "silu",
        "Sigmoid": "sigmoid", "Softmax": "softmax", "Tanh": "tanh",
    }.items()
}  # fmt: skip

# Members of `torch.nn.Module` that a Cell leaves free. A cell's own member of such a name gains an underscore.
MODULE_ONLY_NAMES = words("""
    _apply _modules _parameters _version add_module bfloat16 children cpu cuda double eval float forward get_parameter
    get_submodule half modules named_children named_modules named_parameters parameters register_module
    register_parameter requires_grad_ set_submodule share_memory train type zero_grad
""")

OPTIMIZERS = frozenset(
    f"nn.{name}"
    for name in words(
        "ASGD AdaFactor AdaMax Adadelta Adagrad Adam AdamWeightDecay FTRL LARS Lamb Momentum Optimizer RMSProp SGD"
    )
)

_NORM = {"gamma": "weight", "beta": "bias"}
_BATCH_NORM = {**_NORM, "moving_mean": "running_mean", "moving_variance": "running_var"}

# MindSpore's attribute and torch's, for the same object.
RENAMED_LAYER_ATTRIBUTES: dict[str, dict[str, str]] = {
    "nn.BatchNorm1d": _BATCH_NORM,
    "nn.BatchNorm2d": _BATCH_NORM,
    "nn.BatchNorm3d": _BATCH_NORM,
    "nn.Conv1d": {"group": "groups"},
    "nn.Conv2d": {"group": "groups"},
    "nn.Conv3d": {"group": "groups"},
    "nn.Dense": {"in_channels": "in_features", "out_channels": "out_features"},
    "nn.Embedding": {"embedding_table": "weight", "vocab_size": "num_embeddings", "embedding_size": "embedding_dim"},
    "nn.GroupNorm": _NORM,
    "nn.LayerNorm": {**_NORM, "epsilon": "eps"},
    "nn.PReLU": {"w": "weight"},
}
# What else `mstorch.runtime.as_cell` works out for a stock layer.
DERIVED_LAYER_ATTRIBUTES: dict[str, frozenset[str]] = {
    "nn.Cell": words("cls_name"),
    "nn.Conv1d": words("has_bias pad_mode padding"),
    "nn.Conv2d": words("has_bias pad_mode padding"),
    "nn.Conv3d": words("has_bias pad_mode padding"),
    "nn.Dense": words("has_bias"),
    "nn.SequentialCell": words("cell_list"),
}
# MindSpore reads most of these only while it builds a layer, and torch reads them in every call.
LAYER_SETTINGS = words("alpha axis dilation eps epsilon has_bias kernel_size momentum pad_mode padding stride")
LAYER_PARAMETERS = words("beta bias embedding_table gamma moving_mean moving_variance weight")
