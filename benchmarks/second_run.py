"""CPU time of `convert` and `lint` after an edit to one model file, over that of their first run.

    python benchmarks/second_run.py TREE

The edited files are spread evenly over those that define a `construct`, in a copy of the tree.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from side_by_side import installed_environment, measure

AIM = 0.2


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--edits", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tree = shutil.copytree(options.tree, Path(scratch, "source"), symlinks=True)
        models = [file for file in sorted(tree.rglob("*.py")) if b"def construct(" in file.read_bytes()]
        edited = [models[len(models) * (2 * each + 1) // (2 * options.edits)] for each in range(options.edits)]
        environment = {**installed_environment(scratch), "MSTORCH_CACHE_DIR": f"{scratch}/cache"}
        for command, *flags in (["convert", "-o", f"{scratch}/out", "--force"], ["lint", "--format", "json"]):
            measure(["-m", "mstorch", command, str(edited[0]), "--diff"], environment)  # compiles the bytecode
            arguments, ratios = ["-m", "mstorch", command, str(tree), *flags], []
            first = measure(arguments, environment)[0]
            for file in edited:
                file.write_bytes(file.read_bytes() + b"\nEDITED = True\n")
                ratios.append(measure(arguments, environment)[0] / first)
            median, verdict = statistics.median(ratios), "holds" if max(ratios) <= AIM else "MISSED"
            spread = f"from {min(ratios):.2f} to {max(ratios):.2f}"
            print(f"{command}: {median:.2f} of {first:.1f} s, {spread} (target {AIM}, {verdict})")


if __name__ == "__main__":
    main()
