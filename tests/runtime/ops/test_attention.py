"""Attention on sequences of several blocks, against a formula with whole masks."""

import itertools

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import mstorch.runtime as mst
from mstorch.runtime import ops
from mstorch.runtime._base import context
from mstorch.runtime.ops._fused import _attend

COMPRESSED = torch.ones(2048, 2048, dtype=torch.bool).triu(1)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(_attend, "QUERIES_PER_BLOCK", 3)


def inputs(queries, keys, batch=2):
    torch.manual_seed(0)
    shapes = (batch, 4, queries, 2), (batch, 2, keys, 2), (batch, 2, keys, 2)
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


def whole(q, k, v, visible, bias=0, kept=1):
    k, v = (x.repeat_interleave(2, 1) for x in (k, v))
    weights = (q @ k.mT + bias).exp() * torch.as_tensor(visible)
    total = weights.sum(-1, keepdim=True)
    return (weights / torch.where(total == 0, 1, total) * kept) @ v


def assert_alike(output, expected, leaves):
    seed = torch.randn_like(expected)
    torch.testing.assert_close(*((y, torch.autograd.grad(y, leaves, seed)) for y in (output, expected)))


@pytest.mark.parametrize(("queries", "keys"), [(8, 8), (5, 8), (8, 4), (1, 5)])
def test_bands(small_blocks, queries, keys):
    ahead = np.arange(keys) - np.arange(queries)[:, None] - (keys - queries)
    for before, after in itertools.product((-1, 0, 2, 4, 2**31 - 1), (-2, 0, 1, 2**31 - 1)):
        qkv = inputs(queries, keys)
        attend = ops.FlashAttentionScore(4, 1.0, 1.0, before, after, input_layout="BNSD", sparse_mode=4)
        visible = (-before <= ahead) & (ahead <= after)
        assert_alike(attend(*qkv, attn_mask=COMPRESSED)[3], whole(*qkv, visible), qkv)


def test_a_band_with_a_mask_a_shift_and_dropout(small_blocks):
    qkv, hidden, kept = inputs(8, 8), torch.rand(2, 1, 8, 8) < 0.4, torch.rand(2, 4, 8, 8) < 0.75
    shift = torch.randn(1, 4, 8, 8, dtype=torch.float64, requires_grad=True)
    bits = torch.from_numpy(np.packbits(kept.numpy(), -1, bitorder="little"))
    output = ops.FlashAttentionScore(4, 0.75, 1.0, 3, 0, input_layout="BNSD")(*qkv, shift, bits, None, hidden)[3]
    assert_alike(output, whole(*qkv, (~hidden).tril().triu(-3), shift, kept.double() / 0.75), [*qkv, shift])


def test_the_gradient_primitive_agrees_with_autograd(small_blocks):
    leaves = [*inputs(8, 8), torch.randn(1, 4, 8, 8, dtype=torch.float64, requires_grad=True)]
    masks = torch.randint(256, (2, 4, 8, 1), dtype=torch.uint8), None, torch.rand(2, 1, 8, 8) < 0.4
    settings = 4, 0.5, 0.7, 3, 0, 0, "BNSD"
    results, seed = ops.FlashAttentionScore(*settings)(*leaves, *masks), torch.randn_like(leaves[0])
    found = ops.FlashAttentionScoreGrad(*settings)(*leaves[:3], seed, leaves[3], *masks, *results)
    torch.testing.assert_close(found, torch.autograd.grad(results[3], leaves, seed), rtol=1e-5, atol=1e-5)


def test_statistics_are_not_computed_from_changed_inputs():
    x = torch.ones(1, 2, 2)
    peaks = ops.FlashAttentionScore(1)(x, x, x)[0]
    x += 1
    with pytest.raises(RuntimeError, match="was written before"):
        peaks + 0


