"""Record MindSpore's side of fixtures/verify: python -m scripts.record_verify MINDSPORE_PYTHON [NAME...]."""

import sys
from pathlib import Path

from mstorch.verify.launch import record
from mstorch.verify.probe.request import Request

FOLDER = Path(__file__).resolve().parents[1] / "fixtures" / "verify"
INPUTS = ["2,3,8,8", "2,3:0..10"]
REQUESTS = {
    "inference": Request("net:Net(3)", INPUTS),
    "training": Request("net:Net(3)", INPUTS, train=True, steps=3, optimizer="net:optimizer(params)"),
    "deaf": Request("odd:Deaf()", ["2,4"]),
    "in_place": Request("odd:InPlace()", ["2,4"], steps=2),
    "chaotic": Request("odd:Chaotic()", ["2,4"], gradients=False),
    "half": Request("odd:Half()", ["2,4:float16"]),
    "incomplete": Request("odd:Longer()", ["2,1,3"], ckpt=str(FOLDER.parent / "checkpoints" / "network.ckpt")),
    "branches_2_0": Request("odd:Branches()", ["2,2,6"]),
}
ONLY_BY_NAME = {"branches_2_0"}  # these need MindSpore 2.0


def main(python, *names):
    for name in names or sorted(REQUESTS.keys() - ONLY_BY_NAME):
        record(python, FOLDER / "source", REQUESTS[name], FOLDER / f"{name}.zip")
        print("recorded", name, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
