"""The few steps that reach into autograd's graph. Every private torch name that the runtime needs for it is here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch


def gradients(
    roots: Sequence[torch.Tensor], seeds: Sequence[torch.Tensor], targets: Sequence[torch.Tensor], keep_graph: bool
) -> list[torch.Tensor | None]:
    """The gradient of each target, or None where the roots do not depend on it."""
    wanted = [target for target in targets if target.requires_grad]
    if not roots or not wanted:
        return [None] * len(targets)
    found = iter(torch.autograd.grad(roots, wanted, seeds, create_graph=keep_graph, allow_unused=True))
    return [next(found) if target.requires_grad else None for target in targets]


def or_zeros(grads: Sequence[torch.Tensor | None], targets: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    return [torch.zeros_like(x) if grad is None else grad for grad, x in zip(grads, targets, strict=True)]


def next_node_number() -> int:
    return int(torch.autograd._get_sequence_nr())  # type: ignore[attr-defined]


def cut_older_than(first_node: int, roots: Sequence[torch.Tensor]) -> None:
    """Make values computed before a gradient function constants, as MindSpore sees them.

    They carry a graph only when the caller left gradient mode on.
    """
    pending: list[Any] = [root.grad_fn for root in roots if root.grad_fn]
    seen = set(pending)
    while pending:
        node = pending.pop()
        if node._sequence_nr() < first_node:
            _block_once(node)
            continue
        for parent, _ in node.next_functions:
            if parent is not None and parent not in seen:
                seen.add(parent)
                pending.append(parent)


def _block_once(node: Any) -> None:
    def block(grads: tuple[torch.Tensor | None, ...]) -> tuple[torch.Tensor | None, ...]:
        handle.remove()
        return tuple(None if grad is None else torch.zeros_like(grad) for grad in grads)

    handle = node.register_prehook(block)
