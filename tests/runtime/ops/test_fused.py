"""The fused calls equal their formulas in every order of derivative, and take the kernel only where that does."""

import math
from unittest import mock

import pytest
import torch
import torch.nn.functional as F

import mstorch.runtime as mst
from mstorch.runtime._state import masks

from ...support import FIXTURES, converted_tree, read_tree, run_in_process, write_tree
from ...test_programs import check

Q, K, V = torch.randn(3, 2, 2, 3, 4, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
CAUSAL = torch.ones(3, 3, dtype=torch.bool).triu(1)
PADDED = CAUSAL | torch.tensor([[False], [True], [False]])


def attend(x, **options):
    return mst.fused.scaled_dot_product_attention(x, x * K, V, scale=0.5, **options)


def formula(x, bias=0, masked_fill=(CAUSAL & False, 0)):
    return (x @ (x * K).mT * 0.5 + bias).masked_fill(*masked_fill).softmax(-1) @ V


def bias(mask, fill):
    return torch.zeros(3, 3, dtype=torch.float64).masked_fill(mask, fill)


def derivatives(function):
    x = Q.clone().requires_grad_()
    found = [function(x), *torch.autograd.grad(function(x).sin().sum(), x)]
    for _ in range(3):
        found += torch.autograd.grad((found[-1] if len(found) > 2 else found[0]).sin().sum(), x, create_graph=True)
    return [*found, torch.func.jvp(function, (Q,), (K,))[1]]


@pytest.fixture
def kernel(monkeypatch):
    monkeypatch.setattr(masks, "_SCORES_WORTH_A_LOOK", 0)
    with mock.patch.object(F, "scaled_dot_product_attention", wraps=F.scaled_dot_product_attention) as spy:
        yield spy


@pytest.mark.parametrize(
    ("options", "is_fused"),
    [
        ({}, True),
        ({"bias": bias(CAUSAL, -math.inf)}, True),
        ({"bias": K[0, 0, 0, :3].clone().requires_grad_()}, True),
        ({"masked_fill": (CAUSAL, -1e4)}, True),
        ({"bias": bias(PADDED, -1e30)}, False),
        ({"bias": bias(PADDED, -math.inf)}, False),
        ({"masked_fill": (PADDED, -1e9)}, False),
        ({"masked_fill": (CAUSAL, 0.0)}, False),
        ({"bias": CAUSAL}, False),
        ({"bias": bias(CAUSAL, -9.0).expand(5, 1, 1, 3, 3)}, False),
    ],
)
def test_masks(options, is_fused, kernel):
    expected = derivatives(lambda x: formula(x, **options))
    torch.testing.assert_close(derivatives(lambda x: attend(x, **options)), expected, equal_nan=True)
    assert kernel.called == is_fused


@pytest.mark.parametrize("changed", [None, (0, 0), (5, 6), (130, 3), (129, 129), (128, 129), (3, 130)], ids=str)
@pytest.mark.parametrize("is_bias", [False, True])
def test_only_a_mask_that_is_causal_everywhere_is_taken_for_that(changed, is_bias, kernel):
    x = torch.randn(1, 131, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0), requires_grad=True)
    mask = torch.ones(131, 131, dtype=torch.bool).triu(1)
    if changed:
        mask[changed] ^= True
    options = {"bias": mask.double() * -1e4} if is_bias else {"masked_fill": (mask, -1e4)}
    scores = x @ x.mT + options["bias"] if is_bias else (x @ x.mT).masked_fill(mask, -1e4)
    both = mst.fused.scaled_dot_product_attention(x, x, x, scale=1.0, **options), scores.softmax(-1) @ x
    torch.testing.assert_close(*((y, *torch.autograd.grad(y.sin().sum(), x, create_graph=True)) for y in both))
    assert (kernel.called and kernel.call_args.kwargs["is_causal"]) == (changed is None)


