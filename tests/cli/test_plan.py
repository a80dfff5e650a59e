"""`mstorch plan`, and the file that it emits."""

import json

import pytest

from ..support import FIXTURES, converted_tree, mstorch, read_tree, write_tree
from ..test_programs import check

DEMO = FIXTURES / "programs" / "demo"
SCRIPT = """\
import sys

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops
from mindspore.communication import get_group_size, init


class Net(nn.Cell):
    def __init__(self, width):
        super().__init__()
        self.dense = nn.Dense(width, width, has_bias=False)
        self.dense.matmul.shard(((get_group_size() // 4, 1), (4, 1)))

    def construct(self, x):
        return ops.median(self.dense(x), 1)[0].mean()


init()
ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel")
net = Net(int(sys.argv[2]))
step = nn.TrainOneStepCell(net, nn.Adam(net.trainable_params()))
print("starting")
step(Tensor(np.ones((2, net.dense.in_channels), np.float32)))
raise SystemExit("the plan ends the script before this")
"""


def test_a_terabyte_of_weights_is_planned_with_its_lines(tmp_path):
    text = converted_tree({"main.py": SCRIPT})["main.py"]
    script, width = write_tree(tmp_path, {"main.py": text}) / "main.py", 2**19
    done = mstorch("plan", script, "--devices", 64, "--format", "json", "--", "--width", width)
    assert done.returncode == 0, done.stderr
    plan, stored = json.loads(done.stdout), width * width * 4 // 64
    (weight,) = plan["parameters"]
    assert plan["mesh"] == [16, 4]
    assert (weight["placements"], weight["stored_as"]) == (["Replicate()", "Shard(0)"], ["Shard(1)", "Shard(0)"])
    assert [plan["memory"][key] for key in ("weights", "gradients", "optimizer")] == [stored, stored, 2 * stored]
    assert 0 < plan["memory"]["activations"] < stored / 10
    assert {each["kind"]: each["bytes"] for each in plan["collectives"]}["reduce-scatter"] == 15 * stored
    assert [each["strategy"] for each in plan["operators"] if each["name"] == "matmul"] == [[[16, 1], [1, 4]]]
    (gather,) = plan["gathers"]
    assert "median" in text.splitlines()[gather["line"] - 1] and gather["path"] == str(script)


def test_the_emitted_file_trains_the_demo_to_the_same_losses(tmp_path):
    texts = converted_tree(read_tree(DEMO))
    done = mstorch(
        "plan", write_tree(tmp_path, texts) / "main.py", "--devices", 2, "--emit", tmp_path / "parallelize.py"
    )
    assert "A training step in data_parallel mode on 2 devices" in done.stdout, done.stderr
    assert all(word in done.stdout for word in ("Shard(0)", "reduce-scatter", "optimizer state"))
    assert "mstorch" not in (tmp_path / "parallelize.py").read_text()
    call = "    import parallelize\n    parallelize.parallelize(network)\n    step = TrainStep("
    write_tree(tmp_path, {"main.py": texts["main.py"].replace("    step = TrainStep(", call)})
    done = mstorch("run", "--device", "cpu", "--nproc", 2, tmp_path / "main.py")
    assert done.returncode == 0 and "FSDP2 splits" not in done.stderr, done.stderr
    check(DEMO, done.stdout)


@pytest.mark.parametrize(
    ("script", "message"), [("x = 1\n", "ended without calling a network"), ("open('missing')\n", "failed before")]
)
def test_a_script_without_a_step_says_why(script, message, tmp_path):
    done = mstorch("plan", write_tree(tmp_path, {"main.py": script}) / "main.py", "--devices", 8)
    assert done.returncode == 1 and message in done.stderr and "main.py" in done.stderr
