"""Data, tensor and pipeline parallelism on eight ranks, and a run that resumes on another layout."""

import copy

from checks import StepWithNorm, assert_close, parallel, report, shared_folder
from gpt import small_gpt, source, tokens

import mstorch.runtime as mst
from mstorch.runtime import nn


def trains_and_resumes_as_one_process():
    inputs = tokens()
    with shared_folder() as folder:
        with parallel(full_batch=True, pipeline_stages=2):
            net = small_gpt(dp=2, mp=2, stages=2)
            twin, step = copy.deepcopy(net), StepWithNorm(nn.PipelineCell(net, 2))
            found = [step(*inputs) for _ in range(2)]
            mst.save_sharded(step, folder / "state")
        with parallel(full_batch=True):
            step = StepWithNorm(nn.GradAccumulationCell(net := small_gpt(dp=2, mp=4), 2))
            mst.load_sharded(step, folder / "state")
            found.append(step(*inputs))
    alone = StepWithNorm(nn.PipelineCell(twin, 2))
    assert_close(found, [alone(*inputs) for _ in range(3)])
    assert_close(net.trainable_params(), twin.trainable_params())


CHECKS = {check.__name__: check for check in (trains_and_resumes_as_one_process,)}

if __name__ == "__main__":
    source()
    report(CHECKS, ranks=8)
