"""Adafactor, the optimizers that have torch's groups, and their schedulers. The set-up is `train_optimizers`'."""

import numpy as np

from ..case import case, floats
from .train_optimizers import RUN, START, stepped

OPTIM = "from mindspore.experimental import optim\nfrom mindspore.experimental.optim.adamw import SpeedAdamW\n" + RUN
OWN = """
class Signs(optim.Optimizer):
    def __init__(self, params, lr):
        super().__init__(params, {"lr": lr, "weight_decay": 0.5})

    def construct(self, gradients):
        for index, group in enumerate(self.param_groups):
            own = gradients[self.group_start_id[index] : self.group_start_id[index + 1]]
            for param, grad in zip(group["params"], self._decay_weight(group["weight_decay"], group["params"], own)):
                ops.assign_sub(param, self.lrs[index] * ops.sign(grad))
"""
SCHEDULES = """
from mindspore.experimental import optim
from mindspore.experimental.optim import lr_scheduler as lr

class Halving(lr.LRScheduler):
    def get_lr(self):
        return [rate / (1 + self.last_epoch) for rate in self.base_lrs]

def optimizer(**resumed):
    p = [Parameter(Tensor([1.0]), name=name) for name in "ab"]
    return optim.SGD([dict(params=p[:1], **resumed), dict(params=p[1:], lr=0.5, **resumed)], lr=1.0)

def rates(scheduler, steps):
    found = [[float(rate) for rate in scheduler.get_last_lr()]]
    for arguments in steps:
        scheduler.step(*arguments)
        found.append([float(group["lr"]) for group in scheduler.optimizer.param_groups])
    return Tensor(found, ms.float32), scheduler.last_epoch + 0
"""
GROUPS = "[dict(params=p[:1], weight_decay=0.1), dict(params=p[1:], lr=0.3)]"
EIGHT = [()] * 8


def grouped(optimizer, result="state", **options):
    return stepped(optimizer.replace("GROUPS", GROUPS), result, prelude=OPTIM, **options)


def by_formula(optimizer, rule):
    def run(x, y):
        return [rule(np.array(start), grads).astype("float32") for start, grads in zip(START, (x, y))]  # noqa: B905

    return grouped(optimizer, "weights", numpy=run)


def adam(w, grads, decay=0.0, is_apart=True, amsgrad=False, sign=1, is_eps_early=False, first=1):
    m = v = peak = 0
    for step, grad in enumerate(grads, first):
        grad = sign * grad + (0 if is_apart else decay * w)
        m, v = 0.9 * m + 0.1 * grad, 0.5 * v + 0.5 * grad**2
        peak, correction = np.maximum(peak, v) if amsgrad else v, np.sqrt(1 - 0.5**step)
        spread = (np.sqrt(peak) + 0.01) / correction if is_eps_early else np.sqrt(peak) / correction + 0.01
        w = w * (1 - 0.1 * decay * is_apart) - 0.1 * m / (1 - 0.9**step) / spread
    return w


def sgd(w, grads):
    moment = None
    for grad in grads:
        grad = grad + 0.1 * w
        moment = grad if moment is None else 0.9 * moment + 0.7 * grad
        w = w - 0.1 * moment
    return w


def scheduled(scheduler, steps=EIGHT, resumed="", **options):
    return case(
        f"o = optimizer({resumed})\nrates({scheduler}, {steps})", prelude=SCHEDULES, grad=False, host=True, **options
    )


ADAM = "0.1, (0.9, 0.5), 0.01"

