"""MindSpore source that every one-process form starts with, from the first class on. It is read, never imported."""

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

GRADIENTS_MEAN = True


class DistributedGradReducerByHand:
    def __init__(self, parameters, mean=None, degree=2):
        self.divisor = degree if (GRADIENTS_MEAN if mean is None else mean) else 1

    def __call__(self, grads):
        first, second = yield [np.array(grad.asnumpy()) for grad in grads]
        return tuple(Tensor(np.array((first[i] + second[i]) / self.divisor, np.float32)) for i in range(len(grads)))


class TrainOneStepCellByHand:
    def __init__(self, network, optimizer, sens=1.0, return_grad=False):
        network.set_grad()
        self.network, self.optimizer, self.weights = network, optimizer, optimizer.parameters
        self.sens, self.return_grad = sens, return_grad
        self.grad = ops.GradOperation(get_by_list=True, sens_param=True)
        self.grad_reducer = DistributedGradReducerByHand(self.weights)

    def __call__(self, x, y):
        return self.construct(x, y)

    def construct(self, x, y):
        loss, grads = yield from self.reduced(x, y, self.sens)
        self.optimizer(grads)
        return (loss, {self.weights[i].name: grad for i, grad in enumerate(grads)}) if self.return_grad else loss

    def reduced(self, x, y, sens):
        loss, grads = ms.value_and_grad(lambda: self.network(x, y) * sens, None, self.weights)()
        return loss / sens, (yield from self.grad_reducer(grads))


class TrainOneStepWithLossScaleCellByHand(TrainOneStepCellByHand):
    def __init__(self, network, optimizer, scale_sense):
        super().__init__(network, optimizer)
        self.manager = None if isinstance(scale_sense, Tensor) else scale_sense
        scale = scale_sense if self.manager is None else Tensor(scale_sense.get_loss_scale(), ms.float32)
        self.scale_sense = ms.Parameter(scale, name="scale_sense")

    def construct(self, x, y):
        scale = float(self.scale_sense.asnumpy())
        loss, grads = yield from self.reduced(x, y, scale)
        overflow = self.get_overflow_status(None, grads)
        if not self.process_loss_scale(overflow):
            self.optimizer(tuple(grad / scale for grad in grads))
        return loss, overflow, self.scale_sense

    def start_overflow_check(self, loss, scale):
        return None, scale

    def get_overflow_status(self, status, grads):
        return Tensor(not all(np.isfinite(grad.asnumpy()).all() for grad in grads))

    def process_loss_scale(self, overflow):
        return overflow if self.manager is None else self.manager(self.scale_sense, overflow)


def in_turns(*ranks):
    """Run each rank up to its next reducer, and hand every rank what all of them brought."""
    brought, results = None, []
    while not results:
        handed, brought = brought, []
        for rank in ranks:
            try:
                brought.append(rank.send(handed))
            except StopIteration as end:
                results.append(end.value)
    assert len(results) == len(ranks), "the ranks call the reducer a different number of times"
    return results
