"""Count the tests of MindSpore's own parallel suite that pass after conversion, unedited.

    python benchmarks/parallel_tests.py CHECKOUT [--keep FOLDER] [-k FILES]

CHECKOUT is one of mindspore-ai/mindspore_test. The files taken import only MindSpore, NumPy, pytest, math and
`VirtualLoss`. Most of their tests assert nothing, so those that never trace a step are counted apart.
"""

import argparse
import ast
import fnmatch
import importlib
import inspect
import json
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest

SUITE = Path("tests/ut/python/parallel")
PORTABLE = ("mindspore", "numpy", "pytest", "math")
# The suite's own loss has shapes but no values.
LOSS_FILE = Path("tests/ut/python/ops/test_math_ops.py")
LOSS = """from mindspore import nn


class VirtualLoss(nn.Cell):
    def construct(self, x):
        return x.mean().reshape((1,))
"""
STEPPED, RAISED, CHECKED, UNTRACED = "traced a step", "raised as expected", "checked strategies", "traced nothing"
MOST_SECONDS = 120
RESULTS = "results.jsonl"


def is_portable(path):
    names = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = "." * node.level + f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names |= {package + each.name for each in node.names}
    return all(name.partition(".")[0] in PORTABLE or name.endswith(".VirtualLoss") for name in names)


def converted_suite(checkout, folder, pattern):
    source, output = folder / "source", folder / "converted"
    tests = [path for path in (checkout / SUITE).rglob(pattern) if fnmatch.fnmatch(path.name, "test_*.py")]
    files = {path.relative_to(checkout): path.read_bytes() for path in filter(is_portable, tests)}
    if not files:
        sys.exit(f"{checkout / SUITE} has no portable test that matches {pattern}")
    files |= {SUITE / "conftest.py": (checkout / SUITE / "conftest.py").read_bytes(), LOSS_FILE: LOSS.encode()}
    files |= {parent / "__init__.py": b"" for path in files for parent in path.parents[:-1]}
    for path, content in files.items():
        (source / path).parent.mkdir(parents=True, exist_ok=True)
        (source / path).write_bytes(content)
    subprocess.run([sys.executable, "-m", "mstorch", "convert", source, "-o", output, "--force"], capture_output=True)
    return output


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    from mstorch.runtime._sharded.program import Invocation, Program

    def noting(kind, function):
        def noted(*args, **kwargs):
            result = function(*args, **kwargs)
            item.user_properties.append((kind, True))
            return result

        return noted

    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"it took over {MOST_SECONDS} s"))
    signal.alarm(MOST_SECONDS)
    with (
        mock.patch.object(Program, "call", noting(STEPPED, Program.call)),
        mock.patch.object(Invocation, "traced", noting(CHECKED, Invocation.traced)),
    ):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    signal.alarm(0)
    report = yield
    if report.when == "call" or (report.when == "setup" and not report.passed):
        raises, seen = "pytest.raises" in inspect.getsource(item.function), dict(item.user_properties)
        outcome = RAISED if raises else next((kind for kind in (STEPPED, CHECKED) if kind in seen), UNTRACED)
        cause = call.excinfo and f"{call.excinfo.typename}: {call.excinfo.value}"
        record(test=item.nodeid, raises=raises, outcome=outcome if report.passed else None, cause=cause)
        if call.excinfo:
            traceback.clear_frames(call.excinfo.tb)
    return report


def pytest_collectreport(report):
    if report.failed:
        fail_the_rest(Path(report.fspath), str(report.longrepr).splitlines()[-1].removeprefix("E").strip())


def fail_the_rest(path, cause):
    done = {json.loads(line)["test"].partition("[")[0] for line in Path(RESULTS).read_text().splitlines()}
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test") and f"{path}::{node.name}" not in done:
            record(test=f"{path}::{node.name}", raises="pytest.raises" in ast.unparse(node), outcome=None, cause=cause)


def record(**result):
    with open(RESULTS, "a") as file:
        file.write(json.dumps(result) + "\n")


def run_here(path):
    with open(path.with_suffix(".log"), "w") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    pytest.main(["-p", "no:cacheprovider", "--tb=short", "--assert=plain", str(path)], [sys.modules[__name__]])


def run_apart(path):
    """Files set the context when they are imported, and some hold gigabytes."""
    process = multiprocessing.get_context("fork").Process(target=run_here, args=(path,))
    process.start()
    process.join()
    if process.exitcode:
        fail_the_rest(path, f"the process ended with status {process.exitcode}")


def summarise(results):
    outcomes, raising = Counter(each["outcome"] for each in results), [each for each in results if each["raises"]]
    rows = {
        "pass": (len(results) - outcomes[None], len(results)),
        "pass by a traced step, or by raising what they expect": (outcomes[STEPPED] + outcomes[RAISED], len(results)),
        "of those that expect an error, pass": (outcomes[RAISED], len(raising)),
    }
    for label, (count, total) in rows.items():
        print(f"{count:5} of {total:5} ({count / max(total, 1):6.1%}) {label}")
    print(f"\nOf the passes, {outcomes[CHECKED]} only {CHECKED} and {outcomes[UNTRACED]} {UNTRACED}. The others:")
    causes = (re.sub(r"\d+", "N", each["cause"].partition("\n")[0])[:110] for each in results if not each["outcome"])
    for cause, count in Counter(causes).most_common():
        print(f"{count:5} {cause}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--keep", type=Path, help=f"a folder for the converted tests and {RESULTS}")
    parser.add_argument("-k", default="*.py", metavar="FILES", help="a pattern for the files' names")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = converted_suite(args.checkout, (args.keep or Path(scratch)).resolve(), args.k)
        os.chdir(folder)
        os.environ["MSTORCH_DEVICE"] = "cpu"
        Path(RESULTS).write_text("")
        for name in ("mstorch.runtime._sharded.pipeline.schedule", "mstorch.runtime._sharded.entry", "torch._dynamo"):
            importlib.import_module(name)  # once, before the forks
        with ThreadPoolExecutor(args.jobs) as pool:
            list(pool.map(run_apart, sorted(SUITE.rglob("test_*.py"))))
        summarise([json.loads(line) for line in (folder / RESULTS).read_text().splitlines()])


if __name__ == "__main__":
    main()
