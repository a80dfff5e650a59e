"""Features of the loss: other ways from the weights to it than through the network's output."""


def _any_layer(d):
    return d.pick("stem", "head", f"{d.block()}.up", f"{d.block()}.down")


def _when_weights_are_read(d):
    """These subclasses call the loss outside a gradient function too, where all ranks must read a split weight."""
    return d.together() if d.has("step_cell_subclass", "loss_scale_subclass") else d.freely()


def penalty_by_list(d):
    d.add("built", "decayed = [p for p in net.trainable_params() if p.ndim == 2]")
    d.add("loss_terms", "loss = loss + 0.05 * sum(ops.square(p).sum() for p in decayed)", _when_weights_are_read(d))


def penalty_by_attribute(d):
    d.add("loss_terms", f"loss = loss + 0.2 * ops.square(net.{_any_layer(d)}.weight).sum()", _when_weights_are_read(d))


def penalty_before_call(d):
    d.add("loss_start", f"early = ops.sin(net.{_any_layer(d)}.weight).sum() if {_when_weights_are_read(d)} else 0.0")
    d.add("loss_terms", "loss = loss + 0.1 * early")


def penalty_in_network(d):
    when = f"self.training and ({_when_weights_are_read(d)})"
    if d.pick(True, False):
        d.add("net_body", f"x = x + 0.5 * ops.square(self.{d.block()}.up.weight).mean()", when)
    else:
        d.add("net_init", f"self.watched = [self.{d.block()}.down.weight, self.stem.weight]")
        d.add("net_body", "x = x + 0.5 * sum(ops.square(p).mean() for p in self.watched)", when)


def kept_on_cell(d):
    d.add("block_init", f"self.gate = dense({d.width}, 2)\nself.kept = None")
    value = d.pick("ops.square(self.gate(output)).mean()", "ops.square(self.gate(y)).mean()", "ops.square(y).mean()")
    store, read = d.pick(("{}", ""), ("[{}]", "[0]"), ('{{"term": {}}}', '["term"]'))
    d.add("block_end", f"self.kept = {store.format(value)}")
    terms = " + ".join(f"net.{block}.kept{read}" for block in d.random.sample(d.blocks, 2))
    d.add("loss_terms", f"loss = loss + 0.2 * ({terms})", d.freely())


def _collect(d, name):
    d.add("globals", f"{name} = []")
    d.add("loss_start", f"{name}.clear()")
    d.add("loss_terms", f"for value in {name}:\n    loss = loss + 0.1 * ops.square(value).mean()", d.freely())


def appended_to_list(d):
    _collect(d, "side_values")
    d.add("block_init", f"self.side = dense({d.width}, 3)")
    d.add("block_end", f"side_values.append({d.pick('self.side(output)', 'self.side(x)', 'y')})", d.freely())


def forward_hook(d):
    _collect(d, "outputs_seen")
    result = d.pick("None", "output * 0.9")
    d.add("globals", f"def see_output(cell, inputs, output):\n    outputs_seen.append(output)\n    return {result}")
    d.add("built", f"net.{d.pick(d.block(), d.block() + '.up', 'stem')}.register_forward_hook(see_output)")


def forward_pre_hook(d):
    _collect(d, "inputs_seen")
    layer = d.pick(d.block(), d.block() + ".down", "head")
    value = d.pick("inputs[0]", "inputs[0] * cell.weight.mean()" if layer not in d.blocks else "inputs[0] + 1")
    result = d.pick("None", "(inputs[0] * 0.9,)")
    d.add("globals", f"def see_input(cell, inputs):\n    inputs_seen.append({value})\n    return {result}")
    d.add("built", f"net.{layer}.register_forward_pre_hook(see_input)")


def activation_hook(d):
    """Only in the loss's first call of the network, since a value that has no gradient takes no hook."""
    d.add("globals", f"now.hooks = False\n\ndef damp(grad):\n    return grad * (0.5 if {d.by_rank()} else 0.9)")
    d.add("loss_start", "now.hooks = True")
    d.add("after_call", "now.hooks = False")
    slot, value = d.pick(("block_middle", "y"), ("block_end", "output"), ("net_body", "x"))
    d.add(slot, f"{value}.register_hook(damp)", "now.hooks")


def weight_hook(d):
    """Not linear, so it matters that the hook sees this rank's own gradient."""
    d.add("built", f"net.{_any_layer(d)}.weight.register_hook(lambda grad: ops.tanh(grad * 8) * (0.1 + 0.1 * rank))")


def layer_by_itself(d):
    d.add("loss_terms", "loss = loss + 0.1 * ops.square(net.stem(x)).mean()", _when_weights_are_read(d))


def block_by_itself(d):
    term = f"ops.square(net.{d.block()}(ops.tanh(ops.concat([x, x], 1)[:, :{d.width}]))).mean()"
    d.add("loss_terms", f"loss = loss + 0.1 * {term}", d.together())


def network_called_twice(d):
    d.add("loss_terms", "loss = loss + 0.3 * ops.square(net(x * 0.5) - prediction).mean()", d.together())


def gradient_penalty(d):
    code = "slope = ms.grad(lambda point: net(point).sum())(x)\nloss = loss + 0.3 * ops.square(slope).mean()"
    d.add("loss_terms", code, d.together())
