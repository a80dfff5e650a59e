"""Ascend's rotary embeddings, norms and routing to experts, against formulas written as plain loops."""

import numpy as np

from ..case import case, floats, given

GENERATED = "from mindspore.ops import auto_generate as gen"


def fused(code, formula, **inputs):
    return case(code, prelude=GENERATED, numpy=formula, **inputs)


def rotated(x, cos, sin, neighbours):
    output, half = np.zeros_like(x), x.shape[-1] // 2
    for pair in range(half):
        a, b = (2 * pair, 2 * pair + 1) if neighbours else (pair, pair + half)
        output[..., a] = x[..., a] * cos[..., a] - x[..., b] * sin[..., a]
        output[..., b] = x[..., b] * cos[..., b] + x[..., a] * sin[..., b]
    return output


def rotary(cos_format, tokens, numbers, rows, table=None, heads=((8,), (4,))):
    """Token by token, `rows` names the row of the angles. They are those of `table`, or else of six positions."""
    picked = list(table or range(6))

    def formula(q, k, ids):
        angles = np.outer(picked, [1, 0.5, 0.3, 0.1])[rows, None]
        turned = (rotated(x.reshape(len(rows), -1, 4), np.cos(angles), np.sin(angles), cos_format % 2) for x in (q, k))
        return tuple(y.reshape(x.shape) for x, y in zip((q, k), turned))  # noqa: B905

    return case(
        f"angles = Tensor(np.outer({picked}, [1, 0.5, 0.3, 0.1]), ms.float32)\n"
        "self.op(q, k, ops.cos(angles), ops.sin(angles), ids)",
        op=f"ops.ApplyRotaryPosEmb({cos_format})",
        q=floats(*tokens, *heads[0]),
        k=floats(*tokens, *heads[1]),
        ids=given(numbers, "int32"),
        numpy=formula,
    )


def added_and_normalised(x, y, gamma):
    scale = 1 / np.sqrt(np.mean((x + y) ** 2, -1, keepdims=True) + 0.1)
    return (x + y) * scale * gamma, scale, x + y


def by_expert(experts):
    """The flat places of the choices, in the order of their experts."""
    return sorted(range(experts.size), key=lambda choice: experts.flat[choice])


