"""Ascend's fused primitives have no CPU kernels, so each is compared with a formula written as plain loops."""

import itertools

import numpy as np

from ..case import case, floats, given

IMPORTS = "from mindspore.ops.auto_generate import FlashAttentionScore, GroupedMatmul, GroupedMatmulV4"
GENERATED = "from mindspore.ops import auto_generate as gen"
COMPRESSED = "Tensor(~np.tri(2048, dtype=bool))"
SMALL_TRIANGLE = "Tensor(np.triu(np.full((128, 128), -10000, np.float32), 1))"


def attend(query, keys, values, scale, bias=0):
    scores = np.exp(keys @ query * scale + bias)
    return scores / scores.sum() @ values


def flash(q, k, v, scale=1.0, sees=lambda b, i, j: True, shift=None):
    """In the layout BNSD."""
    output = np.zeros_like(q)
    for b, n, i in np.ndindex(q.shape[:3]):
        shared = n // (q.shape[1] // k.shape[1])
        seen = [j for j in range(k.shape[2]) if sees(b, i, j)]
        bias = 0 if shift is None else shift[0, n, i, seen] * scale
        output[b, n, i] = attend(q[b, n, i], k[b, shared, seen], v[b, shared, seen], scale, bias)
    return output


def in_layout(layout):
    """Four query heads share two key heads of size two."""
    axes = layout.replace("H", "ND")

    def shape(heads, length):
        return [{"B": 2, "N": heads, "S": length, "D": 2, "H": heads * 2}[axis] for axis in layout]

    def formula(q, k, v):
        split = [x.reshape(*x.shape[:2], -1, 2) if "H" in layout else x for x in (q, k, v)]
        output = flash(*(np.einsum(f"{axes}->BNSD", x) for x in split), scale=0.5)
        return np.einsum(f"BNSD->{axes}", output).reshape(q.shape)

    return case(
        "_, _, _, output = self.op(q, k, v)\noutput",
        op=f"FlashAttentionScore(4, scale_value=0.5, input_layout={layout!r})",
        q=floats(*shape(4, 3)),
        k=floats(*shape(2, 2)),
        v=floats(*shape(2, 2)),
        prelude=IMPORTS,
        numpy=formula,
    )


def masked(options, formula, queries=3, **inputs):
    return case(
        f"ops.flash_attention_score(q, k, v, 2, input_layout='BNSD', {options})",
        q=floats(2, 2, queries, 2),
        k=floats(2, 2, 3, 2),
        v=floats(2, 2, 3, 2),
        numpy=formula,
        **inputs,
    )


def packed(layout, options, mask, rows, keys, sees, shift=False):
    """Two heads share one of keys. In TH, the values' heads are narrower, and the shift is added after scaling."""
    is_joined = layout == "TH"

    def formula(q, k, v, s=None):
        q, k, v = (x.reshape(len(x), heads, -1) for x, heads in [(q, 2), (k, 1), (v, 1)])
        parts = [np.split(x, np.cumsum(sizes)[:-1]) for x, sizes in [(q, rows), (k, keys), (v, keys)]]
        output = []
        for b, (queries, own_keys, values) in enumerate(zip(*parts)):  # noqa: B905
            for i, n in np.ndindex(queries.shape[:2]):
                seen = [j for j in range(keys[b]) if sees(i, j, keys[b] - rows[b])]
                bias = s[b, n, i, seen] * (1 if is_joined else 0.5) if shift else 0
                output.append(attend(queries[i, n], own_keys[seen, 0], values[seen, 0], 0.5, bias))
        return np.reshape(output, (len(q), -1) if is_joined else q.shape)

    ends = [list(sizes) if is_joined else np.cumsum(sizes).tolist() for sizes in (rows, keys)]
    return case(
        f"self.op(q, k, v, {'s' if shift else None}, None, None, {mask}, None, Tensor({ends[0]}), {ends[1]})[3]",
        op=f"FlashAttentionScore(2, scale_value=0.5, input_layout={layout!r}, {options})",
        q=floats(sum(rows), *([4] if is_joined else [2, 2])),
        k=floats(sum(keys), *([2] if is_joined else [1, 2])),
        v=floats(sum(keys), *([1] if is_joined else [1, 2])),
        **({"s": floats(len(rows), 2, 3, 3)} if shift else {}),
        prelude=IMPORTS,
        host=True,
        numpy=formula,
    )