@pytest.mark.parametrize("is_bias", [False, True])
@pytest.mark.parametrize("scale", [-0.5, 0.0, 1e4], ids=["negative", "zero", "scores outweigh the mask"])
def test_a_causal_mask_at_any_scale(scale, is_bias):
    query, key = torch.randn(2, 1, 131, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    mask, scores = torch.ones(131, 131, dtype=torch.bool).triu(1), query @ key.mT * scale
    options = {"bias": mask.double() * -1e4} if is_bias else {"masked_fill": (mask, -1e4)}
    weights = (scores + options["bias"] if is_bias else scores.masked_fill(mask, -1e4)).softmax(-1)
    torch.testing.assert_close(
        mst.fused.scaled_dot_product_attention(query, key, key, scale=scale, **options), weights @ key
    )


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_values_that_are_not_finite_show_unless_they_are_masked(value, kernel):
    spoilt, last = Q.float().abs().index_fill(2, torch.tensor([2]), value), torch.tensor([False, False, True])
    fine, fused = K.float().abs(), mst.fused.scaled_dot_product_attention
    assert fused(spoilt, fine, fine, scale=1.0)[:, :, 2].isnan().all()
    expected = (fine @ spoilt.mT).masked_fill(last, -1e9).softmax(-1) @ fine
    torch.testing.assert_close(fused(fine, spoilt, fine, scale=1.0, masked_fill=(last, -1e9)), expected)


@pytest.mark.parametrize("name", ["rms_norm", "layer_norm"])
def test_norms_to_the_third_derivative(name):
    def spelled(x):
        x = x - x.mean(-1, keepdim=True) if name == "layer_norm" else x
        return x * (x.square().mean(-1, keepdim=True) + 0.1).rsqrt() * K[0, 0, 0]

    fused = getattr(mst.fused, name)
    torch.testing.assert_close(derivatives(lambda x: fused(x, eps=0.1, weight=K[0, 0, 0])), derivatives(spelled))


def test_layers_are_called_whenever_that_could_show(kernel):
    softmax, dropout, seen = mst.nn.Softmax(), mst.nn.Dropout(p=0.5), []
    with softmax.register_forward_hook(lambda layer, inputs, output: seen.append(output) or output * 2):
        torch.testing.assert_close(attend(Q, softmax=softmax, dropout=dropout), formula(Q) * 2)
    assert seen[0].shape == (2, 2, 3, 3)
    assert not torch.allclose(attend(Q, softmax=mst.nn.Softmax(2)), formula(Q))
    torch.manual_seed(0)
    dropped = attend(Q, softmax=softmax, dropout=dropout.train())
    torch.manual_seed(0)
    torch.testing.assert_close(dropped, F.dropout(seen[0], 0.5) @ V)
    assert not kernel.called
    torch.testing.assert_close(attend(Q, softmax=softmax, dropout=dropout.eval()), formula(Q))
    assert kernel.called


def test_the_kernel_gives_mindspores_values_under_masks(kernel, tmp_path):
    program = FIXTURES / "programs" / "spelled_out.py"
    check(program, run_in_process(write_tree(tmp_path, converted_tree(read_tree(program))) / "main.py"))
    assert any(call.args[3] is not None for call in kernel.call_args_list)


def test_recomputed(kernel):
    softmax = mst.nn.Softmax()
    recomputed = lambda x: mst.recompute(attend, x, softmax=softmax, masked_fill=(CAUSAL, -1e9))  # noqa: E731
    expected = mst.grad(lambda x: formula(x, masked_fill=(CAUSAL, -1e9)))(Q)
    torch.testing.assert_close(mst.grad(recomputed)(Q), expected)
    assert kernel.call_count == 2


def test_in_one_graph(monkeypatch):
    monkeypatch.setattr(masks, "_SCORES_WORTH_A_LOOK", 0)
    softmax = mst.nn.Softmax()

    def both(x):
        return mst.fused.layer_norm(attend(x, softmax=softmax) + attend(x, bias=bias(PADDED, -1e30)), eps=0.1).sin()

    torch.testing.assert_close(mst.grad(torch.compile(both, backend="eager", fullgraph=True))(Q), mst.grad(both)(Q))
