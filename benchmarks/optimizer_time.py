"""Each optimizer's step against torch's `foreach` optimizer of the same kind, on the weights of a ViT."""

import argparse
import functools

import torch
import turns
from step_models import SIZES, by_hand

import mstorch.runtime as mst

# MindSpore's name and arguments, then torch's.
KINDS = {
    "Momentum": ("Momentum", {"momentum": 0.9}, "SGD", {"momentum": 0.9}),
    "SGD": ("SGD", {}, "SGD", {}),
    "SGD with momentum": ("SGD", {"momentum": 0.9}, "SGD", {"momentum": 0.9}),
    "Adam": ("Adam", {}, "Adam", {}),
    "AdamWeightDecay": ("AdamWeightDecay", {"weight_decay": 0.01}, "AdamW", {"weight_decay": 0.01}),
    "AdaMax": ("AdaMax", {}, "Adamax", {}),
    "RMSProp": ("RMSProp", {}, "RMSprop", {}),
    "RMSProp with momentum": ("RMSProp", {"momentum": 0.9}, "RMSprop", {"momentum": 0.9}),
    "Adagrad": ("Adagrad", {}, "Adagrad", {}),
    "Adadelta": ("Adadelta", {}, "Adadelta", {}),
    "ASGD": ("ASGD", {}, "ASGD", {}),
    "Rprop": ("Rprop", {}, "Rprop", {}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--seconds", type=float, default=2, help="for each comparison")
    options = parser.parse_args()
    turns.set_default_device(options.device)
    torch.set_grad_enabled(False)  # as a converted script does
    turns.keep_freed_memory()
    arguments, _ = SIZES[options.device]["ViT"]
    for title, (name, settings, torch_name, torch_settings) in KINDS.items():
        weights = list(by_hand.ViT(*arguments).to(options.device).parameters())
        grads = [torch.randn_like(weight) for weight in weights]
        for weight, grad in zip(weights, grads, strict=True):
            weight.grad = grad.clone()
        copies = [mst.parameter(weight, f"w{index}") for index, weight in enumerate(weights)]
        ours = getattr(mst.nn, name)(copies, learning_rate=1e-3, **settings)
        theirs = getattr(torch.optim, torch_name)(weights, 1e-3, foreach=True, **torch_settings)
        steps = functools.partial(ours, grads), turns.without_modes(theirs.step)
        print(turns.row(title, turns.in_turns(*steps, options.seconds, clock=turns.clock(options)), 1.1))


if __name__ == "__main__":
    main()