def test_it_compiles_whole(small_blocks):
    qkv, attend = inputs(8, 8), ops.FlashAttentionScore(4, next_tokens=0, input_layout="BNSD")
    hidden = torch.rand(2, 1, 8, 8) < 0.4
    compiled = torch.compile(lambda *qkv: attend(*qkv, None, None, None, hidden)[3], backend="eager", fullgraph=True)
    assert_alike(compiled(*qkv), whole(*qkv, (~hidden).tril()), qkv)


def test_lengths_move_the_band_of_each_sequence(small_blocks):
    qkv, rows, columns = inputs(7, 8), np.array([7, 4]), np.array([8, 6])
    attend = ops.PromptFlashAttention(4, 1.0, 2, 0, "BNSD", 2, sparse_mode=4)
    b, _, i, j = np.indices((2, 1, 7, 8))
    behind = (i - rows[b]) - (j - columns[b])
    visible = (i < rows[b]) & (j < columns[b]) & (behind >= 0) & (behind <= 2)
    assert_alike(attend(*qkv, COMPRESSED, rows.tolist(), columns.tolist()), whole(*qkv, visible), qkv)


@pytest.mark.parametrize("layout", ["BNSD", "TND"])
def test_the_last_rows_of_an_alibi_bias_stand_for_all(layout):
    qkv, place = inputs(1030, 1030, batch=1), torch.arange(1030)
    bias = torch.tensor([0.5, 0.1, 0.02, 0.0]).double().view(1, 4, 1, 1) * (place - place[:, None])
    attend = ops.FlashAttentionScore(4, input_layout=layout, sparse_mode=2)
    with torch.no_grad():
        if layout == "TND":
            packed = [x[0].transpose(0, 1) for x in qkv]
            output = attend(*packed, bias[:, :, 6:], None, None, COMPRESSED, None, [1030], [1030])[3].transpose(0, 1)
        else:
            output = attend(*qkv, bias[:, :, 6:], attn_mask=COMPRESSED)[3][0]
        torch.testing.assert_close(output, whole(*qkv, place <= place[:, None], bias)[0])


def test_dropout_without_a_mask_draws_one():
    torch.manual_seed(0)
    zeros, identity = torch.zeros(1, 1, 64, 64), torch.eye(64)[None, None]
    weights = ops.flash_attention_score(zeros, zeros, identity, 1, keep_prob=0.75, input_layout="BNSD")
    torch.testing.assert_close(weights.unique(), torch.tensor([0, 1 / 64 / 0.75]))
    assert 0.72 < (weights > 0).float().mean() < 0.78


@pytest.fixture
def boost(request, monkeypatch):
    monkeypatch.setattr(context, "_settings", dict(context._settings))
    mst.set_context(jit_config={"jit_level": "O0", "infer_boost": request.param})
    return request.param


@pytest.mark.parametrize("boost", ["on"], indirect=True)
def test_serving_takes_lengths_and_added_masks(boost):
    qkv, shift, hidden = inputs(4, 4), torch.randn(1, 4, 4, 4).double(), torch.full((4, 4), -10000.0).triu(1)
    attend = ops.FlashAttentionScore(4, scale_value=0.5, input_layout="BNSD")
    output = attend(*qkv, shift, None, None, hidden, None, None, [4, 2])[3]
    visible = (hidden == 0) & (torch.arange(4) < torch.tensor([4, 2]).view(2, 1, 1, 1))
    assert_alike(output, whole(qkv[0] * 0.5, *qkv[1:], visible, shift), qkv)

    packed, triangle = [x.transpose(1, 2).flatten(0, 1) for x in qkv], torch.ones(128, 128).triu(1)
    output = ops.FlashAttentionScore(4, input_layout="TND")(*packed, None, None, None, triangle, None, [4, 4], [4, 4])
    assert_alike(output[3], whole(*qkv, np.tri(4)).transpose(1, 2).flatten(0, 1), qkv)


@pytest.mark.parametrize("boost", ["on", "off"], indirect=True)
def test_next_tokens_without_a_mask_counts_only_for_serving(boost):
    qkv = inputs(4, 4)
    output = ops.FlashAttentionScore(4, next_tokens=0, input_layout="BNSD")(*qkv)[3]
    assert_alike(output, whole(*qkv, np.tri(4) if boost == "on" else 1), qkv)


