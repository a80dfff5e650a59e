"""A converted step at 1,024 tokens, against a literal port by hand and one that is tuned with fused attention."""

import functools

import step_models
import torch
import turns
from step_models import by_hand

import mstorch.runtime as mst

# Each model's arguments, and the shape of its batch.
SIZES = {
    "small": {"ViT": ((16, 2), (1, 3, 96, 96)), "Gpt": ((16, 2, 144), (1, 144))},
    "cpu": {"ViT": ((128, 2), (2, 3, 256, 256)), "Gpt": ((128, 2, 1024), (2, 1024))},
    "cuda": {"ViT": ((512, 8), (16, 3, 256, 256)), "Gpt": ((512, 8, 1024), (16, 1024))},
}


def compare(converted, name, options, variants):
    arguments, shape = SIZES["small" if options.small else options.device][name]
    batch = [torch.as_tensor(array) for array in step_models.batch(shape)]
    title = ", ".join([name, *variants])
    for port, aim in (("literal", 0.85), ("tuned", 1.03)):
        ours, theirs = getattr(converted, name)(*arguments), getattr(by_hand, name)(*arguments)
        theirs.load_state_dict(ours.state_dict())
        for block in theirs.blocks:
            block.is_tuned = port == "tuned"
        if "compiled" in variants:
            torch.compiler.reset()
            mst.compile_blocks(ours, options.backend)
            for block in theirs.blocks:
                block.compile(backend=options.backend)
        steps = [
            functools.partial(converted.training_step(ours), *batch),
            turns.without_modes(functools.partial(by_hand.training_step(theirs), *batch)),
        ]
        if "bf16" in variants:
            steps = [torch.autocast(options.device, torch.bfloat16)(step) for step in steps]
        for _ in range(2):  # a ratio means nothing unless both sides train alike
            torch.testing.assert_close(*(step() for step in steps), rtol=1e-2 if "bf16" in variants else 1e-4, atol=0)
        line = turns.row(f"{title}, {port}", turns.in_turns(*steps, options.seconds, clock=turns.clock(options)), aim)
        theirs.zero_grad()  # or the last step's gradients would not count
        memory = turns.peak_memory(steps[0], options.device) / turns.peak_memory(steps[1], options.device)
        line += f", peak memory {memory:.2f}" + (" (target 0.6)" if port == "literal" else "")
        print(line + (f", {turns.host_waits(steps[0])} host waits" if options.device == "cuda" else ""), flush=True)


def main():
    options, variants = turns.set_up(__doc__)
    converted = step_models.converted()
    for each in variants:
        for name in SIZES[options.device]:
            compare(converted, name, options, each)


if __name__ == "__main__":
    main()
