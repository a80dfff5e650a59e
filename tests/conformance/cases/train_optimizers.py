"""Optimizers. A case takes three steps on the parameters `w` and `gamma`, and returns the optimizer's whole state."""

import numpy as np

from ..case import case, floats

RUN = """
def fresh(dtype=ms.float32):
    w = Parameter(Tensor([[1.0, -2.0], [0.5, 3.0]], dtype), name="w")
    return [w, Parameter(Tensor([0.5, -1.5], dtype), name="gamma")]

def step(opt, x, y):
    for index in range(3):
        opt((x[index], y[index]))

def state(opt, x, y):
    step(opt, x, y)
    return [(p.name, p * 1) for p in opt.get_parameters()]

def weights(opt, x, y):
    step(opt, x, y)
    return [p * 1 for p in opt.parameters]
"""
CHANGED = """
def changed(opt, momenta, x, y):
    for index, momentum in enumerate(momenta):
        ops.assign(opt.momentum, Tensor(momentum, ms.float32))
        opt((x[index], y[index]))
    return [(p.name, p * 1) for p in opt.get_parameters()]
"""
SUBCLASS = """
update = ops.MultitypeFuncGraph("update")

@update.register("Tensor", "Tensor", "Tensor", "Tensor")
def _update(lr, param, total, grad):
    ops.assign_add(total, grad)
    return ops.assign_sub(param, lr * total)

class Summed(nn.Optimizer):
    @opt_init_args_register
    def __init__(self, params, learning_rate, weight_decay=0.0, loss_scale=1.0):
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.totals = self.parameters.clone(prefix="totals", init="zeros")

    def construct(self, grads):
        grads = self.scale_grad(self.gradients_centralization(self.decay_weight(self.flatten_gradients(grads))))
        lr = self.get_lr()
        if self.is_group_lr:
            return self.map_(update, lr, self.parameters, self.totals, grads)
        return self.hyper_map(ops.partial(update, lr), self.parameters, self.totals, grads)
"""
SUBCLASS = "from mindspore.nn.optim.optimizer import opt_init_args_register\n" + RUN + SUBCLASS
GRADS = {"x": floats(3, 2, 2), "y": floats(3, 2)}
START = [[1.0, -2.0], [0.5, 3.0]], [0.5, -1.5]


def groups(for_gamma, for_w):
    return f"[dict({for_gamma}, params=p[1:]), dict({for_w}, params=p[:1]), dict(order_params=p)]"


def stepped(optimizer, result="state", prelude=RUN, **options):
    return case(f"p = fresh()\n{result}({optimizer}, x, y)", prelude=prelude, grad=False, **GRADS, **options)


def by_formula(optimizer, rule, **settings):
    """`rule` takes a parameter and its gradients. A setting is a pair: one value for `w`, and one for `gamma`."""

    def run(x, y):
        return [
            rule(np.array(start), grads, **{name: pair[index] for name, pair in settings.items()}).astype("float32")
            for index, (start, grads) in enumerate(zip(START, (x, y)))  # noqa: B905
        ]

    return stepped(optimizer, "weights", numpy=run)


def nesterov(w, grads):
    moment = 0
    for grad in grads:
        moment = 0.9 * moment + grad
        w = w - 0.1 * (grad + 0.9 * moment)
    return w


def ftrl(w, grads):
    total, linear = 0.5, 0
    for grad in grads:
        linear = linear + grad - (np.sqrt(total + grad**2) - np.sqrt(total)) / 0.3 * w
        total = total + grad**2
        w = np.where(np.abs(linear) > 0.9, (np.sign(linear) * 0.9 - linear) / (np.sqrt(total) / 0.3 + 0.4), 0)
    return w


def lamb(w, grads, decay):
    m = v = 0
    for t, grad in enumerate(grads, 1):
        m, v = 0.9 * m + 0.1 * grad, 0.999 * v + 0.001 * grad**2
        update = m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-6) + decay * w
        w = w - 0.1 * np.linalg.norm(w) / np.linalg.norm(update) * update
    return w


def lars(w, grads, decay, scaled, clip=False, loss_scale=1):
    moment = 0
    for grad in grads / loss_scale:
        trust = 0.2 * np.linalg.norm(w) / (np.linalg.norm(grad) + decay * np.linalg.norm(w) + 1e-5)
        trust = min(trust / 0.25, 1) if clip else trust
        moment = 0.9 * moment + (trust * (grad + decay * w) if scaled else grad)
        w = w - 0.25 * moment
    return w