def softmax_statistics(q, k):
    scores = np.where(np.tri(3, dtype=bool), q @ k.swapaxes(2, 3), -np.inf)
    peaks = scores.max(-1, keepdims=True)
    return [peaks.repeat(8, -1), np.exp(scores - peaks).sum(-1, keepdims=True).repeat(8, -1)]


def gradients_for_two_keys(q, k, v, dy):
    """The softmax is that over all the keys."""
    weights = np.exp(q @ k.swapaxes(1, 2))
    weights /= weights.sum(-1, keepdims=True)
    gains = dy @ v.swapaxes(1, 2)
    slopes = (weights * (gains - (weights * gains).sum(-1, keepdims=True)))[..., :2]
    return slopes @ k[:, :2], slopes.swapaxes(1, 2) @ q, weights[..., :2].swapaxes(1, 2) @ dy


def dropped(q, k, v, bits):
    weights = np.exp(q @ k.swapaxes(2, 3))
    return weights / weights.sum(-1, keepdims=True) * np.unpackbits(bits, -1, bitorder="little") / 0.8 @ v


def cached(cache, tokens, slots):
    for token, slot in zip(tokens.reshape(len(slots), *cache.shape[2:]), slots):  # noqa: B905
        if slot >= 0:
            cache.reshape(-1, *cache.shape[2:])[slot] = token
    return cache


