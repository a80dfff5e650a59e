"""Measure `mstorch lint` against its floors, as ratios of whole processes that take turns.

python benchmarks/lint_speed.py --tree TREE --file FILE --scale SMALL_TREE
"""

import argparse
import tempfile
from pathlib import Path

from side_by_side import COPIES, compare, copied, installed_environment, measure

PARSE_TREE = """
import ast, pathlib, sys, warnings
warnings.simplefilter("ignore")
for file in pathlib.Path(sys.argv[1]).rglob("*.py"):
    ast.parse(file.read_bytes())
"""


def lint(path):
    return ["-m", "mstorch", "lint", str(path), "--format", "json", "--no-cache"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=Path, action="append", default=[], help="against ast.parse of its files")
    parser.add_argument("--file", type=Path, action="append", default=[], help="against importing libcst")
    parser.add_argument("--scale", type=Path, help=f"{COPIES} copies of this tree against one")
    parser.add_argument("--rounds", type=int, default=3, help="single files get three times as many")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        environment = installed_environment(scratch)
        for warm_up in (lint(__file__), ["-c", "import libcst"]):
            measure(warm_up, environment)
        for file in options.file:
            compare(f"{file} / import libcst", lint(file), ["-c", "import libcst"], 1, 3 * options.rounds, environment)
        for tree in options.tree:
            compare(f"{tree} / ast.parse", lint(tree), ["-c", PARSE_TREE, str(tree)], 2.5, options.rounds, environment)
        if options.scale:
            copies = copied(options.scale, Path(scratch, "copies"))
            compare(f"{COPIES} copies / one", lint(copies), lint(copies / "0"), 11, options.rounds, environment)


if __name__ == "__main__":
    main()
