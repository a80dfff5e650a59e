"""Record real MindSpore's answers to the conformance cases. Run it with MindSpore's interpreter:

python -m tests.conformance.record [--all] [FAMILY...]
"""

import argparse
import importlib.util
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import mindspore as ms

from .case import family, family_names
from .observe import RECORDED, cotangent, describe_array, flatten, load_recording, observe

VERSION = ".".join(ms.__version__.split(".")[:2])


def dtype_name(dtype):
    return str(dtype).lower()


class MindSporeSide:
    tensor = staticmethod(ms.Tensor)

    def describe(self, value):
        if isinstance(value, ms.Tensor):
            readable = value.astype(ms.float32) if dtype_name(value.dtype) == "bfloat16" else value
            return describe_array(readable.asnumpy(), dtype_name(value.dtype))
        if isinstance(value, type(ms.float32).__mro__[-3]):
            return {"type": dtype_name(value)}
        raise TypeError(f"cannot record a {type(value).__name__}")

    def is_float(self, value):
        return isinstance(value, ms.Tensor) and "float" in dtype_name(value.dtype)

    def parameters(self, net):
        return [(param.name, param) for param in net.get_parameters()]

    def assign(self, param, array):
        param.set_data(ms.Tensor(array, param.dtype))

    def set_train(self, net, mode):
        net.set_train(mode)

    def gradients(self, net, inputs, positions, weights):
        def weighted(*args):
            outputs = [y for y in flatten(net(*args)) if self.is_float(y)]
            return tuple(y.astype(ms.float32) * ms.Tensor(cotangent(i, y.shape)) for i, y in enumerate(outputs))

        grads = ms.grad(weighted, positions or None, weights or None)(*inputs)
        of_inputs, of_weights = grads if positions and weights else (grads, ()) if positions else ((), grads)
        return flatten(of_inputs), flatten(of_weights)


def load_cell(case, folder):
    """Graph mode reads the source of `construct`, so the program has to be a file."""
    name = f"case_{len(list(folder.glob('*.py')))}"
    path = folder / f"{name}.py"
    program = case.program
    if case.dialect.endswith("graph"):
        # Only the case is compiled; the weighting of its outputs stays eager.
        program = program.replace("    def construct(self", "    @ms.jit\n    def construct(self")
    path.write_text(program, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Case


def answer(case, folder):
    try:
        seen = observe(case, load_cell(case, folder), MindSporeSide())
    except Exception as error:
        if case.raises:
            return {"raises": type(error).__name__}
        raise
    if case.raises:
        raise AssertionError("MindSpore accepts this")
    return seen


def answer_by_index(name, index, folder):
    return answer(family(name)[index], folder)


def answer_apart(name, index, folder):
    """MindSpore 2.0 takes a second use of a layer with other shapes for a dynamic graph, so each case runs apart."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(answer_by_index, name, index, folder).result()


def record_family(name, again, folder):
    known, answers, failures = load_recording(name), {}, 0
    for index, case in enumerate(family(name)):
        if case.numpy:
            continue
        if case.dialect.split()[0] == VERSION and (again or case.key not in known):
            (folder / "current").write_text(case.key, encoding="utf-8")  # names the case if MindSpore crashes
            try:
                answers[case.key] = answer_apart(name, index, folder) if VERSION == "2.0" else answer(case, folder)
            except Exception as error:
                failures += 1
                print(f"{name}: {case.key}\n    {type(error).__name__}: {str(error).strip()[:300]}", flush=True)
        if case.key in known:
            answers.setdefault(case.key, known[case.key])
    lines = [f"{json.dumps(key)}: {json.dumps(value, separators=(',', ':'))}" for key, value in answers.items()]
    if answers:
        (RECORDED / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=family_names())
    parser.add_argument("--all", action="store_true", help="also the cases that already have an answer")
    args = parser.parse_args()
    if len(args.families) > 1:  # a process each, so that a crash in MindSpore costs one family
        command = [sys.executable, "-m", __spec__.name, *["--all"] * args.all]
        return int(any([subprocess.run([*command, name]).returncode for name in args.families]))  # noqa: C419 (run all)
    (name,) = args.families
    with tempfile.TemporaryDirectory(prefix="record-") as folder:
        os.chdir(folder)  # MindSpore leaves files in the working folder
        failures = record_family(name, args.all, Path(folder))
        os.chdir(RECORDED)
    print(f"{name}: {failures} cases could not be recorded")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