def paged(q, k, v, tables, lengths, alibi=None):
    queries = q.reshape(2, 4, 2)
    output = np.zeros_like(queries)
    for b, n in np.ndindex(2, 4):
        places = [(tables[b, j // 2], j % 2, n // 2) for j in range(lengths[b])]
        keys, values = (np.array([cache[place] for place in places]) for cache in (k, v))
        output[b, n] = attend(queries[b, n], keys, values, 0.5, 0 if alibi is None else alibi[b, n, 0, : lengths[b]])
    return output.reshape(q.shape)


def chunked(q, k, tables, lengths, sees, width=2, v=None, alibi=None, **masks):
    """The first sequence has two queries, and the second one."""
    k = k.reshape(3, 2, 2, 2)
    v, output = k if v is None else v.reshape(k.shape), np.zeros((3, 4, width), q.dtype)
    for (token, (b, behind)), n in itertools.product(enumerate([(0, 1), (0, 0), (1, 0)]), range(4)):
        seen = [j for j in range(lengths[b]) if sees(token, j, lengths[b] - 1 - behind, **masks)]
        keys, values = (np.array([cache[tables[b, j // 2], j % 2, n // 2] for j in seen]) for cache in (k, v))
        bias = 0 if alibi is None else alibi[token, seen]
        output[token, n] = attend(q.reshape(3, 4, 2)[token, n], keys, values[:, :width], 0.5, bias)
    return output.reshape(*q.shape[:-1], -1)


def continued(cache, update, starts, members):
    for sequence, start, member in zip(update, starts, members):  # noqa: B905
        if start >= 0:
            cache[member, :, start : start + sequence.shape[1]] = sequence
    return cache


def by_expert(x, w, experts, b=None):
    output = np.zeros((len(x), w.shape[-1]), x.dtype)
    for row, expert in enumerate(experts):
        output[row] = x[row] @ w[expert] + (0 if b is None else b[expert])
    return [output]


def grouped(code, groups, formula, **inputs):
    inputs = {"x": floats(4, 2), "w": floats(3, 2, 2), "groups": given(groups, "int64"), **inputs}
    return case(code, prelude=IMPORTS, host=True, numpy=formula, **inputs)


def inferring(op, arguments, sees, queries=3, shift=False, **inputs):
    """`sees` also gets the named inputs. The scale is a half, and two heads share one of keys."""

    def formula(q, k, v, s=None, **named):
        output = np.zeros_like(q)
        for b, n, i in np.ndindex(q.shape[:3]):
            if seen := [j for j in range(k.shape[2]) if sees(b, i, j, **named)]:
                output[b, n, i] = attend(
                    q[b, n, i], k[b, 0, seen], v[b, 0, seen], 0.5, s[0, n, i, seen] if shift else 0
                )
        return output

    name, _, options = op.partition(" ")
    inputs |= {"s": floats(1, 2, queries, 4)} if shift else {}
    return case(
        f"self.op(q, {arguments}){'[0]' * name.startswith('Fused')}",
        op=f"gen.{name}(num_heads=2, num_key_value_heads=1, scale_value=0.5, input_layout='BNSD', {options})",
        q=floats(2, 2, queries, 2),
        k=floats(2, 1, 4, 2),
        v=floats(2, 1, 4, 2),
        prelude=GENERATED,
        numpy=formula,
        **inputs,
    )


def quantised_cache(q, k, v, scale, offset):
    keys, values = ((x + offset[index]) * scale[index] for index, x in enumerate((k, v)))
    return np.array([[attend(q[b, 0], keys[b], values[b], 1.0)] for b in range(2)], q.dtype)


ENDS = {"rows": given([2, 3], "int64"), "keys": given([4, 3], "int64")}
SPARSE = given([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0]], "bool")
HIDDEN = [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
PAGES = {
    "k": floats(3, 2, 2, 2),
    "v": floats(3, 2, 2, 2),
    "tables": given([[2, 0], [1, -1]], "int32"),
    "lengths": given([3, 2], "int32"),
}

CASES = [
    inferring("PromptFlashAttention", "k, v, None, None, None, s", lambda b, i, j: True, shift=True),
    inferring("PromptFlashAttention", "k, v, mask", lambda b, i, j, mask: j <= i and not mask[i, j], mask=SPARSE),
    inferring("PromptFlashAttention sparse_mode=1", "k, v, mask", lambda b, i, j, mask: not mask[i, j], mask=SPARSE),
    inferring("PromptFlashAttention sparse_mode=2", f"k, v, {COMPRESSED}", lambda b, i, j: j <= i),
    inferring(
        "PromptFlashAttention sparse_mode=3",
        f"k, v, {COMPRESSED}, rows, keys",
        lambda b, i, j, rows, keys: i < rows[b] and keys[b] - j >= rows[b] - i,
        **ENDS,
    ),
    inferring(
        "FusedInferAttentionScore sparse_mode=4, pre_tokens=1, next_tokens=0",
        f"[k], [v], s, {COMPRESSED}",
        lambda b, i, j: j in (i, i + 1),
        shift=True,
    ),
    inferring(
        "FusedInferAttentionScore",
        "[k], [v], None, None, rows, keys",
        lambda b, i, j, rows, keys: j < keys[b],
        1,
        **ENDS,
    ),
    inferring(
        "IncreFlashAttention",
        "[k], [v], mask, (4, 3), s",
        lambda b, i, j, mask: j < 4 - b and not mask[b, j],
        queries=1,
        shift=True,
        mask=given([[0, 1, 0, 0], [1, 0, 0, 0]], "bool"),
    ),
    case(
        "gen.IncreFlashAttention(1)(q, [k], [v], None, None, None, None, None, None, None, None, scale, offset)",
        q=floats(2, 1, 2),
        k=given([[[1, -2], [0, 1]], [[2, 1], [-1, 0]]], "int8"),
        v=given([[[3, 1], [-4, 2]], [[0, 5], [1, 1]]], "int8"),
        scale=floats(2, 2),
        offset=floats(2, 2),
        prelude=GENERATED,
        numpy=quantised_cache,
    ),
    *map(in_layout, ("BSH", "BNSD", "SBH", "BSND")),
    masked("next_tokens=0", flash),
    masked(
        "attn_mask=mask, scalar_value=0.3",
        lambda q, k, v, mask: flash(q, k, v, 0.3, lambda b, i, j: not mask[i, j]),
        mask=given(HIDDEN, "uint8"),
    ),
    masked(
        "attn_mask=mask, sparse_mode=1, next_tokens=0",
        lambda q, k, v, mask: flash(q, k, v, sees=lambda b, i, j: not mask[b, 0, i, j]),
        queries=2,
        mask=given([[HIDDEN[:2]], [HIDDEN[1:]]], "bool"),
    ),
    masked(
        "attn_mask=mask, pre_tokens=1, next_tokens=0",
        lambda q, k, v, mask: flash(q, k, v, sees=lambda b, i, j: i - 1 <= j <= i),
        mask=given(HIDDEN, "bool"),
    ),
    *(
        masked(
            f"attn_mask={COMPRESSED}, sparse_mode={mode}",
            lambda q, k, v, ahead=ahead: flash(q, k, v, sees=lambda b, i, j: j <= i + ahead),
            queries=queries,
        )
        for mode, queries, ahead in [(2, 2, 0), (2, 4, 0), (3, 2, 1), (3, 3, 0)]
    ),
    masked(
        "real_shift=shift, scalar_value=0.5",
        lambda q, k, v, shift: flash(q, k, v, 0.5, shift=shift),
        shift=floats(1, 2, 3, 3),
    ),
    masked(
        f"real_shift=shift, attn_mask={COMPRESSED}, sparse_mode=2",
        lambda q, k, v, shift: flash(q, k, v, sees=lambda b, i, j: j <= i, shift=shift),
        shift=floats(1, 2, 3, 3),
    ),
    masked(
        f"attn_mask={COMPRESSED}, sparse_mode=4, pre_tokens=1, next_tokens=0",
        lambda q, k, v: flash(q, k, v, sees=lambda b, i, j: j in (i, i + 1)),
        queries=2,
    ),
    masked(
        "attn_mask=mask, sparse_mode=5, prefix=(2, 0)",
        lambda q, k, v, mask: flash(q, k, v, sees=lambda b, i, j: j <= i or j < (2, 0)[b]),
        mask=given([[[[0, 0, 1], [0, 0, 1], [0, 0, 0]]], [[[0, 1, 1], [0, 0, 1], [0, 0, 0]]]], "uint8"),
    ),
    case(
        "ops.flash_attention_score(q, k, v, 1, drop_mask=bits, keep_prob=0.8, input_layout='BNSD')",
        q=floats(1, 1, 2, 2),
        k=floats(1, 1, 8, 2),
        v=floats(1, 1, 8, 2),
        bits=given([[[[0b11010011], [0b01111110]]]], "uint8"),
        numpy=dropped,
    ),
    case(
        f"[x + 0 for x in self.op(q, k, k, None, None, None, {COMPRESSED})[:2]]",
        op="FlashAttentionScore(2, input_layout='BNSD', sparse_mode=2)",
        q=floats(1, 2, 3, 2),
        k=floats(1, 1, 3, 2),
        prelude=IMPORTS,
        grad=False,
        numpy=softmax_statistics,
    ),
    case(
        "peaks, sums, unused, y = gen.FlashAttentionScore(1)(q, k, v)\n"
        "gen.FlashAttentionScoreGrad(1)(q, k[:, :2], v[:, :2], dy, None, None, None, None, peaks, sums, unused, y)[:3]",
        **{name: floats(2, 3, 2) for name in ("q", "k", "v", "dy")},
        prelude=GENERATED,
        grad=False,
        numpy=gradients_for_two_keys,
    ),
    packed("TND", "", None, (1, 2), (2, 3), lambda i, j, surplus: True),
    packed("TND", "sparse_mode=2", COMPRESSED, (2, 3), (2, 3), lambda i, j, surplus: j <= i, shift=True),
    packed("TND", "sparse_mode=3", COMPRESSED, (2, 2, 0), (3, 2, 0), lambda i, j, surplus: j <= i + surplus),
    packed("TND", "sparse_mode=8, next_tokens=0", COMPRESSED, (3, 2), (3, 2), lambda i, j, surplus: j <= i),
    packed("TH", "", SMALL_TRIANGLE, (3, 2), (3, 2), lambda i, j, surplus: j <= i, shift=True),
    case(
        "self.op(k, v, self.keys, self.values, slots)\nself.keys + 0, self.values + 0",
        op="ops.ReshapeAndCache()",
        keys="Parameter(ops.zeros((3, 2, 2, 2)), requires_grad=False)",
        values="Parameter(ops.zeros((3, 2, 2, 2)), requires_grad=False)",
        k=floats(1, 3, 4),
        v=floats(1, 3, 4),
        slots=given([3, -1, 0], "int32"),
        grad=False,
        host=True,
        numpy=lambda k, v, slots, weights: (cached(weights["keys"], k, slots), cached(weights["values"], v, slots)),
    ),
    case(
        "ops.ReshapeAndCache()(k, None, cache, None, slots).shape, cache",
        k=floats(2, 1, 2),
        cache=floats(2, 2, 1, 2),
        slots=given([2, 1], "int32"),
        grad=False,
        host=True,
        numpy=lambda k, cache, slots: (k.shape, cached(cache, k, slots)),
    ),
    *(
        case("self.op(q, k, v, tables, lengths)", op="ops.PagedAttention(4, 0.5, 2)", q=q, **PAGES, numpy=paged)
        for q in (floats(2, 4, 2), floats(2, 1, 8))
    ),
    *(
        case(
            "self.op(q, k, v, tables, lengths, None, None, alibi)",
            op="ops.PagedAttentionMask(4, 0.5, 2)",
            q=floats(2, 4, 2),
            **PAGES,
            alibi=floats(2, 4, 1, width),
            numpy=paged,
        )
        for width in (3, 5)
    ),
    case(
        "self.op(q, k, v, tables, lengths, None, None, mask, Tensor([2, 1]), alibi)",
        op="ops.PagedAttention(4, 0.5, 2)",
        q=floats(1, 3, 8),
        **PAGES,
        mask=given([[0, -10000, 0, 0], [0, 0, 0, 0], [-10000, 0, 0, 0]]),
        alibi=floats(3, 4),
        grad=False,
        host=True,
        numpy=lambda **named: chunked(sees=lambda token, j, own, mask: not mask[token, j], **named),
    ),
    case(
        "self.op(q, k, k, tables, lengths, None, None, None, Tensor([2, 1]))",
        op="ops.PagedAttention(4, 0.5, 2, mask_mode='TRAPEZOIDAL', mla_v_dim=1)",
        q=floats(3, 8),
        k=floats(3, 2, 4),
        tables=PAGES["tables"],
        lengths=PAGES["lengths"],
        host=True,
        numpy=lambda **named: chunked(sees=lambda token, j, own: j <= own, width=1, **named),
    ),
    case(
        "self.op(q, k, v, tables, lengths, None, None, ops.zeros((1, 1)), Tensor([1, 1]))",
        op="ops.PagedAttention(4, 0.5, 2)",
        q=floats(2, 8),
        **PAGES,
        host=True,
        numpy=paged,
    ),
    case(
        "gen.reshape_and_cache(k, None, cache, None, slots).shape, cache",
        k=floats(2, 4),
        cache=floats(2, 2, 4),
        slots=given([3, 0], "int32"),
        prelude=GENERATED,
        grad=False,
        host=True,
        numpy=lambda k, cache, slots: (k.shape, cached(cache, k, slots)),
    ),
    *(
        case(
            f"inner.{name}()(cache, x, starts, Tensor([2, 0, 3]), Tensor([2, 3]), Tensor([3]), Tensor([3]))\ncache",
            cache=floats(3, 2, 3, 2),
            x=floats(2, 2, count, 2),
            starts=given(starts, "int64"),
            prelude="from mindspore.ops.operations import _inner_ops as inner",
            grad=False,
            host=True,
            numpy=lambda cache, x, starts, members=members: continued(cache, x, starts, members),
        )
        for name, count, starts, members in [
            ("PromptKVCache", 2, [0, 1], [2, 0]),
            ("DecoderKVCache", 1, [-1, 2], [0, 1]),
        ]
    ),
    grouped(
        "GroupedMatmul(split_item=3, group_type=0)([x], [w], None, None, None, None, None, groups)",
        [1, 1, 4],
        lambda x, w, groups: by_expert(x, w, [0, 2, 2, 2]),
    ),
    grouped(
        "GroupedMatmul(3, 0, transpose_b=True)([x], [w], [b], group_list=groups)",
        [2, 3, 4],
        lambda x, w, groups, b: by_expert(x, w.swapaxes(1, 2), [0, 0, 1, 2], b),
        b=floats(3, 2),
    ),
    *(
        grouped(
            f"GroupedMatmulV4()([x], [w], group_list=groups, split_item=3, group_type=0, group_list_type={kind})",
            groups,
            lambda x, w, groups: by_expert(x, w, [0, 1, 1]),
        )
        for kind, groups in [(0, [1, 3, 3]), (1, [1, 2, 0])]
    ),
    *(
        case(code, x=floats(2, 2, 2), y=floats(2, 2), w=floats(2, 3), b=floats(3), prelude=IMPORTS, numpy=formula)
        for code, formula in [
            ("GroupedMatmulV4()([x, y], [w, w], [b, -b])", lambda x, y, w, b: [x @ w + b, y @ w - b]),
            ("GroupedMatmul(transpose_a=True)([x, y], [w, y])", lambda x, y, w, b: [x.swapaxes(1, 2) @ w, y.T @ y]),
        ]
    ),
]
