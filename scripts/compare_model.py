#!/usr/bin/env python3
"""Compare a model under real MindSpore with its conversion. This runs the model's code on both sides.

    python scripts/compare_model.py SRC OUT --mindspore-python .venv-oracle/bin/python \\
        --model "mindcv.models:create_model('resnet18')" --input 2,3,224,224

MindSpore draws random weights and statistics and saves them as a .ckpt, which the conversion loads. Compared are the
outputs and the parameter gradients of a random weighting of them, by relative L2 error. Exits with 1 on a mismatch.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

OUTPUT_LIMIT, GRADIENT_LIMIT = 1e-3, 1e-2
SIDE = Path(__file__).with_name("model_side.py")


def run_side(python, framework, tree, folder, args):
    command = [python, SIDE, framework, folder, args.model, str(args.gain), *args.input]
    done = subprocess.run(command, cwd=tree, capture_output=True, text=True, timeout=args.timeout)
    if done.returncode:
        print(f"The {framework} side failed with status {done.returncode}:\n{done.stderr[-3000:]}", file=sys.stderr)
        sys.exit(2)


def errors(expected, actual, prefix):
    """The relative L2 error of each array, and of all together."""
    keys = [key for key in expected if key.startswith(prefix)]
    if keys != [key for key in actual if key.startswith(prefix)]:
        sys.exit(f"The two sides have different {prefix}s: {sorted(set(expected) ^ set(actual))[:10] or 'by order'}")
    gaps, sizes = {}, {}
    for key in keys:
        want, got = expected[key].astype(np.float64), actual[key].astype(np.float64)
        if want.squeeze().shape != got.squeeze().shape or (prefix == "output" and want.shape != got.shape):
            sys.exit(f"{key} has the shape {want.shape} under MindSpore, and {got.shape} after conversion")
        gaps[key], sizes[key] = np.linalg.norm(want.ravel() - got.ravel()), np.linalg.norm(want.ravel())
    total = np.linalg.norm(list(sizes.values()))
    if not np.isfinite(total) or total == 0:
        sys.exit(f"MindSpore's {prefix}s are zero or not finite, so the comparison would prove nothing")
    # A gradient that is zero in theory is only rounding noise, so each is measured against at least a typical one.
    floor = max(np.median(list(sizes.values())) * 1e-2, total * 1e-12) if prefix == "gradient" else total * 1e-12
    return {key: gaps[key] / max(sizes[key], floor) for key in keys}, np.linalg.norm(list(gaps.values())) / total


def compare(args, folder):
    if not (folder / "mindspore.npz").exists():
        run_side(args.mindspore_python, "mindspore", args.source, folder, args)
    run_side(sys.executable, "torch", args.converted, folder, args)
    expected, actual = (np.load(folder / f"{side}.npz") for side in ("mindspore", "torch"))
    matches = True
    for prefix, limit in (("output", OUTPUT_LIMIT), ("gradient", GRADIENT_LIMIT)):
        each, overall = errors(expected, actual, prefix)
        worst = max(each, key=lambda key: np.nan_to_num(each[key], nan=np.inf))
        print(f"{prefix}s: {overall:.1e} over {len(each)}; the worst is {each[worst]:.1e}, for {worst}")
        matches &= bool((each[worst] if prefix == "output" else overall) <= limit)
    print("match" if matches else "MISMATCH")
    return 0 if matches else 1


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path, help="the folder to import the MindSpore model from")
    parser.add_argument("converted", type=Path, help="the same folder after `mstorch convert`")
    parser.add_argument("--mindspore-python", required=True, type=lambda path: str(Path(path).absolute()))
    parser.add_argument("--model", required=True, help="MODULE:EXPRESSION, evaluated in that module")
    parser.add_argument(
        "--input", action="append", required=True, help="a shape, as 2,3,224,224; 2,16:100 gives integers below 100"
    )
    parser.add_argument("--gain", type=float, default=1.0, help="scales the weights; lower it if activations explode")
    parser.add_argument("--keep", type=Path, help="keep MindSpore's answers in this folder, and reuse them")
    parser.add_argument("--timeout", type=float, default=1800, help="seconds for each side")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        return compare(args, folder)


if __name__ == "__main__":
    sys.exit(main())
