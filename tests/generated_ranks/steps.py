"""The optimizer, and the kinds of training step. A program may change between kinds from step to step."""

from . import gradients
from .draft import STEPS
from .outline import LOSS


def optimizer(d):
    # MindSpore takes `enable_parallel_optimizer` with this Adam, but not with SGD. A small eps would magnify rounding.
    adam = "AdamWeightDecay({}, 0.02, eps=0.1, weight_decay=0.05)", ["moments1", "moments2"]
    call, states = d.pick(
        adam,
        ("SGD({}, 0.05)", []),
        ("SGD({}, 0.04, momentum=0.5, weight_decay=0.05)", ["accum"]),
        ("Momentum({}, 0.03, 0.7)", ["moments"]),
    )
    if d.has("split_in_source"):
        call, states = adam
    d.add("setup", f"optimizer = nn.{call.format('net.trainable_params()')}")
    for state in states:
        d.add("finish", f'for index, state in enumerate(optimizer.{state}):\n    note(f"{state} {{index}}", state)')


def objective(d, needs_cell):
    d.add("loss", LOSS)
    if needs_cell or d.pick(True, False):
        code = """
            class WithLoss(nn.Cell):
                def __init__(self, net):
                    super().__init__(auto_prefix=False)
                    self.net = net

                def construct(self, x, y):
                    net = self.net
                    <loss>

            objective = WithLoss(net)
            objective.set_train()
        """
    else:
        code = "def objective(x, y):\n    <loss>"
    d.add("objective", code)


def _reducer_and_grad_fn(d):
    arguments = d.pick("", "", ", mean=True, degree=2", ", mean=False", ", mean=True, degree=4")
    d.add("setup", f"reducer = nn.DistributedGradReducer(optimizer.parameters{arguments})")
    d.add("setup", "grad_fn = ms.value_and_grad(objective, None, optimizer.parameters)")


def handled(d, steps):
    d.handled_steps = steps
    gradients.reduce_and_update(d)
    return "loss, grads = grad_fn(x, y)\n<own_gradients>\n<reduce>\n<after_update>"


def straight_to_reducer(d, steps):
    form = d.pick("function", "function", "statements", "expression")
    if form == "statements":
        return "loss, fresh = grad_fn(x, y)\noptimizer([[reducer(fresh)]])"
    if form == "expression":
        d.add("setup", "gradients_of = ms.grad(objective, None, optimizer.parameters)")
        return "optimizer([[reducer(gradients_of(x, y))]])\nloss = net.head.bias.sum()"
    clip = d.pick("", "    grads = tuple(ops.clip_by_value(g, -0.1, 0.1) for g in grads)\n")
    body = (
        f"    loss, grads = grad_fn(x, y)\n    grads = [[reducer(grads)]]\n{clip}    optimizer(grads)\n    return loss"
    )
    d.add("setup", f"def train_step(x, y):\n{body}")
    return "loss = [[train_step(x, y)]]"


def step_cell(d, steps):
    arguments = d.pick("", "", ", sens=2.0", ", return_grad=True")
    d.add("setup", f"step_cell = nn.TrainOneStepCell(objective, optimizer{arguments})")
    if "return_grad" in arguments:
        return "loss, by_name = [[step_cell(x, y)]]\nfor name in sorted(by_name):\n    note(name, by_name[name])"
    return "loss = [[step_cell(x, y)]]"


def step_cell_subclass(d, steps):
    clip = "grads = tuple(ops.clip_by_value(g, -0.05, 0.05) for g in grads)"
    if d.pick(True, False):
        d.add("subclass_own", clip, d.freely(steps))
    if d.pick(True, False):
        d.add("subclass_reduced", clip, d.together(steps))
    both_at_once = "loss, grads = ms.value_and_grad(self.network, None, self.weights)(x, y)"
    one_by_one = "loss = self.network(x, y)\ngrads = self.grad(self.network, self.weights)(x, y, ops.ones_like(loss))"
    rest = (
        "<subclass_own>\ngrads = [[self.grad_reducer(grads)]]\n<subclass_reduced>\nself.optimizer(grads)\nreturn loss"
    )
    inherited = "return [[super().construct(x * 0.9, y)]]"
    d.add("subclass_body", d.pick(f"{both_at_once}\n{rest}", f"{one_by_one}\n{rest}", inherited))
    d.add("classes", "class OwnStep(nn.TrainOneStepCell):\n    def construct(self, x, y):\n        <subclass_body>")
    d.add("setup", "own_step = OwnStep(objective, optimizer)")
    return "loss = [[own_step(x, y)]]"


def _scaled(d, steps, name, cell):
    scale = d.pick("Tensor(64.0, ms.float32)", "nn.DynamicLossScaleUpdateCell(64.0, 2, 2)")
    d.add("setup", f"{name} = {cell}(objective, optimizer, {scale})")
    if len(steps) > 1 and d.pick(True, False):
        overflows = f"now.step == {d.pick(*steps)} and rank == {d.pick(0, 1)}"
        d.add("loss_terms", 'loss = loss + net.head.bias.sum() * float("inf")', overflows)
    return f'loss, overflow, scale = [[{name}(x, y)]]\nnote("overflow", overflow)\nnote("scale", {name}.scale_sense)'


def loss_scale_cell(d, steps):
    return _scaled(d, steps, "scaled_step", "nn.TrainOneStepWithLossScaleCell")


def loss_scale_subclass(d, steps):
    unscale = "grads = tuple(g / scale for g in grads)"
    reduce = "grads = [[self.grad_reducer(grads)]]"
    d.add("unscale_and_reduce", d.pick(f"{unscale}\n{reduce}", f"{reduce}\n{unscale}"))
    d.add(
        "classes",
        """
        class OwnScaledStep(nn.TrainOneStepWithLossScaleCell):
            def construct(self, x, y):
                loss = self.network(x, y)
                status, scale = self.start_overflow_check(loss, self.scale_sense)
                grads = self.grad(self.network, self.weights)(x, y, ops.ones_like(loss) * scale)
                <unscale_and_reduce>
                overflow = self.get_overflow_status(status, grads)
                if not self.process_loss_scale(overflow):
                    self.optimizer(tuple(ops.clip_by_value(g, -0.2, 0.2) for g in grads))
                return loss, overflow, scale
        """,
    )
    return _scaled(d, steps, "own_scaled_step", "OwnScaledStep")


CELLS = [step_cell, step_cell_subclass, loss_scale_cell, loss_scale_subclass]


def schedule(d, handles_gradients):
    """Give each step a kind. The gradient features all need handled steps, so those get half."""
    kinds = [kind for kind in (straight_to_reducer, *CELLS) if d.has(kind.__name__)]
    if not kinds and not handles_gradients:
        kinds = [straight_to_reducer]
    order = [handled] * (len(STEPS) - max(len(kinds), 2) if kinds else len(STEPS)) if handles_gradients else []
    order += (kinds * len(STEPS))[: len(STEPS) - len(order)]
    d.random.shuffle(order)
    objective(d, needs_cell=any(kind in CELLS for kind in kinds))
    if handled in order or straight_to_reducer in order:
        _reducer_and_grad_fn(d)
    for kind in dict.fromkeys(order):
        steps = [step for step in STEPS if order[step] is kind]
        d.draw_for(kind.__name__)
        d.add("step", kind(d, steps), "True" if len(steps) == len(STEPS) else f"now.step in {steps}")
    d.add("step", 'note("loss", loss)')
    if not d.has("freezing"):
        d.add("before_loop", "<setup>")
