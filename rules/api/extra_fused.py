"""Ascend's fused primitives."""

from ..interface.mapping import note, runtime

_FLASH = "ops.FlashAttentionScore ops.flash_attention_score"

MAPPINGS = [
    runtime("ops", "FlashAttentionScore flash_attention_score GroupedMatmul GroupedMatmulV4"),
    runtime("ops", "PagedAttention PagedAttentionMask ReshapeAndCache"),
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
        "TND takes running sums of the lengths, and TH the lengths themselves; both are read on the host. In TH, a "
        "triangle of size 128 masks any length. With `infer_boost` on, `next_tokens=0` without a mask is causal.",
    ),
    note(
        _FLASH,
        "`real_shift` is added before scaling, but in TH after it. The lowest bit of a byte of `drop_mask` comes "
        "first. A query that may see no key gives zeros.",
    ),
    note("ops.FlashAttentionScore", "Only the fourth output is a tensor. Using one of the others fails."),
    note(
        "ops.PagedAttention ops.PagedAttentionMask",
        "Decodes one query for each sequence, from an unquantised cache. The only mask is the `alibi_mask` of "
        "`PagedAttentionMask`; `q_seq_lens` and `mla_v_dim` are refused.",
    ),
    note("ops.ReshapeAndCache", "A negative slot marks padding, which is not stored. The result is `key`."),
    note(
        "ops.GroupedMatmul ops.GroupedMatmulV4",
        "Quantised forms are refused. `group_list` is read on the host, and rows after the last group give zeros.",
    ),
    note("ops.GroupedMatmulV4", "`output_dtype` cannot change a value without quantisation."),
]
