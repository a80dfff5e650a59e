"""A converted model's training step against the same model written by hand in plain PyTorch."""

import functools

import step_models
import torch
import turns
from step_models import by_hand

import mstorch.runtime as mst


def compare(converted, name, size, options, variants=()):
    (width, depth, *rest), shape = step_models.SIZES[size][name]
    arguments = width, max(depth, 2) if "compiled" in variants else depth, *rest  # a lone member is no block
    batch = [torch.as_tensor(array) for array in step_models.batch(shape)]
    ours, theirs = getattr(converted, name)(*arguments), getattr(by_hand, name)(*arguments)
    theirs.load_state_dict(ours.state_dict())
    if "compiled" in variants:
        torch.compiler.reset()
        mst.compile_blocks(ours, options.backend)  # what `mstorch run --compile` does
        for block in theirs.blocks:
            block.compile(backend=options.backend)
    own_step = [converted.WrittenStep] if "own step cell" in variants else []
    steps = [
        functools.partial(converted.training_step(ours, *own_step), *batch),
        turns.without_modes(functools.partial(by_hand.training_step(theirs), *batch)),
    ]
    if "bf16" in variants:
        steps = [torch.autocast(options.device, torch.bfloat16)(step) for step in steps]
    for _ in range(2):  # a ratio means nothing unless both sides train alike
        torch.testing.assert_close(*(step() for step in steps), rtol=1e-2 if "bf16" in variants else 1e-3, atol=0)
    title = ", ".join(filter(None, [name, size == "small" and size, *variants]))
    line = turns.row(
        title, turns.in_turns(*steps, options.seconds, clock=turns.clock(options)), 1.05 if size == "small" else 1.03
    )
    if options.device == "cuda":
        theirs.zero_grad()  # or the last step's gradients would not count
        line += f", peak memory {turns.peak_memory(steps[0]) / turns.peak_memory(steps[1]):.2f}"
        line += f", {turns.host_waits(steps[0])} host waits"
    print(line, flush=True)


def main():
    options, variants = turns.set_up(__doc__)
    converted = step_models.converted()
    sizes = ["small"] if options.small else [options.device, "small"]
    rows = [(size, each) for each in variants for size in sizes]
    for size, each in [*rows, (sizes[0], ["own step cell"])]:
        for name in step_models.SIZES[size]:
            compare(converted, name, size, options, each)


if __name__ == "__main__":
    main()