class Allocations(TorchDispatchMode):
    """The element count of the largest memory that an operator's result had."""

    def __init__(self, *known):
        self.largest, self.known = 0, {x.untyped_storage()._cdata for x in known}

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        for x in result if isinstance(result, tuple | list) else [result]:
            if torch.is_tensor(x) and x.untyped_storage()._cdata not in self.known:
                self.largest = max(self.largest, x.untyped_storage().nbytes() // x.element_size())
        return result


LONG = 4096
SPARSE = {
    "top left": lambda q: ops.flash_attention_score(q, q, q, 1, attn_mask=COMPRESSED, sparse_mode=2),
    "bottom right": lambda q: ops.flash_attention_score(q[:, 8:], q, q, 1, attn_mask=COMPRESSED, sparse_mode=3),
    "band": lambda q: ops.flash_attention_score(q, q, q, 1, attn_mask=COMPRESSED, pre_tokens=9, sparse_mode=4),
    "packed": lambda q: ops.FlashAttentionScore(1, input_layout="TH", sparse_mode=3)(
        q[0, 8:], q[0], q[0], None, None, None, COMPRESSED, None, [LONG - 8], [LONG]
    )[3],
    "prompt": lambda q: ops.PromptFlashAttention(pre_tokens=9, sparse_mode=4)(q, q, q, COMPRESSED),
    "lengths": lambda q: ops.PromptFlashAttention(sparse_mode=3)(q, q, q, COMPRESSED, [LONG - 9], [LONG - 2]),
    "fused": lambda q: ops.FusedInferAttentionScore(sparse_mode=3)(q[:, 8:], [q], [q], None, COMPRESSED)[0],
}


@pytest.mark.parametrize("form", SPARSE)
def test_no_mask_is_made_whole(form):
    with Allocations(COMPRESSED) as seen:
        SPARSE[form](torch.ones(1, LONG, 2))
    assert LONG <= seen.largest <= LONG * LONG // 7


def test_the_blocks_of_a_band_keep_one_mask_for_the_backward_pass():
    saved = {}

    def note(x):
        saved[x.untyped_storage()._cdata] = x.untyped_storage().nbytes() // x.element_size()
        return x

    with torch.autograd.graph.saved_tensors_hooks(note, lambda x: x):
        SPARSE["bottom right"](torch.ones(1, LONG, 2, requires_grad=True))
    assert LONG <= sum(saved.values()) <= LONG * LONG // 7


PACKED = [torch.ones(5, 1, 2)] * 3
DENSE = [torch.ones(1, length, 2) for length in (2, 4, 4)]
PADDED_PREFIX = torch.tensor([[False, False, True, True]] * 2)


@pytest.mark.parametrize(
    ("attend", "arguments", "error", "message"),
    [
        ({"input_layout": "TND"}, (*PACKED, *[None] * 5, [2, 3], [2, 3]), ValueError, "running sums that end at the 5"),
        ({"input_layout": "TND"}, PACKED, ValueError, "needs `actual_seq_qlen`"),
        ({"keep_prob": 0.0}, DENSE, ValueError, "`keep_prob` must be"),
        ({"sparse_mode": 6}, DENSE, mst.UnsupportedError, "sparse_mode=6"),
        ({"next_tokens": 0}, (*DENSE, None, None, None, torch.zeros(2, 4).bool()), mst.UnsupportedError, "shows keys"),
        ({"next_tokens": 0}, (*DENSE, None, None, None, PADDED_PREFIX), mst.UnsupportedError, "shows keys"),
    ],
)
def test_refusals(attend, arguments, error, message):
    with pytest.raises(error, match=message):
        ops.FlashAttentionScore(1, **attend)(*arguments)


def test_ring_attention_is_refused():
    with pytest.raises(mst.UnsupportedError, match="ring attention"):
        ops.FlashAttentionScore(1).add_prim_attr("enable_ring_attention", True)(*DENSE)
