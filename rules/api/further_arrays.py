"""The rarer operators on indices, images and sequences, and those that stand for Python's own."""

from ..interface.mapping import alias, call, note, runtime

MAPPINGS = [
    runtime(
        "ops",
        """BatchToSpaceNDV2 ConjugateTranspose DataFormatDimMap DataFormatVecPermute IndexFill IndexPut InplaceAdd
        InplaceIndexAdd InplaceSub InplaceUpdate InplaceUpdateV2 InvertPermutation ListDiff MaskedScatter Padding
        ParallelConcat RaggedRange ScatterAddWithAxis SubAndFilter TensorToTuple UniqueConsecutive UniqueWithPad
        UnravelIndex combinations expand_as inplace_add inplace_index_add inplace_sub inplace_update move_to padding
        type_as unique_with_pad view_as""",
    ),
    runtime(
        "ops",
        """GLU AdaptiveMaxPool3D AffineGrid ChannelShuffle Col2Im FractionalMaxPool3DWithFixedKsize
        FractionalMaxPoolWithFixedKsize GridSampler3D Im2Col MaxPool3DWithArgmax MaxUnpool2D MaxUnpool3D
        MultiMarginLoss ResizeLinear1D TripletMarginLoss UpsampleNearest3D UpsampleTrilinear3D col2im conv3d_transpose
        fractional_max_pool2d fractional_max_pool3d max_unpool1d max_unpool3d mirror_pad""",
    ),
    runtime("ops", "AdjustHue AdjustSaturation HSVToRGB RGBToHSV ResizeArea ScaleAndTranslate"),
    runtime("ops", "CombinedNonMaxSuppression NonMaxSuppressionV3 NonMaxSuppressionWithOverlaps"),
    runtime("ops", "LSTM CTCGreedyDecoder ComputeAccidentalHits EditDistance NoRepeatNGram ctc_greedy_decoder"),
    runtime(
        "ops",
        """Assert ForiLoop PyFunc Scan WhileLoop hyper_add scalar_add scalar_div scalar_eq scalar_floordiv scalar_ge
        scalar_gt scalar_le scalar_log scalar_lt scalar_max scalar_min scalar_mod scalar_mul scalar_pow scalar_sub
        scalar_uadd scalar_usub shape_mul""",
    ),
    runtime("ops", "DepthwiseConv2dNative Dilation2D ExtractGlimpse ExtractImagePatches UpsampleNearest2D"),
    runtime("ops", "FractionalAvgPool FractionalMaxPool add_layer_norm incre_flash_attention prompt_flash_attention"),
    call("ops.expand_as(input, other)", to="input.expand_as(other)"),
    call(
        "ops.combinations(input, r=2, with_replacement=False)",
        to="torch.combinations(input, r=r, with_replacement=with_replacement)",
        omit="r=2, with_replacement=False",
    ),
    alias("ops.tensor_slice", "ops.slice"),
    alias("ops.embedding", "mint.nn.functional.embedding"),
    alias("ops.conv_transpose2d", "mint.nn.functional.conv_transpose2d"),
    note("ops.inplace_add ops.inplace_sub ops.inplace_update", "As in MindSpore, a new tensor without a gradient."),
    note("ops.add_layer_norm", "Gives the sum whatever `additional_output` says."),
    note("ops.ConjugateTranspose", "Leaves its input alone, which MindSpore's CPU conjugates too."),
    note("ops.LSTM", "One layer in one direction, as on MindSpore's CPU. The two workspace results are zeros."),
    note("ops.ForiLoop ops.Scan", "`unroll` is a compiler hint."),
    note("ops.PyFunc", "`in_types`, `in_shapes` and `stateful` only inform MindSpore's compiler."),
]
