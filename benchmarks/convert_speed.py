"""Measure `mstorch convert` against libcst parsing and printing the same tree.

python benchmarks/convert_speed.py --tree TREE --scale SMALL_TREE --cores TREE
"""

import argparse
import functools
import statistics
import tempfile
import time
from pathlib import Path

from side_by_side import COPIES, compare, copied, installed_environment, measure

PARSE_AND_PRINT = """
import libcst, pathlib, sys
sys.setrecursionlimit(10_000)
for file in pathlib.Path(sys.argv[1]).rglob("*.py"):
    try:
        libcst.parse_module(file.read_bytes()).bytes
    except (libcst.ParserSyntaxError, SyntaxError, UnicodeError):
        pass
"""
DEMO = Path(__file__).parents[1] / "fixtures/programs/demo"


def wall_seconds(arguments, environment):
    start = time.perf_counter()
    measure(arguments, environment)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=Path, action="append", default=[], help="against libcst on its files")
    parser.add_argument("--scale", type=Path, help=f"{COPIES} copies of this tree against one")
    parser.add_argument("--cores", type=Path, help="wall time of two workers against one; needs an idle machine")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:

        def convert(tree, *flags):
            output = functools.partial(tempfile.mkdtemp, dir=scratch)
            return ["-m", "mstorch", "convert", str(tree), "-o", output, "--no-cache", *flags]

        def floor(tree):
            return ["-c", PARSE_AND_PRINT, str(tree)]

        environment = installed_environment(scratch)
        for warm_up in (convert(DEMO), floor(DEMO)):
            measure(warm_up, environment)
        for tree in options.tree:
            compare(f"{tree} / libcst", convert(tree), floor(tree), 1.2, options.rounds, environment)
        if options.scale:
            copies = copied(options.scale, Path(scratch, "copies"))
            compare(f"{COPIES} copies / one", convert(copies), convert(copies / "0"), 11, options.rounds, environment)
        if options.cores:
            two, one = (convert(options.cores, "--jobs", jobs) for jobs in "21")
            ratios = (wall_seconds(two, environment) / wall_seconds(one, environment) for _ in range(options.rounds))
            print(f"two workers / one, wall time: {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
