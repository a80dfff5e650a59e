"""Parallel execution on torch.distributed."""

import contextlib

from .._autograd import gradients, or_zeros


@contextlib.contextmanager
def backward_pass(weights, is_final):
    def run(roots, seeds, sources):
        targets = [*sources, *weights]
        grads = or_zeros(gradients(roots, seeds, targets, not is_final), targets)
        return grads[: len(sources)], grads[len(sources) :]

    yield run
