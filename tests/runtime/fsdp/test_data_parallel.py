"""Data parallelism on real ranks. The numbers are checked against MindSpore's in test_programs.py."""

import json
import subprocess
import sys

import pytest
import torch

from ...support import FIXTURES, ROOT, converted_tree, mstorch, read_tree, write_tree
from ...test_programs import check

DEMO = FIXTURES / "programs" / "demo"


@pytest.fixture(scope="module")
def layouts(tmp_path_factory):
    script, folder = ROOT / "tests" / "ranks" / "layouts.py", tmp_path_factory.mktemp("ranks")
    return mstorch("run", "--device", "cpu", "--nproc", 2, script, folder, env={"MSTORCH_TIMEOUT": "60"})


def test_what_each_rank_stores_and_may_do_alone(layouts):
    assert layouts.stdout, layouts.stderr
    names = ["0.dense.weight", "0.dense.bias"]
    assert json.loads(layouts.stdout) == {
        "replicated": {"units": [], "names": names, "weight": [4, 4], "slot": [4, 4]},
        "sharded": {"units": ["", "0", "1"], "names": names, "weight": [2, 4], "slot": [2, 4]},
    }
    assert layouts.returncode == 1
    assert "move that call out of `if rank == 0:`" in layouts.stderr


CASES = [
    (case, weights)
    for case in sorted((FIXTURES / "data_parallel").glob("*.py"))
    for weights in (["as_written"] if "sharded" in case.stem else ["as_written", "split"])
]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    for case, weights in CASES:
        write_tree(folder / case.stem / weights, converted_tree(read_tree(case)))
    subprocess.run([sys.executable, ROOT / "tests/ranks/forked.py", *folder.rglob("main.py")], check=True, timeout=900)
    return folder


@pytest.mark.xdist_group("data parallel cases")
@pytest.mark.parametrize(("case", "weights"), CASES, ids=lambda each: getattr(each, "stem", each))
def test_steps_that_differ_by_step_and_by_rank(case, weights, logs):
    output = (logs / case.stem / weights / "0.log").read_text()
    assert ("FSDP2 splits" in output) == (weights == "split" or "sharded" in case.stem), output
    check(case, output)


def test_a_program_that_the_last_release_converted_still_splits_its_weights():
    done = mstorch("run", "--device", "cpu", "--nproc", 2, FIXTURES / "released" / "demo" / "main.py")
    assert "FSDP2 splits the weights between 2 ranks" in done.stderr
    check(DEMO, done.stdout)


def test_generated_programs_equal_one_process():
    done = generated("--count", "8")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("8 of 8 equal one process") == 2


def test_the_generated_programs_show_a_small_error_in_one_ranks_gradients():
    assert generated("--count", "1", "--mutate").stdout.count("0 of 1 equal one process") == 2


def generated(*options):
    command = [sys.executable, "-m", "tests.generated_ranks", *options]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)


def test_the_demo_trains_through_the_projects_own_parallelize(tmp_path):
    files = converted_tree(read_tree(DEMO))
    files["parallelize.py"] += "    print('units:', sum(hasattr(each, 'unshard') for each in model.modules()))\n"
    done = mstorch("run", "--device", "cpu", "--nproc", 2, write_tree(tmp_path, files) / "main.py")
    assert done.stdout.count("units: 3") == 2, done.stderr
    check(DEMO, done.stdout)


def run_demo(folder, target):
    write_tree(folder, converted_tree(read_tree(DEMO)))
    done = mstorch(
        "run",
        "--nproc",
        2,
        folder / "main.py",
        env={"DEVICE_TARGET": target, "MSTORCH_DEVICE": "cpu" * (target == "CPU")},
    )
    assert "FSDP2 splits the weights between 2 ranks" in done.stderr
    check(DEMO, done.stdout)


def test_the_demo_on_two_ranks_gives_mindspores_losses(tmp_path):
    run_demo(tmp_path, "CPU")


@pytest.mark.gpu
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA devices")
def test_the_demo_on_two_gpus(tmp_path):
    run_demo(tmp_path, "Ascend")
