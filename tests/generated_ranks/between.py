"""Features between the steps, where a program reads, writes, copies and freezes weights."""

from .draft import STEPS


def _before_copying(d):
    """torch's `deepcopy` refuses a value that has a gradient, also in one process."""
    return "".join(f"net.{block}.kept = None\n" for block in d.blocks) if d.has("kept_on_cell") else ""


def freezing(d):
    part = d.pick("stem", d.block(), f"{d.block()}.up", "blocks")
    frozen = f"net.{part}.trainable_params()"
    d.add("built", f"to_freeze = {frozen}")
    start, end = sorted(d.random.sample(range(len(STEPS) + 1), 2))
    code = f"for p in to_freeze:\n    p.requires_grad = not {start} <= now.step < {end}\n<setup>"
    d.add("before_step", code, f"now.step in {sorted({0, start, end})}")


def copied_network(d):
    d.add("before_loop", "teacher = None")
    code = f"{_before_copying(d)}teacher = copy.deepcopy(net)\nteacher.set_train(False)"
    d.add("after_step", code, f"now.step in {sorted(d.random.sample(STEPS[:-1], 2))}")
    if d.pick(True, False):
        term = "loss = loss + 0.3 * ops.square(prediction - ops.stop_gradient(teacher(x))).mean()"
        d.add("loss_terms", term, "teacher is not None")
    d.add("finish", 'note("output of the copy", teacher(probe))')
    d.add("finish", 'for weight in teacher.get_parameters():\n    note("weight of the copy", weight)')


def copied_block(d):
    code = (
        f"{_before_copying(d)}twin = copy.deepcopy(net.{d.block()})\nops.assign(twin.up.weight, twin.up.weight * 0.5)"
    )
    d.add("after_step", code, f"now.step == {d.pick(*STEPS)}")
    d.add("finish", f'note("output of the copied block", twin(draw(4, {d.width})))')


def moving_average(d):
    d.add("built", "averaged = net.trainable_params()")
    start, update = d.pick(
        ('ms.ParameterTuple(averaged).clone("average")', "ops.assign(average, 0.7 * average + 0.3 * p)"),
        ("copy.deepcopy(net).trainable_params()", "average.set_data(0.7 * average + 0.3 * p)"),
    )
    d.add("built", f"averages = {start}")
    d.add("after_step", f"for average, p in zip(averages, averaged):\n    {update}", d.together())
    if d.pick(True, False):
        d.add("after_step", "for average, p in zip(averages, averaged):\n    ops.assign(p, average)", "now.step == 3")
    d.add("finish", 'for average in averages:\n    note("average", average)')


def set_data(d):
    weight = f"net.{d.pick('head', d.block() + '.up', d.block() + '.down')}.{d.pick('weight', 'bias')}"
    value = d.pick(f"{weight} * 0.8", f"Tensor(np.cos({weight}.asnumpy()) * 0.3)", f"ops.ones_like({weight}) * 0.1")
    d.add("after_step", f"{weight}.set_data({value})", d.together())


def pruning(d):
    d.add("built", f"pruned = [net.stem.weight, net.{d.block()}.up.weight]")
    statement = d.pick(
        "ops.assign(p, p * (ops.abs(p) >= ops.topk(ops.abs(p).flatten(), 9)[0][-1]))",
        "p.set_data(ops.where(ops.abs(p) > 0.15, p, ops.zeros_like(p)))",
        "p[1] = 0.0",
    )
    d.add("after_step", f"for p in pruned:\n    {statement}", d.together())


def read_weights(d):
    value = d.pick(f"net.{d.block()}.up.weight", "net.stem.weight[1:, 0]", f"ops.norm(net.{d.block()}.down.weight)")
    d.add(d.pick("before_step", "after_step"), f'note("weight read", {value})', d.together())


def evaluation(d):
    code = 'net.set_train(False)\nnote("evaluation", net(probe + rank))\nnet.set_train(True)'
    d.add(d.pick("before_step", "after_step"), code, d.together())


def part_evaluated(d):
    call = d.pick("net.stem(probe)", f"net.{d.block()}(ops.tanh(net.stem(probe + rank)))")
    d.add(d.pick("before_step", "after_step"), f'note("output of a part", {call})', d.together())
