"""A converted model's training step against the same model written by hand in plain PyTorch."""

import argparse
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="cuda adds both options below")
    parser.add_argument("--bf16", action="store_true", help="also under autocast")
    parser.add_argument("--compile", action="store_true", help="also compiled block by block")
    parser.add_argument("--backend", default="inductor", help="for the compiled rows")
    parser.add_argument("--small", action="store_true", help="only small sizes, which is quick")
    parser.add_argument("--seconds", type=float, default=8, help="for each comparison")
    options = parser.parse_args()
    on_cuda = options.device == "cuda"
    if on_cuda and not torch.cuda.is_available():
        parser.error("torch sees no CUDA device")
    turns.set_default_device(options.device)
    torch.set_grad_enabled(False)  # as a converted script does
    turns.keep_freed_memory()
    converted = step_models.converted()
    dtypes = [[], ["bf16"]] if options.bf16 or on_cuda else [[]]
    modes = [[], ["compiled"]] if options.compile or on_cuda else [[]]
    sizes = ["small"] if options.small else [options.device, "small"]
    rows = [(size, dtype + mode) for mode in modes for dtype in dtypes for size in sizes]
    for size, variants in [*rows, (sizes[0], ["own step cell"])]:
        for name in step_models.SIZES[size]:
            compare(converted, name, size, options, variants)


if __name__ == "__main__":
    main()
