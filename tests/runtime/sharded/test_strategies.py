"""The parallel modes on real ranks. Each program under ranks/ is started once, and each of its checks is a test."""

import functools
import importlib
import json
import os
import subprocess
import sys

import pytest

from ...support import FIXTURES, ROOT, converted_tree, mstorch, read_tree, write_tree

RANKS = ROOT / "tests" / "ranks"
PROGRAMS = (
    "torch_functions", "strategies", "networks", "pipelines", "recomputed_shards", "plans", "whole_weights",
    "split_weights", "construction", "language_models", "three_axes",
)  # fmt: skip


def checks_of(program):
    sys.path.insert(0, str(RANKS))
    try:
        return [(program, name) for name in importlib.import_module(program).CHECKS]
    finally:
        sys.path.remove(str(RANKS))


@functools.cache
def failures(program, device="cpu"):
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "MSTORCH_DEVICE": device}
    command = [sys.executable, RANKS / f"{program}.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, env=environment)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize(
    ("program", "name"),
    [
        pytest.param(*check, marks=pytest.mark.xdist_group(check[0]))
        for program in PROGRAMS
        for check in checks_of(program)
    ],
)
def test_matches_one_process(program, name):
    assert not failures(program)[name], failures(program)[name]


@pytest.mark.gpu
@pytest.mark.parametrize("program", PROGRAMS)
def test_matches_one_process_on_cuda(program, cuda):
    assert {name: failure for name, failure in failures(program, "cuda").items() if failure} == {}


def test_every_spelling_of_the_api(tmp_path):
    write_tree(tmp_path, converted_tree(read_tree(FIXTURES / "ranks" / "strategies.py")))
    done = mstorch("run", "--device", "cpu", "--nproc", 4, tmp_path / "main.py")
    assert done.returncode == 0, done.stderr
