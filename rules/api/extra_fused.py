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
        "The layouts BSH, BNSD, SBH and BSND work, with sparse modes 0 to 3; dropout and packed sequences are refused. "
        "`prefix` and `inner_precise` cannot change a value in these modes.",
    ),
    note(_FLASH, "`real_shift` is added before scaling. A query that may see no key gives zeros."),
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
