"""Data parallelism on real ranks. The numbers are checked against MindSpore's in test_programs.py."""

import json

import pytest
import torch

from .support import FIXTURES, ROOT, converted_tree, mstorch, read_tree, write_tree
from .test_programs import check

DEMO = FIXTURES / "programs" / "demo"


@pytest.fixture(scope="module")
def layouts(tmp_path_factory):
    script, folder = ROOT / "tests" / "ranks" / "layouts.py", tmp_path_factory.mktemp("ranks")
    return mstorch("run", "--device", "cpu", "--nproc", 2, script, folder, env={"MSTORCH_TIMEOUT": "60"})


def test_what_each_rank_stores_and_may_do_alone(layouts):
    assert layouts.stdout, layouts.stderr
    common = {"units": ["", "0", "1"], "names": ["0.dense.weight", "0.dense.bias"]}
    assert json.loads(layouts.stdout) == {
        "replicated": {**common, "weight": [4, 4], "slot": [4, 4]},
        "sharded": {**common, "weight": [2, 4], "slot": [2, 4]},
    }
    assert layouts.returncode == 1
    assert "move that call out of `if rank == 0:`" in layouts.stderr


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
