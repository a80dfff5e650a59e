"""A converted model's training step against the same model written by hand, and optimizers against torch's own.

The two sides take turns, and each figure is the ratio of their median times.
"""

import argparse
import importlib
import statistics
import sys
import time
import types
from pathlib import Path

import torch

import mstorch.runtime as mst
from mstorch.transpiler.convert import Options, convert_sources

MODELS = Path(__file__).with_name("step_models")
# By device and size: each model's arguments, and the shape of its batch.
SIZES = {
    "small": {"ResNet": ((8, 4), (2, 3, 16, 16)), "ViT": ((16, 2), (2, 3, 16, 16)), "Gpt": ((16, 8), (2, 8))},
    "cpu": {"ResNet": ((64, 4), (16, 3, 64, 64)), "ViT": ((128, 4), (16, 3, 64, 64)), "Gpt": ((256, 128), (8, 128))},
    "cuda": {
        "ResNet": ((256, 8), (128, 3, 224, 224)),
        "ViT": ((768, 8), (64, 3, 128, 128)),
        "Gpt": ((2048, 1024), (16, 1024)),
    },
}
OPTIMIZERS = {
    "Momentum": (lambda w: mst.nn.Momentum(w, 1e-3, 0.9), lambda w: torch.optim.SGD(w, 1e-3, 0.9, foreach=True)),
    "Adam": (mst.nn.Adam, lambda w: torch.optim.Adam(w, foreach=True)),
    "AdamWeightDecay": (
        lambda w: mst.nn.AdamWeightDecay(w, weight_decay=0.01),
        lambda w: torch.optim.AdamW(w, foreach=True),
    ),
    "RMSProp": (mst.nn.RMSProp, lambda w: torch.optim.RMSprop(w, foreach=True)),
}


def converted_models():
    source = (MODELS / "in_mindspore.py").read_text(encoding="utf-8")
    module = sys.modules["converted"] = types.ModuleType("converted")
    exec(convert_sources({"models.py": source}, Options())["models.py"].text, vars(module))
    return module


def compare(name, ours, theirs, device, seconds):
    def timed(run):
        start = time.perf_counter()
        run()
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    for run in (ours, theirs) * 3:
        timed(run)
    pairs, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end or len(pairs) < 10:
        pairs.append((timed(ours), timed(theirs)))
    mine, other = (statistics.median(column) for column in zip(*pairs, strict=True))
    peaks = ""
    if device == "cuda":
        found = []
        for run in (ours, theirs):
            torch.cuda.reset_peak_memory_stats()
            run()
            found.append(torch.cuda.max_memory_allocated())
        peaks = f"  peak memory {found[0] / found[1]:.2f}"
    print(f"{name:28} {mine * 1e3:8.2f} ms {other * 1e3:8.2f} ms  ratio {mine / other:.2f}{peaks}", flush=True)


def compare_models(sides, size, options, precision=None):
    for name, (arguments, shape) in SIZES[size].items():
        x = torch.randint(10, shape) if len(shape) == 2 else torch.randn(shape)
        labels = torch.randint(10, shape[:1], dtype=torch.int32)

        def runner(side, name=name, arguments=arguments, x=x, labels=labels):
            step = side.training_step(getattr(side, name)(*arguments))
            return torch.autocast(options.device, precision, precision is not None)(lambda: step(x, labels))

        label = name + ", small" * (size == "small") + ", bf16" * (precision is not None)
        compare(label, *map(runner, sides), options.device, options.seconds)


def compare_optimizers(by_hand, options):
    arguments, _ = SIZES[options.device]["ViT"]
    for name, makers in OPTIMIZERS.items():
        mine, other = (list(by_hand.ViT(*arguments).parameters()) for _ in makers)
        grads = [torch.randn_like(weight) for weight in mine]
        for weight, grad in zip(other, grads, strict=True):
            weight.grad = grad.clone()
        ours, theirs = makers[0]([mst.parameter(w, f"w{i}") for i, w in enumerate(mine)]), makers[1](other)
        compare(name, lambda ours=ours, grads=grads: ours(grads), theirs.step, options.device, options.seconds / 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--seconds", type=float, default=4, help="for each comparison")
    options = parser.parse_args()
    if options.device == "cuda":
        mst.set_context(device_target="GPU")
    torch.set_grad_enabled(False)  # as a converted script does
    sides = converted_models(), importlib.import_module("step_models.by_hand")
    print(f"{'':28} {'converted':>11} {'by hand':>11}")
    compare_models(sides, options.device, options)
    compare_models(sides, "small", options)
    if options.device == "cuda":
        compare_models(sides, "cuda", options, torch.bfloat16)
    compare_optimizers(sides[1], options)


if __name__ == "__main__":
    main()