CASES = [
    stepped("nn.AdaFactor(p)"),
    stepped("nn.AdaFactor(p, warmup_init=True, weight_decay=0.1, loss_scale=4.0)"),
    stepped("nn.AdaFactor(p, 0.1, clip_threshold=0.5, weight_decay=0.1, relative_step=False)"),
    stepped("nn.AdaFactor(p, [0.1, 0.2, 0.3], beta1=None, relative_step=False)", "weights"),
    stepped("nn.AdaFactor([dict(params=p[:1], weight_decay=0.5), dict(params=p[1:])])", "weights"),
    stepped("nn.AdaFactor(p, 0.1)", raises=True),
    case(
        "(_,) = self.op((1e-30, 1e-3), 1.0, 0.9, 0.8, 0.1, 0.3, x, self.w, self.m, self.rows, self.columns, self.v)\n"
        "self.w + 0, self.m + 0, self.rows + 0, self.columns + 0",
        op="ops.FusedAdaFactor(True, True, True)",
        w="Parameter(ops.ones((2, 3, 2)))",
        m="Parameter(ops.ones((2, 3, 2)))",
        rows="Parameter(ops.ones((2, 3)))",
        columns="Parameter(ops.ones((2, 2)))",
        v="Parameter(ops.ones((1,)))",
        x=floats(2, 3, 2, low=5, high=9),
        grad=False,
    ),
    case(
        "w, m, v, peak = (Parameter(x[0] * each, name=str(each)) for each in (1.0, 0.0, 0.0, 0.0))\n"
        "for at in (1, 2):\n"
        "    ops.auto_generate.AdamW()(w, m, v, peak, x[at], Tensor([at + 2]), 0.1, 0.9, 0.5, 0.2, 0.01, True, True)\n"
        "w + 0",
        x=floats(3, 4),
        grad=False,
        numpy=lambda x: adam(x[0], x[1:], 0.2, amsgrad=True, sign=-1, first=4).astype("float32"),
    ),
    grouped("optim.SGD(GROUPS, 0.1, 0.9, 0.3)"),
    grouped("optim.SGD(p, 0.1, 0.9, nesterov=True, maximize=True)"),
    grouped("optim.SGD(GROUPS, 0.1)"),
    grouped(f"optim.Adam(GROUPS, {ADAM}, maximize=True)"),
    grouped(f"optim.AdamW(GROUPS, {ADAM}, amsgrad=True, maximize=True)"),
    grouped("optim.AdamW(p)"),
    grouped("optim.Adadelta(GROUPS, rho=0.5, eps=0.1, maximize=True)"),
    grouped("optim.ASGD(GROUPS, 0.1, 0.1, t0=0.5)"),
    grouped("optim.Rprop(GROUPS, 0.1, step_sizes=(0.06, 0.4))"),
    grouped("optim.Adagrad(GROUPS, 0.1, 0.5, initial_accumulator_value=0.2, eps=0.1, maximize=True)", host=True),
    grouped(f"optim.Adamax(GROUPS, {ADAM})", host=True),
    grouped(f"optim.NAdam(GROUPS, {ADAM}, momentum_decay=0.5)", host=True),
    case(
        "p = fresh()\no = optim.RAdam(p, 0.1, (0.9, 0.9), 0.01, 0.1)\nstep(o, x, y)\nstep(o, x, y)\nstate(o, x, y)",
        x=floats(3, 2, 2),
        y=floats(3, 2),
        prelude=OPTIM,
        grad=False,
        host=True,
    ),
    grouped("optim.RMSprop(GROUPS, 0.1, 0.5, 0.1, momentum=0.5, centered=True)", host=True),
    grouped("optim.RMSprop(p, maximize=True)", host=True),
    stepped(f"Signs({GROUPS}, 0.1)", prelude=OPTIM + OWN),
    grouped("optim.SGD([dict(params=p), dict(params=p[:1])], 0.1)", raises=True),
    by_formula(f"optim.Adam(p, {ADAM}, amsgrad=True)", lambda w, g: adam(w, g, amsgrad=True, is_eps_early=True)),
    by_formula(f"SpeedAdamW(p, {ADAM}, 0.2)", lambda w, g: adam(w, g, 0.2)),
    by_formula(f"mint.optim.AdamW(p, {ADAM}, 0.2, True, maximize=True)", lambda w, g: adam(w, g, 0.2, True, True, -1)),
    by_formula(f"mint.optim.FusedAdamW(p, {ADAM}, 0.2, True)", lambda w, g: adam(w, g, 0.2, True, True)),
    by_formula(f"mint.optim.Adam(p, {ADAM}, 0.2, True)", lambda w, g: adam(w, g, 0.2, False, True)),
    by_formula("mint.optim.SGD(p, 0.1, 0.9, 0.3, 0.1)", sgd),
    case(
        "o = mint.optim.SGD(fresh()[1:], 0.1)\noptim.lr_scheduler.ConstantLR(o, 0.5)\no((y,))\no.parameters[0] * 1",
        y=floats(2),
        prelude=OPTIM,
        grad=False,
        host=True,
        numpy=lambda y: np.float32(START[1] - 0.05 * y),
    ),
    # On a CPU, MindSpore builds these but leaves the weights as they are.
    *(
        case(f"[(p.name, p * 1) for p in mint.optim.{name}(fresh(), 0.1).get_parameters()]", prelude=RUN, grad=False)
        for name in ("Adam", "AdamW", "SGD")
    ),
    *(
        scheduled(f"lr.{scheduler}", [*EIGHT, (3,), ()])
        for scheduler in [
            "StepLR(o, 3, 0.5)",
            "ExponentialLR(o, 0.9)",
            "LinearLR(o, 0.25, 0.75, 4)",
            "PolynomialLR(o, 6, 2.0)",
            "ConstantLR(o, 0.5, 4)",
            "LambdaLR(o, [lambda at: 0.9**at, lambda at: ops.cos(at / 9)])",
            "MultiplicativeLR(o, lambda at: 1 - at / 20)",
            "CosineAnnealingLR(o, 3, 0.1)",
            "CyclicLR(o, 0.1, [0.5, 0.9], 2, 1, 'triangular2')",
            "CyclicLR(o, 0.1, 0.5, 2, mode='exp_range', gamma=0.9)",
        ]
    ),
    scheduled("lr.MultiStepLR(o, [2, 5, 5], 0.5)"),
    scheduled("lr.CosineAnnealingWarmRestarts(o, 2, 2, 0.1)"),
    scheduled("lr.CosineAnnealingWarmRestarts(o, 3)", [(0.5,), (4.25,), ()]),
    scheduled("lr.SequentialLR(o, [lr.ConstantLR(o, 0.5, 2), lr.ExponentialLR(o, 0.9)], [3])"),
    scheduled(
        "lr.ReduceLROnPlateau(o, 'min', 0.5, 0, 0.1, cooldown=1, min_lr=0.2)", [(x,) for x in (5, 4.8, 5, 5, 3, 4)]
    ),
    scheduled("lr.ReduceLROnPlateau(o, 'max', 0.5, 1, 1.0, 'abs')", [(x,) for x in (1, 1.5, 2, 4, 4, 4)]),
    scheduled("lr.ExponentialLR(o, 0.5, last_epoch=2)", [()], "initial_lr=2.0"),
    scheduled("lr.StepLR(o, 2, last_epoch=2)", raises=True),
    scheduled("Halving(o)"),
]
