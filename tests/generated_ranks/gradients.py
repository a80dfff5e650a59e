"""Features of a step that handles its gradients: what it does before the reducer, around it and after it."""


def _clip_by_value(d):
    limit = d.pick(0.03, 0.1)
    return f"grads = tuple(ops.clip_by_value(g, -{limit}, {limit}) for g in grads)"


def _clip_by_norm(d):
    code = f"grads = ops.clip_by_global_norm(grads, {d.pick(0.3, 1.0)})"
    if d.has("scalar_weight"):  # MindSpore gives a scalar's clipped gradient one dimension
        code += "\ngrads = tuple(g.reshape(p.shape) for g, p in zip(grads, optimizer.parameters))"
    return code


def _for_each_matrix(statement):
    return f"for g in grads:\n    if g.ndim == 2:\n        {statement}"


def clip_value_before(d):
    d.add("own_gradients", _clip_by_value(d), d.freely(d.handled_steps))


def clip_norm_before(d):
    d.add("own_gradients", _clip_by_norm(d), d.freely(d.handled_steps))


def write_own(d):
    d.add("own_gradients", _for_each_matrix("g[0] = 0.01"), d.freely(d.handled_steps))


def read_own(d):
    """After the reducer, which must have left them as they were."""
    d.add("own_gradients", "own = grads")
    d.add("after_update", 'note("own norms", ops.stack([ops.square(g).sum() for g in own]))', d.freely(d.handled_steps))


def two_batches(d):
    code = "_, more = grad_fn(x * 0.5, -y)\ngrads = tuple(a + b for a, b in zip(grads, more))"
    d.add("own_gradients", code, d.together(d.handled_steps))


def reduce_and_update(d):
    """Each way of skipping the reducer takes one step, and the first handled step is not spared."""
    skips = {
        "skipped_update": "pass",
        "accumulated_own": "saved_own = grads",
        "local_steps": "optimizer(grads)",
    }
    skips = [code for name, code in skips.items() if d.has(name)]
    steps = d.random.sample(d.handled_steps[:-1], min(len(skips), len(d.handled_steps) - 1))
    update = "<own_sum>\ngrads = [[reducer(grads)]]\n<reduced_gradients>\noptimizer(grads)"
    d.add("update", update)
    branches = [f"if now.step == {step}:\n    {code}\nel" for step, code in zip(steps, skips, strict=False)]
    d.add("reduce", "".join(branches) + "se:\n    <update>" if branches else "<update>")


def accumulated_own(d):
    d.add("setup", "saved_own = None")
    d.add(
        "own_sum", "grads = tuple(a + b for a, b in zip(grads, saved_own))\nsaved_own = None", "saved_own is not None"
    )


def read_reduced(d):
    reads = [
        'note("reduced norms", ops.stack([ops.norm(g.reshape(-1)) for g in grads]))',
        'note("reduced global norm", ops.sqrt(sum(ops.square(g).sum() for g in grads)))',
        'for g in grads:\n    note("reduced gradient", g)',
        _for_each_matrix('note("reduced row", g[-1])'),
        _for_each_matrix('note("reduced slice", g[:2, 1:])'),
        'note("reduced maximum", ops.concat([g.reshape(-1) for g in grads]).abs().max())',
    ]
    for read in d.random.sample(reads, 2):
        d.add("reduced_gradients", read, d.together(d.handled_steps))


def assign_reduced(d):
    statement = d.pick("g[0] = 0.0", "g[-1, 1] = 0.2", "g[:, :1] = g[:, 1:2] * 2", "g[g > 0.1] = 0.1")
    d.add("reduced_gradients", _for_each_matrix(statement), d.together(d.handled_steps))


def reduced_in_place(d):
    statement = d.pick("g *= 0.5", "g += 0.01", "g -= g.mean(axis=0, keep_dims=True)", "ops.assign(g, ops.tanh(g * 2))")
    d.add("reduced_gradients", _for_each_matrix(statement), d.together(d.handled_steps))


def reduced_through_numpy(d):
    code = "grads = tuple(Tensor(np.array(np.tanh(g.asnumpy() * 2), np.float32)) for g in grads)"
    d.add("reduced_gradients", code, d.together(d.handled_steps))


def reduced_with_weights(d):
    code = "grads = tuple(g + 0.1 * p for g, p in zip(grads, optimizer.parameters))"
    d.add("reduced_gradients", code, d.together(d.handled_steps))


def accumulated_reduced(d):
    if d.pick(True, False):
        d.add("setup", "earlier = None")
        code = """
            latest = grads
            if earlier is not None:
                grads = tuple(a + 0.5 * b for a, b in zip(grads, earlier))
            earlier = latest
        """
    else:
        d.add("setup", 'totals = optimizer.parameters.clone("total", init="zeros")')
        code = """
            for total, g in zip(totals, grads):
                ops.assign_add(total, g)
            grads = tuple(total * 0.5 for total in totals)
        """
    d.add("reduced_gradients", code)


def clip_value_after(d):
    d.add("reduced_gradients", _clip_by_value(d), d.together(d.handled_steps))


def clip_norm_after(d):
    d.add("reduced_gradients", _clip_by_norm(d), d.together(d.handled_steps))
