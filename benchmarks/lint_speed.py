"""Measure `mstorch lint` against its floors, as ratios of whole processes that take turns.

python benchmarks/lint_speed.py --tree TREE --file FILE --scale SMALL_TREE
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PARSE_TREE = """
import ast, pathlib, sys, warnings
warnings.simplefilter("ignore")
for file in pathlib.Path(sys.argv[1]).rglob("*.py"):
    ast.parse(file.read_bytes())
"""
COPIES = 10


def lint(path):
    return ["-m", "mstorch", "lint", str(path), "--format", "json"]


def measure(arguments, environment):
    """CPU seconds, and the peak memory in MB."""
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{arguments} exited with {process.returncode}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def compare(title, subject, floor, target, rounds, environment):
    runs = [(measure(subject, environment), measure(floor, environment)) for _ in range(rounds)]
    ratio = statistics.median(ours[0] / theirs[0] for ours, theirs in runs)
    seconds = [statistics.median(run[side][0] for run in runs) for side in (0, 1)]
    memory = max(ours[1] for ours, _ in runs)
    verdict = "holds" if ratio <= target else "MISSED"
    print(
        f"{title}: {seconds[0]:.2f} s / {seconds[1]:.2f} s = {ratio:.2f} (target {target}, {verdict}), {memory:.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=Path, action="append", default=[], help="against ast.parse of its files")
    parser.add_argument("--file", type=Path, action="append", default=[], help="against importing libcst")
    parser.add_argument("--scale", type=Path, help=f"{COPIES} copies of this tree against one")
    parser.add_argument("--rounds", type=int, default=3, help="single files get three times as many")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # Both sides start from compiled bytecode, as installed packages do.
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{scratch}/bytecode"}
        for warm_up in (lint(__file__), ["-c", "import libcst"]):
            measure(warm_up, environment)
        for file in options.file:
            compare(f"{file} / import libcst", lint(file), ["-c", "import libcst"], 1, 3 * options.rounds, environment)
        for tree in options.tree:
            compare(f"{tree} / ast.parse", lint(tree), ["-c", PARSE_TREE, str(tree)], 4, options.rounds, environment)
        if options.scale:
            copies = Path(scratch, "copies")
            for number in range(COPIES):
                shutil.copytree(options.scale, copies / str(number))
            compare(f"{COPIES} copies / one", lint(copies), lint(copies / "0"), 11, options.rounds, environment)


if __name__ == "__main__":
    main()
