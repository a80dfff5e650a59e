"""A converted model's training step against the original under MindSpore, in the faster of its two modes.

Each framework uses the cores as it does by default. MindSpore's threads spin, so it is stopped between its turns.
"""

import argparse
import contextlib
import functools
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import step_models
import torch
import turns
from step_models import by_hand

MODES = ("pynative", "graph")
TURN_SECONDS = 0.2


def several(step):
    """The seconds of each step of one turn."""
    seconds = [step()]
    while sum(seconds) < TURN_SECONDS:
        seconds.append(step())
    return seconds


@contextlib.contextmanager
def original(python, *arguments):
    """A function that takes one turn under MindSpore, and returns the seconds of its steps."""
    command = [python, "-m", "step_models.under_mindspore", *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, cwd=Path(__file__).parent, **pipes) as process:

        def step():
            process.stdin.write("\n")
            line = next((line for line in process.stdout if line.startswith("seconds")), None)
            return float(line.split()[1]) if line else sys.exit(f"{' '.join(command)} ended early")

        def turn():
            process.send_signal(signal.SIGCONT)
            seconds = several(step)
            process.send_signal(signal.SIGSTOP)
            return seconds

        try:
            turn()  # compiles
            yield turn
        finally:
            process.kill()


def compare(converted, name, size, options):
    arguments, shape = step_models.SIZES[size][name]
    batch = [torch.as_tensor(array) for array in step_models.batch(shape)]
    steps = {
        title: functools.partial(side.training_step(getattr(side, name)(*arguments)), *batch)
        for title, side in (("converted", converted), ("by hand", by_hand))
    }
    with contextlib.ExitStack() as stack:
        sides = {mode: stack.enter_context(original(options.python, name, size, mode)) for mode in MODES}
        sides |= {key: functools.partial(several, functools.partial(turns.timed, step)) for key, step in steps.items()}
        seconds, end = {side: [] for side in sides}, time.perf_counter() + options.seconds
        while time.perf_counter() < end or min(map(len, seconds.values())) < 3:
            for side, turn in sides.items():
                seconds[side] += turn()
    medians = {side: statistics.median(values) for side, values in seconds.items()}
    speedup = min(medians[mode] for mode in MODES) / medians["converted"]
    times = ", ".join(f"{side} {value * 1e3:.1f} ms" for side, value in medians.items())
    title, verdict = name + ", small" * (size == "small"), "holds" if speedup >= 3 else "MISSED"
    print(f"{title:14} {speedup:.1f} times as fast (target 3, {verdict}): {times}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=lambda path: str(Path(path).absolute()), help="one that has MindSpore 2.10")
    parser.add_argument("--seconds", type=float, default=5, help="for each comparison")
    options = parser.parse_args()
    torch.set_grad_enabled(False)  # as a converted script does
    turns.keep_freed_memory()  # as MindSpore's own pool does
    converted = step_models.converted()
    for size in ("cpu", "small"):
        for name in step_models.SIZES[size]:
            compare(converted, name, size, options)


if __name__ == "__main__":
    main()
