"""Ascend's fused primitives."""

from ..interface.mapping import alias, note, runtime

_FLASH = "ops.FlashAttentionScore ops.flash_attention_score"

MAPPINGS = [
    runtime("ops", "FlashAttentionScore FlashAttentionScoreGrad flash_attention_score GroupedMatmul GroupedMatmulV4"),
    runtime("ops", "DecoderKVCache PagedAttention PagedAttentionMask PromptKVCache ReshapeAndCache reshape_and_cache"),
    runtime("ops", "AddRmsNorm ApplyRotaryPosEmb RotaryPositionEmbedding Swiglu add_rms_norm"),
    runtime("ops", "FusedAddTopKDiv GroupTopk MoeComputeExpertTokens MoeFinalizeRouting MoeGatingTopKSoftmax"),
    runtime("ops", "MoeInitRouting MoeInitRoutingV2 MoeTokenPermute MoeTokenUnpermute TopKRouter"),
    runtime("ops", "moe_init_routing_v2 moe_token_permute moe_token_unpermute rotary_position_embedding"),
    *(alias(f"ops._inner_ops.{name}", f"ops.{name}") for name in ("DecoderKVCache", "PromptKVCache", "TopKRouter")),
    runtime("ops", "FusedInferAttentionScore IncreFlashAttention PromptFlashAttention"),
    note(
        "ops.FusedInferAttentionScore ops.IncreFlashAttention ops.PromptFlashAttention",
        "`pse_shift` is added after scaling, and a query that may see no key gives zeros. Pages, padding sizes and "
        "quantised results are refused, so `block_size` and the `antiquant` modes cannot change a value; nor can "
        "`inner_precise`.",
    ),
    note("ops.IncreFlashAttention", "A quantised cache stands for `(x + antiquant_offset) * antiquant_scale`."),
    note(
        _FLASH,
        "All layouts work, with sparse modes 0 to 5. Modes 7 and 8 work as causal attention of whole packed sequences. "
        "The compressed mask of modes 2 to 4 is not read, and `inner_precise` cannot change a value.",
    ),
    note(
        _FLASH,
        "`real_shift` is added before scaling, and the lowest bit of a byte of `drop_mask` comes first. The lengths of "
        "packed sequences are read on the host. A query that may see no key gives zeros. With more keys than queries, "
        "a mask is refused if it shows keys that `next_tokens` hides and the band ends before the last key.",
    ),
    note(
        _FLASH,
        "With `infer_boost` on, and in TH, it follows MindSpore's kernels for serving: `next_tokens=0` without a mask "
        "is causal, a mask hides wherever it is not zero, a triangle of size 128 masks packed sequences of any length, "
        "lengths are not running sums, and `real_shift` is added after scaling.",
    ),
    note(
        "ops.FlashAttentionScore",
        "`softmax_max` and `softmax_sum` are computed on first use, and have no gradient. Using them fails for packed "
        "sequences, with a recompute mark, and in compiled code, a global mode or inference mode. So does any use of "
        "`softmax_out`. The attributes for ring attention are refused.",
    ),
    note(
        "ops.FlashAttentionScoreGrad",
        "Packed sequences are refused, and so is dropout without `drop_mask`. `softmax_in` cannot change a value.",
    ),
    note(
        "ops.PagedAttention ops.PagedAttentionMask",
        "A quantised cache is refused. `attn_mask` hides wherever it is not zero, unless it has one element, and "
        "`alibi_mask` is added after scaling. `q_seq_lens` is read on the host.",
    ),
    note(
        "ops.DecoderKVCache ops.PromptKVCache",
        "MindSpore 2.10 no longer has it. A negative place is not stored, and `new_max_seq_len` must be "
        "`cur_max_seq_len`.",
    ),
    note("ops.DecoderKVCache", "It writes the first sequences of the cache, so `batch_index` cannot change a value."),
    note(
        "ops.ApplyRotaryPosEmb",
        "In formats 2 and 3, `cos` and `sin` have a row for each token, or one for each position of whole prompts "
        "whose lengths are `position_ids`. In formats 0 and 1, `position_ids` picks their rows.",
    ),
    note("ops.GroupTopk", "It writes into `token`. `idx_arr` only numbers the experts, and cannot change a value."),
    note("ops.FusedAddTopKDiv", "A mapping of experts is refused. `scale` counts only with `is_norm`."),
    note("ops.MoeInitRoutingV2", "Both counts are always computed, where MindSpore may leave them unwritten."),
    note(
        "ops.MoeTokenUnpermute ops.moe_token_unpermute",
        "A dropped token counts as zeros. `restore_shape` cannot change a value, since `padded_mode` must be False.",
    ),
    note(
        "ops.ReshapeAndCache ops.reshape_and_cache",
        "A negative slot marks padding, which is not stored. The result is `key`.",
    ),
    note(
        "ops.GroupedMatmul ops.GroupedMatmulV4",
        "Quantised forms are refused. `group_list` is read on the host, and rows after the last group give zeros.",
    ),
    note("ops.GroupedMatmulV4", "`output_dtype` cannot change a value without quantisation."),
]
