"""Memory with and without `recompute`: python benchmarks/recompute_memory.py MINDSPORE_TESTS.py.

The file is converted, and each of its `test_*` functions must give a network to `GradOperation`. That network is
measured as the test marks it and with the marks ignored, at one random input. Exits with 1 if their gradients differ
in any bit, or a share exceeds its `--at-most`.
"""

import argparse
import contextlib
import fnmatch
import gc
import itertools
import os
import sys
import types
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import torch
from torch.profiler import ProfilerActivity, profile, record_function

import mstorch.runtime as mst
from mstorch.transpiler.rewriting.convert import Options, convert_sources

MIB = 2**20
os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # the profiler would log each start and stop


class Step(NamedTuple):
    """Bytes beyond the input and the parameters."""

    held: int
    peak: int
    gradients: list


def forward_then_backward(net, x, between):
    with torch.enable_grad():
        outputs = net(x)
        between()
        loss = sum(y.square().sum() for y in (outputs if isinstance(outputs, tuple) else [outputs]))
        return torch.autograd.grad(loss, [x, *net.parameters()], materialize_grads=True)


def step_on_cuda(net, x):
    forward_then_backward(net, x, lambda: None)  # libraries allocate their workspaces once
    torch.manual_seed(0)
    torch.cuda.reset_peak_memory_stats()
    start, held = torch.cuda.memory_allocated(), []
    gradients = forward_then_backward(net, x, lambda: held.append(torch.cuda.memory_allocated()))
    return Step(held[0] - start, torch.cuda.max_memory_allocated() - start, gradients)


def step_on_cpu(net, x):
    def between():
        with record_function("between"):
            pass

    torch.manual_seed(0)
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        gradients = forward_then_backward(net, x, between)
    events = [event for event in profiler.profiler.kineto_results.events() if event.name() in ("[memory]", "between")]
    events.sort(key=lambda event: event.start_ns())
    totals = list(itertools.accumulate(event.nbytes() for event in events))
    return Step(totals[[event.name() for event in events].index("between")], max(totals), gradients)


def measure(net, x):
    gc.collect()
    return (step_on_cuda if x.is_cuda else step_on_cpu)(net, x.detach().requires_grad_())


@contextlib.contextmanager
def marks_ignored():
    with (
        mock.patch.object(mst.ops.Primitive, "recompute", lambda self, mode=True: self),
        mock.patch.object(mst.Module, "recompute", lambda self, **options: None),
        mock.patch.object(mst, "recompute_cell", lambda cell, **options: None),
    ):
        yield


def network_of(test):
    """The network that `test` would differentiate, and a random input of the shape that it would use."""
    found = []
    torch.manual_seed(0)
    with mock.patch.object(mst.ops.GradOperation, "__call__", lambda _, net: lambda x: found.append((net, x))):
        test()
    net, x = found[0]
    return net, torch.randn_like(x)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--compile", metavar="BACKEND", help="compile the blocks of both networks")
    parser.add_argument("--at-most", metavar="PATTERN=PERCENT", nargs="*", default=[], help="limits by test name")
    options = parser.parse_args()
    limits = [limit.rpartition("=")[::2] for limit in options.at_most]

    os.environ["MSTORCH_DEVICE"] = options.device
    mst.set_context(device_target="GPU")
    converted = convert_sources({"main.py": options.program.read_text(encoding="utf-8")}, Options())["main.py"]
    module = sys.modules["converted"] = types.ModuleType("converted")
    exec(converted.text, vars(module))
    tests = {name: test for name, test in vars(module).items() if name.startswith("test_")}
    failures = [f"no test matches {pattern}" for pattern, _ in limits if not fnmatch.filter(tests, pattern)]

    def step(test):
        net, x = network_of(test)
        if options.compile:
            torch.compiler.reset()
            forward_then_backward(mst.compile_blocks(net, options.compile), x.requires_grad_(), lambda: None)
        return measure(net, x)

    print("| Test | Held, unmarked | Held | Share | Peak, unmarked | Peak |\n|---|---|---|---|---|---|")
    for name, test in tests.items():
        with marks_ignored():
            plain = step(test)
        marked = step(test)
        share = 100 * marked.held / plain.held
        held, peak = (" | ".join(f"{run[field] / MIB:.1f}" for run in (plain, marked)) for field in (0, 1))
        print(f"| `{name}` | {held} | {share:.0f}% | {peak} |")
        if not options.compile and not all(map(torch.equal, marked.gradients, plain.gradients)):
            failures.append(f"{name}: the gradients differ")
        failures += [
            f"{name}: holds {share:.4f}%, more than {percent}%"
            for pattern, percent in limits
            if fnmatch.fnmatch(name, pattern) and share > float(percent)
        ]
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
