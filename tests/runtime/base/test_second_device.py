"""Programs print MindSpore's values on a device with its own memory and backward thread: a stand-in, and CUDA."""

import json
import os
import subprocess
import sys

import pytest
import torch

from ...conformance.expected import HALF_TOLERANCE, TOLERANCE, assert_same
from ...support import FIXTURES, PROGRAMS, ROOT, converted_tree, read_tree, write_tree

pytestmark = pytest.mark.xdist_group("second device")

CASES = sorted(path for path in (FIXTURES / "devices").iterdir() if path.suffix == ".py" or (path / "main.py").exists())
ON_ANY_DEVICE = [
    path for path in PROGRAMS if not any(mark in read_tree(path)["main.py"] for mark in ("# ranks:", "# only on a CPU"))
]
PLAIN_BACKWARD = ROOT / "tests" / "second_device" / "plain_backward.py"


def run_all(device, programs, folder):
    """One process starts them all, since importing torch takes longer than most of them."""
    for program in programs:
        write_tree(folder / program.stem, converted_tree(read_tree(program), version=(2, 10)))
    write_tree(folder / PLAIN_BACKWARD.stem, read_tree(PLAIN_BACKWARD))
    command = [sys.executable, "-m", "tests.second_device", "--device", device, *folder.glob("*/main.py")]
    subprocess.run(command, cwd=ROOT, env={**os.environ, "OMP_NUM_THREADS": "1"}, check=True, timeout=900)
    return folder


@pytest.fixture(scope="module")
def on_stand_in(tmp_path_factory):
    return run_all("standin", [*CASES, *ON_ANY_DEVICE], tmp_path_factory.mktemp("standin"))


@pytest.fixture(scope="module")
def on_cuda(tmp_path_factory):
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    return run_all("cuda", CASES, tmp_path_factory.mktemp("cuda"))


def answer(folder, program):
    status, out, err = ((folder / program.stem / f"main.{kind}").read_text() for kind in ("status", "out", "err"))
    assert status == "0", err
    return json.loads(out.splitlines()[-1])


def check(folder, program):
    tolerance = HALF_TOLERANCE["float16"] if program.stem.endswith("_half") else TOLERANCE
    assert_same(answer(folder, program), json.loads(program.with_suffix(".json").read_text()), tolerance)


@pytest.mark.parametrize("program", [*CASES, *ON_ANY_DEVICE], ids=lambda path: path.stem)
def test_on_the_stand_in(program, on_stand_in):
    check(on_stand_in, program)


def test_plain_backward_on_the_stand_in(on_stand_in):
    assert answer(on_stand_in, PLAIN_BACKWARD) == {"threads": 2}


@pytest.mark.gpu
@pytest.mark.parametrize("program", CASES, ids=lambda path: path.stem)
def test_on_cuda(program, on_cuda):
    check(on_cuda, program)


@pytest.mark.gpu
def test_plain_backward_on_cuda(on_cuda):
    assert answer(on_cuda, PLAIN_BACKWARD) == {"threads": 2}