CASES = [
    *(
        stepped(optimizer)
        for optimizer in [
            "nn.Momentum(p, 0.1, 0.9)", "nn.Momentum(p, [0.4, 0.2, 0.1], 0.9, 0.3, 8.0)",
            "nn.Momentum(iter(p), Tensor(0.2), 0.5)", "nn.Momentum(p, Tensor(np.array([0.3, 0.2, 0.1])), 0.5)",
            "nn.Momentum(p, nn.WarmUpLR(0.5, 2), 0.5, nn.ExponentialDecayLR(0.5, 0.5, 1), 2.0)",
            "nn.Momentum([{'params': p}], 0.1, 0.9, weight_decay=0.2)",
            f"nn.Momentum({groups({'lr': 0.3}, {'weight_decay': 0.5})}, 0.1, 0.9, 0.1)",
            f"nn.Momentum({groups({'lr': [0.3, 0.2, 0.1]}, {})}, 0.1, 0.9)",
            "nn.SGD(p, 0.2, 0.9, 0.5, 0.1)", "nn.SGD(p, momentum=0.8, nesterov=True, weight_decay=0.1, loss_scale=4)",
            "nn.ASGD(p)", "nn.ASGD(p, 0.2, 0.1, 0.5, 1.0, 0.1)", "nn.Rprop(p)",
            "nn.Rprop(p, 0.2, (0.3, 1.5), (0.1, 0.25), 0.1)",
            "nn.Adam(p)", "nn.Adam(p, 0.1, 0.5, 0.9, 1e-2, weight_decay=0.1, loss_scale=2.0)",
            "nn.Adam(p, 0.1, use_nesterov=True)", "nn.Adam(p, 0.1, beta2=0.5, use_amsgrad=True)",
            "nn.Adam(p, 0.1, use_lazy=True)", "nn.LazyAdam(p, 0.1)", "nn.AdamOffload(p, 0.1)",
            "nn.AdamWeightDecay(p)", "nn.AdamWeightDecay(p, [0.3, 0.2, 0.1], 0.5, 0.9, 1e-2, 0.2)",
            f"nn.AdamWeightDecay({groups({'weight_decay': 0.5}, {'lr': 0.2})}, 0.1)",
            "nn.AdaMax(p)", "nn.AdaMax(p, 0.1, 0.5, 0.8, 1e-2, 0.1, 2.0)",
            "nn.RMSProp(p)", "nn.RMSProp(p, 0.2, 0.8, 0.9, 0.1, centered=True, loss_scale=2.0, weight_decay=0.1)",
            "nn.Adagrad(p)", "nn.Adagrad(p, 0.5, 0.1, loss_scale=2.0, weight_decay=0.1)",
            "nn.Adadelta(p)", "nn.Adadelta(p, 0.5, 0.8, 1e-2, 2.0, 0.1)",
            "nn.ProximalAdagrad(p)", "nn.ProximalAdagrad(p, 0.5, 0.3, 0.9, 0.2, weight_decay=0.1)",
            "nn.FTRL(p)", "nn.FTRL(p, 0.5, 0.3, -0.4, 0.0, 0.2, loss_scale=2.0, weight_decay=0.1)",
        ]
    ),
    *map(stepped, ["nn.SGD(p)", "nn.SGD(p, dampening=0.5)", "nn.SGD(p, momentum=0.5)"]),
    *(
        case(f"changed(nn.SGD(fresh(), {settings}), {values}, x, y)", prelude=RUN + CHANGED, grad=False, **GRADS)
        for settings, values in [
            ("0.1", [0.0, 0.5, 0.9]), ("0.1, 0.5", [0.5, 0.0, 0.9]), ("0.1, 0.5, 0.3", [0.0, 0.5, 0.5]),
            ("0.1, 0.5, nesterov=True", [0.5, 0.0, 0.9]),
        ]
    ),
    stepped("nn.SGD(p, 0.2, 0.9, weight_decay=0.1, loss_scale=2.0)", "weights", dialect="2.0"),
    by_formula("nn.Momentum(p, 0.1, 0.9, use_nesterov=True)", nesterov),
    by_formula("nn.Adagrad(p, 0.25, 0.1, update_slots=False)", lambda w, grads: w - 0.2 * grads.sum(0)),
    by_formula("nn.FTRL(p, 0.5, 0.3, l1=0.9, l2=0.2)", ftrl),
    by_formula("nn.Lamb(p, 0.1)", lamb, decay=(0, 0)),
    by_formula("nn.Lamb(p, 0.1, weight_decay=0.3)", lamb, decay=(0.3, 0)),
    by_formula("nn.LARS(nn.Momentum(p, 0.25, 0.9), coefficient=0.2)", lars, decay=(0, 0), scaled=(True, True)),
    by_formula(
        "nn.LARS(nn.Momentum(p, 0.25, 0.9, 0.1, 2.0), 1e-5, 0.2, True, lambda q: q.name == 'w')",
        lars, decay=(0.1, 0), scaled=(True, False), clip=(True, True), loss_scale=(2, 2),
    ),
    case("[q.name for q in nn.LARS(nn.Momentum(fresh(), 0.1, 0.9)).get_parameters()]", prelude=RUN),
    case(
        "weights(nn.AdamWeightDecay(fresh(ms.float16), 0.1, 0.5, 0.75), x, y)", prelude=RUN, grad=False,
        x=floats(3, 2, 2, dtype="float16"), y=floats(3, 2, dtype="float16"),
    ),
    case(
        """
        w = Parameter(ops.zeros((2, 16)), name="w")
        nn.SGD([{"params": [w], "grad_centralization": True}])((x,))
        w * 1
        """,
        x=floats(2, 16), grad=False, numpy=lambda x: -0.1 * (x - x.mean(1, keepdims=True)),
    ),
    case(
        """
        p = fresh()
        opt = nn.Momentum(p, 0.1, 0.9)
        ops.assign(opt.learning_rate, Tensor(0.5))
        weights(opt, x, y), opt.get_lr() * 1, opt.get_lr_parameter(p[0]).name, opt.decay_flags, opt((x[0], y[0]))
        """,
        prelude=RUN, grad=False, **GRADS,
    ),
    *(
        stepped(optimizer, raises=True)
        for optimizer in [
            "nn.Momentum(p, [0.1, 0.2], 0.9)", "nn.SGD([])", "nn.SGD(p[:1])", "nn.SGD(p[::-1])", "nn.Adam(p, -0.1)",
            "nn.SGD([{'params': p, 'momentum': 0.9}])", "nn.SGD([{'params': p}, {'params': p[:1]}])",
            "nn.SGD([{'params': p}, {'order_params': p[:1]}])",
        ]
    ),
    *(
        stepped(optimizer, prelude=SUBCLASS)
        for optimizer in ["Summed(p, [0.3, 0.2, 0.1], 0.2, 4.0)", f"Summed({groups({'lr': 0.3}, {})}, 0.1)"]
    ),
    stepped("Summed(p, [0.3, 0.2, 0.1], 0.2, 4.0)", prelude=SUBCLASS, dialect="2.0"),
    stepped("Summed(p, 0.3)", prelude=SUBCLASS, dialect="2.0"),
    case("dict(Summed(fresh(), 0.1, 0.2).init_args)", prelude=SUBCLASS),
    case(
        "isinstance(nn.Adam(fresh()), nn.Optimizer), isinstance(nn.SGD(fresh()), nn.SGD), "
        "isinstance(self, nn.Optimizer)",
        prelude=RUN, dialect="2.0",
    ),
    *(
        case(
            f"w, m, v = [Parameter(x[i] * x[i], name=name) for i, name in enumerate('wmv')]\n"
            f"{update}\nw * 1, m * 1, v * 1",
            grad=False, x=floats(4, 2),
        )
        for update in [
            "ops.ApplyMomentum()(w, m, 0.1, x[3], Tensor(0.9))",
            "ops.Adam()(w, m, v, 0.81, 0.98, 0.1, 0.9, 0.99, 1e-8, x[3])",
            "ops.Adam(use_nesterov=True)(w, m, v, *[Tensor(s) for s in (0.81, 0.98, 0.1, 0.9, 0.99, 1e-3)], x[3])",
            "ops.AdamWeightDecay()(w, m, v, 0.1, 0.9, 0.99, 1e-3, 0.2, x[3])",
        ]
    ),
]  # fmt: skip
