"""Cells with Python state, options and members that code reaches in roundabout ways."""

from ..draft import MATRIX, VECTOR

_DENSE = 'nn.Dense(3, 2, weight_init="ones", bias_init="ones")'


def _weight(draft, name="weight"):
    return f'self.{name} = Parameter({draft.constructor(VECTOR, "float32")}, name="{name}")'


def _built(draft, cell, suffix=""):
    net = draft.name("net")
    draft.run(f"{net} = {cell}(){suffix}")
    return net


def cell_built_while_differentiating(draft):
    kept = draft.pick(
        "self.kept = kept", "self.kept = kept * 2", "self.kept = [kept + 1][0]", "self.kept = kept.copy()"
    )
    cell, function, x = draft.name("Holder"), draft.name("function"), draft.fresh(VECTOR, ["float32"])
    draft.define(f"""
        class {cell}(nn.Cell):
            def __init__(self, kept):
                super().__init__()
                {kept}

            def construct(self, y):
                return self.kept * y


        def {function}(x):
            return {cell}(x * x)({draft.pick("x", "2.0")}).sum()
    """)
    draft.note(f"{function}({x.name})" if draft.is_graph else f"ms.grad({function})({x.name})")


def input_reached_twice(draft):
    x, function = draft.fresh(VECTOR, ["float32"]), draft.name("function")
    other = draft.pick(x.name, f"{x.name} * 2", f"{x.name}[0]", draft.carried(x))
    draft.run(f"def {function}(given):\n    return (given * {x.name if draft.is_graph else other}).sum()")
    draft.note(f"{function}({x.name})" if draft.is_graph else f"ms.grad({function})({x.name})")


def gradient_is_cut(draft):
    cut = draft.pick("ops.stop_gradient(y)", "y.data", "Tensor(y.asnumpy())", "copy.deepcopy([y])[0]", "y.copy()")
    function = draft.function("x", f"y = x * 2\nreturn (x * {'ops.stop_gradient(y)' if draft.is_graph else cut}).sum()")
    draft.note(f"ms.grad({function})({draft.fresh(VECTOR, ['float32']).name})")


def own_backward_pass(draft):
    cell, x = draft.name("Custom"), draft.fresh(VECTOR, ["float32"])
    draft.define(f"""
        class {cell}(nn.Cell):
            def construct(self, x):
                return x * x

            def bprop(self, x, out, dout):
                return (dout * 5,)
    """)
    net = _built(draft, cell)
    use = "{}" if draft.is_graph else draft.pick("{}", "{}.construct", "lambda x: {}.construct(x)", "[{}][0].construct")
    draft.note(f"ms.grad({use.format(net)})({x.name})")


def python_state_in_a_step(draft):
    if draft.is_graph:  # a graph reads such state once
        draft.note("0")
        return
    members, body = draft.pick(
        ("self.calls = 0", "self.calls += 1\nfactor = self.calls"),
        ("self.seen = []", "self.seen.append(1)\nfactor = len(self.seen)"),
        ("self.flag = True", "self.flag = not self.flag\nfactor = 2.0 if self.flag else 3.0"),
        ("self.last = Tensor(1.0)", "factor = self.last\nself.last = ops.stop_gradient(x.sum())"),
        ("self.counts = {'n': [0]}", "self.counts['n'][0] += 1\nfactor = self.counts['n'][0]"),
        ("self.box = types.SimpleNamespace(n=0)", "self.box.n += 1\nfactor = self.box.n"),
        ("self.draws = np.random.RandomState(1)", "factor = float(self.draws.rand())"),
        ("self.cycle = iter(range(1, 99))", "factor = next(self.cycle)"),
    )
    cell = draft.cell("x", f"{body}\nreturn (x * self.weight * factor).sum()", f"{members}\n{_weight(draft)}")
    net, x = _built(draft, cell, ".set_grad()"), draft.fresh(VECTOR, ["float32"]).name
    draft.run(
        f"{net}_gradient = ops.GradOperation(get_by_list=True)({net}, ms.ParameterTuple({net}.trainable_params()))"
    )
    draft.note(f"[({net}({x}), {net}_gradient({x})) for _ in range(3)]")


def half_precision_cell(draft):
    total = 'self.total = Parameter(Tensor([2048.0, 1.0, 0.5]), name="total", requires_grad=False)'
    body = draft.pick("return x * self.weight", "return x + self.weight.abs()", "return (x * 2).astype(ms.float32)")
    cell = draft.cell("x", draft.pick("", "ops.assign_add(self.total, x)\n") + body, f"{_weight(draft)}\n{total}")
    net = _built(draft, cell, ".to_float(ms.float16)")
    draft.note(f"{net}({draft.fresh(VECTOR, ['float32']).name})", f"{net}.total")


def members_of_layers(draft):
    layer, reads = draft.pick(
        ("nn.Conv1d(2, 4, 3)", ("weight.shape", "weight.ndim", "kernel_size", "stride", "weight.shape[-1]", "padding")),
        ("nn.BatchNorm1d(3)", ("_params.keys()", "state_dict().keys()", "gamma.name", "eps", "moving_mean.shape")),
        (_DENSE, ("state_dict()", "has_bias", "in_channels", "weight.shape", "parameters_dict().keys()")),
    )
    net = _built(draft, draft.cell("x", "return x", f"self.layer = {layer}"))
    read = f"{net}.layer.{draft.pick(*reads)}"
    draft.note(f"list({read})" if read.endswith("keys()") else read)


def rank_of_parameters(draft):
    net = _built(draft, draft.cell("x", "return x", f"self.first = nn.Conv1d(2, 4, 3)\nself.second = {_DENSE}"))
    asked = draft.pick("len(p.shape)", "p.ndim", "p.shape", "p.dim()", "p.size", "list(p.shape)")
    draft.note(f"[{asked} for p in {net}.trainable_params()]")


def setting_changed_later(draft):
    layer, setting = draft.pick(
        ("nn.BatchNorm1d(3)", "eps = 0.5"), ("nn.LayerNorm([3])", "epsilon = 0.5"), ("nn.LeakyReLU()", "alpha = 0.5"),
        ("nn.Softmax()", "axis = 0"), ("nn.ELU()", "alpha = 0.5"),
    )  # fmt: skip
    net = _built(draft, draft.cell("x", "return self.layer(x)", f"self.layer = {layer}"))
    draft.run(f"{net}.layer.{setting}")
    draft.note(f"{net}({draft.fresh(MATRIX, ['float32']).name})", f"{net}.layer.{setting.split()[0]}")


def member_by_name(draft):
    name, arguments = draft.pick(("std", ""), ("transpose", ""), ("max", "axis=0"), ("cumsum", ""), ("var", ""))
    x = draft.carried(draft.tensor(MATRIX, ["float32"]))
    forms = (f'getattr({x}, "{name}")({arguments})', f'operator.methodcaller("{name}", {arguments})({x})')
    draft.note(draft.pick(*forms, f'getattr({x}, "{name.upper()}".lower())({arguments})', f'getattr({x}, "size")'))


def tensor_in_text(draft):
    x = draft.carried(draft.tensor((), ["float32", "int32"]))
    forms = ('"%s" % {}', '"{{}}".format({})', "format({})", '"loss " + str({})', '" ".join(map(str, [{}]))')
    draft.note(draft.pick(*forms, "str({}.dtype)", "f'{{ {} }}'", "f'{{ {}.dtype }}'", "f'{{ {}!s}}'").format(x))
