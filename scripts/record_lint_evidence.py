"""Run the lint rules' bad and good examples on real MindSpore, and record what differs: `make oracle`."""

import importlib
import json
import operator
import os
import sys
import tempfile
from pathlib import Path

import mindspore as ms
import numpy as np
from mindspore import nn, ops

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))  # the rules need nothing but the standard library

from rules.discovery import lint_rules  # noqa: E402
from rules.lint.torch_positional import NO_NUMBER  # noqa: E402

PROBES = {}


def probe(code, what):
    """Register a function of an example's globals."""

    def register(function):
        PROBES[code] = what, function
        return function

    return register


def rounded(tensor):
    return round(float(tensor.mean()), 1)


def saved_names(net):
    net.anchor = ms.Parameter(ops.ones(1), name="anchor")  # an empty checkpoint cannot be loaded
    ms.save_checkpoint(net, "net.ckpt")
    return sorted(set(ms.load_checkpoint("net.ckpt")) - {"anchor"})


def repeats(net):
    x = ops.ones((1, 4))
    return bool((net(x) == net(x)).all())


for code in ("MST403", "MST501", "MST603", "MST611", "MST701", "MST801", "MST802", "MST803", "MST804"):
    probe(code, "running it")(lambda example: "no error")
for code in ("MST404", "MST407", "MST411"):
    probe(code, "names in a checkpoint")(lambda example: saved_names(example["Net"]()))
probe("MST401", "share dropped")(
    lambda example: rounded((example["dropout"].set_train()(ops.ones(10000)) == 0).float())
)
probe("MST405", "two calls agree")(lambda example: repeats(example["Net"]()))
probe("MST408", "building it")(lambda example: example["Net"]().cls_name)
probe("MST409", "gradient")(lambda example: rounded(ms.grad(example["Net"]())(ops.ones(2))))
probe("MST410", "calling it")(lambda example: rounded(example["Net"]()(ops.ones(2))))
probe("MST413", "calling it")(lambda example: rounded(example["halve"](ops.ones(2))))
probe("MST602", "type of `block`")(lambda example: type(example["block"]).__name__)
for code in ("MST805", "MST807"):
    probe(code, "all weights are 0")(lambda example: bool((example["dense"].weight == 0).all()))
probe("MST806", "what 8 by 8 becomes")(lambda example: example["pool"](ops.ones((1, 1, 8, 8))).shape[2:])


@probe("MST402", "moving mean after one batch of ones")
def moving_mean(example):
    example["norm"].set_train()(ops.ones((2, 1, 2, 2)))
    return rounded(example["norm"].moving_mean)


@probe("MST406", "two calls agree in graph mode")
def repeated_draw(example):
    ms.set_context(mode=ms.GRAPH_MODE)
    return repeats(example["Net"]())


@probe("MST412", "loading no weights")
def load_nothing(example):
    try:
        example["load"](nn.Dense(1, 1), {})
    except KeyError:
        return "a complaint"
    return "no complaint"


@probe("MST604", "steps counted in one gradient call")
def counted_steps(example):
    ms.grad(example["block"])(ops.ones(2))
    return rounded(example["block"].steps)


@probe("MST605", "the gradient has the output's mask")
def same_mask(example):
    output, gradient = ms.value_and_grad(example["block"].set_train())(ops.ones(1000))
    return bool(np.array_equal(output.asnumpy() == 0, gradient.asnumpy() == 0))


class Pair(nn.Cell):
    def __init__(self, first, second):
        super().__init__()
        self.first, self.second = first, second

    def construct(self, x):
        return self.first(x), self.second(x)


@probe("MST613", "both blocks applied to 1 in graph mode")
def shared_graph(example):
    ms.set_context(mode=ms.GRAPH_MODE)
    return [rounded(each) for each in Pair(example["first"], example["second"])(ops.ones(2))]


def observe(rule, which):
    file = Path(f"{rule.code}_{which}.py")  # graph mode reads the source from its file
    file.write_text(rule.example(which))
    importlib.invalidate_caches()
    ms.set_context(mode=ms.PYNATIVE_MODE)
    try:
        return f"gives `{PROBES[rule.code][1](vars(importlib.import_module(file.stem)))}`"
    except Exception as error:
        return f"raises {type(error).__name__}"


def check_the_numbers_that_raise():
    """Each row of MST804's table, where the rule's example shows one."""
    for api, (position, *_) in NO_NUMBER.items():
        before = [ops.ones((2, 2))] if api == "ops.transpose" else [2] * position
        try:
            operator.attrgetter(api)(ms)(*before, 1)
        except (TypeError, ValueError):
            continue
        sys.exit(f"{api} takes a number at position {position}")


def main():
    check_the_numbers_that_raise()
    recorded = {}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        sys.path.insert(0, scratch)
        for code, (what, _) in sorted(PROBES.items()):
            rule = lint_rules()[code]
            outcomes = {which: observe(rule, which) for which in ("Bad", "Good")}
            recorded[code] = {"what": what, **outcomes, "examples": [rule.example("Bad"), rule.example("Good")]}
    (ROOT / "fixtures" / "lint" / "evidence.json").write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    main()