def permuted(x, experts, count=None):
    order, k = by_expert(experts), experts.size // len(x)
    return x[[choice // k for choice in order[:count]]], np.int32([order.index(each) for each in range(experts.size)])


def unpermuted(x, places, probs):
    output = np.zeros((len(probs), x.shape[1]), x.dtype)
    for token, choice in np.ndindex(probs.shape):
        if (place := places[token * probs.shape[1] + choice]) < len(x):
            output[token] += x[place] * probs[token, choice]
    return output


def routed(x, rows, experts):
    order = by_expert(experts)
    sources = [rows.flat[choice] for choice in order]
    places = np.int32([sources.index(row) for row in range(rows.size)])
    return x[[row % len(x) for row in sources[:4]]], places, np.sort(experts, None)


def seated(x, experts):
    output, places, counts = np.zeros((4, 2, x.shape[1]), x.dtype), [], np.zeros(4, np.int32)
    for choice, expert in enumerate(experts.flat):
        places.append(expert * 2 + counts[expert] if counts[expert] < 2 else -1)
        if counts[expert] < 2:
            output[expert, counts[expert]] = x[choice // 2]
        counts[expert] += 1
    return output, np.int32(places), counts


def finalised(y, x1, x2, bias, scales, places, experts):
    output = x1 + x2
    for token, choice in np.ndindex(scales.shape):
        output[token] += scales[token, choice] * (y[places[token + choice * 3]] + bias[experts[token, choice]])
    return output


def dispatched(experts, drop_type):
    dispatch, combine = np.zeros((len(experts), 4, 2), np.int32), np.zeros_like(experts)
    for group in range(len(experts)):
        counts = [0] * 4
        for token, choice in sorted(np.ndindex(3, 2), key=lambda pair: pair[::-1] if drop_type else pair):
            expert = experts[group, token, choice]
            counts[expert] += 1
            combine[group, token, choice] = expert * 3 + (counts[expert] if counts[expert] <= 2 else 0)
            if counts[expert] <= 2:
                dispatch[group, expert, counts[expert] - 1] = token + 1
    return dispatch, combine


def gated(x, finished):
    shares = np.exp(x) / np.exp(x).sum(-1, keepdims=True)
    best = np.argsort(-shares, -1)[:, :2]
    rows = np.int32([[token, token + 3] for token in range(3)])
    return np.take_along_axis(shares, best, -1), np.int32(np.where(finished[:, None], 4, best)), rows


def in_best_groups(x):
    """Two of three groups, judged by their two best scores."""
    output = x.reshape(len(x), 3, -1).copy()
    for groups in output:
        groups[np.argmin([sum(sorted(group)[-2:]) for group in groups])] = 0
    return output.reshape(x.shape)


def chosen(x, bias, is_norm):
    scores = 1 / (1 + np.exp(-x))
    best = np.argsort(-in_best_groups(scores + bias), -1, kind="stable")[:, :4]
    weights = np.take_along_axis(scores, best, -1)
    return 1.5 * weights / weights.sum(-1, keepdims=True) if is_norm else weights, np.int32(best)


CHOICES = [[2, 0], [0, 1], [0, 2]]
TOKENS = {"x": floats(3, 2), "experts": given(CHOICES, "int32")}
PLACES = given([4, 0, 1, 3, 2, 5], "int32")
COUNTS = np.int32([3, 1, 2, 0])

CASES = [
    *(
        fused(
            f"{function}(x, cos, sin, {mode})",
            lambda x, cos, sin, mode=mode: rotated(x, cos, sin, mode),
            x=floats(1, 2, 2, 4),
            cos=floats(1, 2, 1, 4),
            sin=floats(1, 2, 1, 4),
        )
        for mode, function in enumerate(["ops.rotary_position_embedding", "gen.RotaryPositionEmbedding()"])
    ),
    rotary(0, (2, 1), [4, 1], [4, 1]),
    rotary(1, (2, 2), [3, 5], [3, 5, 3, 5]),
    rotary(2, (2, 1), [1, 0], [0, 1], table=[3, 5]),
    rotary(3, (2,), [4, 6], [0, 1], table=[3, 5], heads=((2, 4), (1, 4))),
    rotary(2, (1, 4), [1, 3], [0, 0, 1, 2]),
    rotary(2, (2, 2), [2, 1], [0, 1, 0, 1]),
    # As many rows as tokens: a table of positions, rows for prompts, and rows for sequences that go on.
    rotary(2, (4,), [1, 3], [0, 0, 1, 2], table=[0, 1, 2, 3]),
    rotary(2, (4,), [1, 3], [0, 1, 2, 3], table=[0, 0, 1, 2]),
    rotary(2, (4,), [3, 3], [0, 1, 2, 3], table=[2, 0, 1, 2]),
    *(
        fused(f"{function}(x, y, gamma, 0.1)", added_and_normalised, x=floats(2, 3), y=floats(2, 3), gamma=floats(3))
        for function in ("ops.add_rms_norm", "gen.AddRmsNorm()")
    ),
    fused("gen.Swiglu()(x, -2)", lambda x: x[:, :1] / (1 + np.exp(-x[:, :1])) * x[:, 1:], x=floats(2, 2, 3)),
    fused("ops.moe_token_permute(x, experts)", permuted, **TOKENS),
    fused("ops.moe_token_permute(x, experts)", permuted, x=floats(3, 2), experts=given([1, 0, 1], "int64")),
    fused("gen.MoeTokenPermute()(x, experts, 4)", lambda x, experts: permuted(x, experts, 4), **TOKENS),
    fused("ops.moe_token_unpermute(x, places)", lambda x, places: x[places], x=floats(6, 2), places=PLACES),
    fused("gen.MoeTokenUnpermute()(x, places, probs)", unpermuted, x=floats(5, 2), places=PLACES, probs=floats(3, 2)),
    fused("gen.MoeInitRouting()(x, rows, experts, 2)", routed, rows=given([[0, 3], [1, 4], [2, 5]], "int32"), **TOKENS),
    fused(
        "gen.MoeInitRoutingV2()(x, experts, 0, 0, 4, 0, 2, True)[:3]",
        lambda x, experts: (*permuted(x, experts), COUNTS),
        **TOKENS,
    ),
    fused(
        "ops.moe_init_routing_v2(x, experts, 5, 0, 4, 0, 1, False)",
        lambda x, experts: (*permuted(x, experts, 5), np.int32(COUNTS.cumsum())),
        **TOKENS,
    ),
    fused("ops.moe_init_routing_v2(x, experts, 0, 2, 4, 1, 0, True)", seated, **TOKENS),
    fused(
        "gen.MoeFinalizeRouting()(y, x1, x2, bias, scales, places, experts)",
        finalised,
        y=floats(6, 2),
        x1=floats(3, 2),
        x2=floats(3, 2),
        bias=floats(4, 2),
        scales=floats(3, 2),
        places=PLACES,
        experts=TOKENS["experts"],
    ),
    fused("gen.MoeComputeExpertTokens()(x, 4)", lambda x: np.int32([2, 2, 3, 5]), x=given([0, 0, 2, 3, 3], "int32")),
    *(
        case(
            f"ops.operations._inner_ops.TopKRouter()(experts, 2, 4, {drop_type})",
            experts=given([CHOICES, [[1, 3], [3, 1], [3, 1]]], "int32"),
            numpy=lambda experts, drop_type=drop_type: dispatched(experts, drop_type),
        )
        for drop_type in (0, 1)
    ),
    fused("gen.MoeGatingTopKSoftmax()(x, finished, 2)", gated, x=floats(3, 4), finished=given([0, 1, 0], "bool")),
    fused("ops.GroupTopk()(x, ops.arange(9), 3, 2, 2)\nx", in_best_groups, x=floats(2, 9), grad=False),
    *(
        fused(
            f"gen.FusedAddTopKDiv()(x, bias, 3, 2, 2, 4, 0, {is_norm}, 1.5)",
            lambda x, bias, is_norm=is_norm: chosen(x, bias, is_norm),
            x=floats(2, 9),
            bias=floats(9, low=0, high=1),
        )
        for is_norm in (True, False)
    ),
]
