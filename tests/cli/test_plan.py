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
    done = mstorch("plan", write_tree(tmp_path, texts) / "main.py", "--devices", 2, "--emit", tmp_path / "placed.py")
    assert "A training step in data_parallel mode on 2 devices" in done.stdout, done.stderr
    assert all(word in done.stdout for word in ("Shard(0)", "reduce-scatter", "optimizer state"))
    assert "mstorch" not in (tmp_path / "placed.py").read_text()
    call = "    import placed\n    placed.parallelize(network)\n    step = TrainStep("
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


PIPELINE = """
import mindspore as ms
import numpy as np
from mindspore import Tensor, nn
from mindspore.communication import init

init()
ms.set_auto_parallel_context(
    parallel_mode="semi_auto_parallel", full_batch=True, pipeline_stages=2
)
layers = [nn.Dense(256, 256, has_bias=False) for _ in range(3)]
layers[0].pipeline_stage, layers[1].pipeline_stage = 0, 1
layers[0].matmul.shard(((1, 1), (2, 1)))
layers[2].weight.set_data(Tensor(np.ones((256, 256), np.float32)))
net = nn.PipelineCell(nn.SequentialCell(layers), 2)
nn.TrainOneStepCell(net, nn.Momentum(net.trainable_params(), 0.1, 0.9))(Tensor(np.ones((4, 256), np.float32)))
"""


def test_a_pipeline_is_planned_and_its_placements_join_the_projects_file(tmp_path):
    source, output, size = write_tree(tmp_path / "source", {"main.py": PIPELINE}), tmp_path / "output", 256 * 256 * 4
    assert mstorch("convert", source, "-o", output).returncode == 0
    (file := output / "parallelize.py").write_text(edited := file.read_text() + "\n\nMINE = 1\n")
    command = ("plan", output / "main.py", "--devices", 4, "--format", "json")
    plan = json.loads(mstorch(*command, "--emit", file).stdout)
    assert [held["weights"] for held in plan["stage_memory"]] == [size // 2, size]
    assert {each["kind"]: each["calls"] for each in plan["collectives"]}["send"] == 2
    assert plan["construction_peak"] == pytest.approx(size + size // 2 + 2 * size, rel=0.01)
    written = file.read_text()
    assert set(edited.splitlines()) < set(written.splitlines()) and '"0.weight": [Shard(0)],  # stage 0' in written
    file.write_text(written.replace('"0.weight": [Shard(0)]', '"0.weight": [Shard(1)]'))
    assert json.loads(mstorch(*command).stdout)["parameters"][0]["placements"] == ["Shard(1)"]
