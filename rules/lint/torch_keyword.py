from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.linting import LintContext, Violation, lint
from ._habits import recorded_keywords, tensor_member

# torch's keywords, and what MindSpore calls each in one place or another.
_COUNTERPARTS = {
    "amsgrad": "use_amsgrad",
    "betas": "beta1",
    "bias": "has_bias",
    "device": "",
    "dilation": "dilations",
    "dim": "axis axes",
    "dims": "axis axes input_perm",
    "elementwise_affine": "",
    "embedding_dim": "embedding_size",
    "eps": "epsilon",
    "groups": "group",
    "in_features": "in_channels",
    "inplace": "",
    "keepdim": "keep_dims keepdims",
    "lr": "learning_rate",
    "negative_slope": "alpha",
    "nesterov": "use_nesterov",
    "num_embeddings": "vocab_size",
    "out_features": "out_channels",
    "padding_mode": "pad_mode",
    "requires_grad": "",
    "track_running_stats": "use_batch_statistics",
}


def _keywords(ctx: Analysis) -> list[ast.keyword]:
    return [each for each in ctx.facts.nodes(ast.keyword) if each.arg in _COUNTERPARTS and ctx.facts.reaches_mindspore]


@lint("MST802", _keywords)
def torch_keyword(node: ast.keyword, ctx: LintContext) -> Iterator[Violation]:
    """A layer, an operator or a tensor's method is given torch's keyword, which it does not have.

    The call raises `TypeError`. Some take torch's keywords, as `ops.sum(x, dim=1)` does, so each API's own were
    recorded from MindSpore 2.10.

    Bad:
        joined = ops.concat([ops.ones((2, 3)), ops.ones((2, 3))], dim=1)

    Good:
        joined = ops.concat([ops.ones((2, 3)), ops.ones((2, 3))], axis=1)
    """
    call = ctx.facts.parent(node)
    if not isinstance(call, ast.Call):
        return
    api = ctx.facts.api(call.func) or ctx.called_api(call)
    name = api or f"Tensor.{getattr(call.func, 'attr', '')}"
    taken = recorded_keywords().get(name, "*").split()
    if "*" in taken or node.arg in taken or ctx.facts.is_guarded(call) or not (api or tensor_member(ctx, call)):
        return
    meant = next((each for each in _COUNTERPARTS[str(node.arg)].split() if each in taken), None)
    others = f"It takes {', '.join(f'`{each}`' for each in taken) or 'no keyword'}."
    yield Violation(node, f"`{name}` has no `{node.arg}` in MindSpore 2.10", f"Use `{meant}`." if meant else others)
