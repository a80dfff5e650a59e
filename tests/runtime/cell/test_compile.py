"""Blocks share one graph, and marks and assignments mean the same when compiled."""

import copy
import functools
import importlib
import json

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend

import mstorch.runtime as mst
from benchmarks.recompute_memory import measure

from ...conformance.expected import TOLERANCE, assert_same
from ...support import FIXTURES, converted_program, converted_tree, mstorch, read_tree, run_in_process, write_tree
from ...test_programs import check
from .test_recompute import SQUARE, Calling, X, attention, gradients

effects = converted_program("ordered_effects")
OUTCOMES = json.loads((FIXTURES / "programs" / "ordered_effects.json").read_text(encoding="utf-8"))
TOKENS = torch.arange(8).reshape(2, 4)


@pytest.fixture(autouse=True)
def empty_caches():
    torch.compiler.reset()


@pytest.fixture
def counter():
    return CompileCounterWithBackend("eager")


def weight_gradients(net):
    return mst.grad(lambda x: net(x).square(), None, net.trainable_params())(TOKENS)


def test_24_blocks_make_one_unbroken_graph_and_keep_their_own_weights(demo_model, counter):
    net = demo_model.Transformer(vocabulary=8, length=4, width=8, heads=2, depth=24)
    expected, keys, names = weight_gradients(net), list(net.state_dict()), list(net.parameters_dict())
    with torch._dynamo.error_on_graph_break(True):
        torch.testing.assert_close(weight_gradients(mst.compile_blocks(net, counter)), expected)
    assert counter.frame_count == 1
    assert (list(net.state_dict()), list(net.parameters_dict())) == (keys, names)


class Layer(mst.Module):
    def __init__(self):
        super().__init__()
        self.dense = mst.nn.Dense(4, 4)

    def forward(self, x):
        return self.dense(x).tanh()


class Whole(mst.Module):
    @mst.lazy_inline
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(Layer(), Layer(), Layer())

    def forward(self, x):
        return self.layers(x).sin()


@pytest.mark.parametrize("pick", [lambda net: net.layers, lambda net: net], ids=["unmarked", "one mark on the whole"])
def test_the_repeated_members_of_a_list_are_blocks(pick, counter):
    net = pick(Whole())
    expected = gradients(net)
    mst.compile_blocks(net, counter)
    torch.testing.assert_close(gradients(net), expected)
    assert (counter.frame_count, counter.op_count) == (1, 2)


def test_blocks_share_a_graph_though_the_cells_inside_them_are_wrapped(counter):
    net = attention.Stack(attention.cell_and_primitives, length=64, depth=3)
    for block in net.blocks:
        mst.to_float(block.keys, torch.float32)
    for block in mst.compile_blocks(net, counter).blocks:
        block(X, -X)
    assert counter.frame_count == 1


def test_each_class_of_block_has_its_own_eight_graphs(counter):
    def scaling(factor):
        return type("Scaling", (mst.Module,), {"forward": lambda self, x: x * factor})

    for factor in range(2, 12):
        cls = scaling(factor)
        net = mst.compile_blocks(torch.nn.Sequential(cls(), cls()), counter)
        assert net(torch.ones(1)).item() == factor**2
    assert counter.frame_count == 10


def test_a_compiled_network_can_be_copied():
    net = mst.compile_blocks(Whole(), "eager")
    twin, expected = copy.deepcopy(net), net(X)
    mst.set_data(net.layers[0].dense.weight, torch.zeros(4, 4))
    assert torch.equal(twin(X), expected)


@pytest.mark.parametrize(
    "derivative", [lambda net: mst.grad(mst.grad(net))(X), lambda net: mst.jvp(net, X, X)[1]], ids=["second", "jvp"]
)
def test_blocks_are_differentiated_twice(derivative):
    net = torch.nn.Sequential(*(Calling(lambda self, x: x.sin()) for _ in range(2)))
    expected = derivative(net)
    torch.testing.assert_close(derivative(mst.compile_blocks(net, "aot_eager")), expected)


@torch.compiler.config.patch(force_disable_caches=True)
def test_inductor_leaves_attention_over_a_wholly_masked_row_as_it_is(monkeypatch):
    """Its rewrites of the graph run, but not its slow building of kernels."""

    def without_kernels(graph, inputs, **_):
        return torch._functorch.aot_autograd.make_boxed_func(graph.forward)

    compiler = importlib.import_module("torch._inductor.compile_fx")
    monkeypatch.setattr(compiler, "compile_fx", functools.partial(compiler.compile_fx, inner_compile=without_kernels))
    x, mask = torch.randn(2, 2, 8, 4, generator=torch.Generator().manual_seed(0)), torch.zeros(2, 1, 8, 8)
    mask[:, :, 3] = -1e9

    def forward(self, x):
        return torch.softmax(x @ (x * 2).transpose(-2, -1) / 2.0 + mask, -1) @ (x + 1)

    net = torch.nn.ModuleList(Calling(forward) for _ in range(2))
    expected = mst.grad(net[0])(x)
    torch.testing.assert_close(mst.grad(mst.compile_blocks(net)[0])(x), expected)


def test_nothing_to_compile_is_an_error():
    with pytest.raises(ValueError, match="Layer has no lazy_inline cell"):
        mst.compile_blocks(Layer())


@pytest.mark.parametrize(
    ("mark", "squares"),
    [
        (attention.whole_block, 0),
        (attention.up_to_softmax, 1.25),
        (attention.cell_and_primitives, 0),
        (attention.all_but_softmax, 1),
    ],
)
def test_marks_release_as_much_in_one_graph(mark, squares):
    net = attention.Stack(mark, length=64, keep_prob=0.7, depth=1)
    compiled = torch.compile(net, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(gradients(compiled), gradients(net))
    assert measure(compiled, X).held / SQUARE < squares + 0.4


@pytest.mark.parametrize("to_float", [mst.to_float, mst.legacy.to_float])
def test_casts_inside_a_recomputed_cell_do_not_break_its_graph(to_float):
    net = Calling(lambda self, x: self.layer(x.sin()).float().sin(), layer=to_float(Layer(), torch.bfloat16))
    net.recompute()
    compiled = torch.compile(net, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(gradients(compiled), gradients(net))
    assert net.layer.dense.weight.dtype == torch.float32


def test_a_recomputed_cell_with_a_graph_break_runs_eagerly():
    def broken(self, x):
        mst.ops.assign_add(self.count, torch.tensor(1.0))
        torch._dynamo.graph_break()
        return (x * self.count).sin().sin()

    net = Calling(broken, count=mst.parameter(1.0))
    plain = copy.deepcopy(net)
    net.recompute()
    compiled = torch.compile(net, backend="aot_eager")
    torch.testing.assert_close(gradients(compiled), gradients(plain))
    assert net.count.item() == 2
    assert measure(compiled, X).held // X.nbytes == 1


@pytest.mark.parametrize("idiom", effects.IDIOMS, ids=lambda idiom: idiom.__name__)
@pytest.mark.parametrize("recomputed", [False, True], ids=["kept", "recomputed"])
def test_ordered_effects_in_one_graph(idiom, recomputed):
    net = idiom()
    if recomputed:
        net.recompute()
    compiled = torch.compile(net, backend="aot_eager", fullgraph=True)
    assert_same(effects.outcome(net, compiled), OUTCOMES[idiom.__name__], TOLERANCE)


def overwrite(net):
    mst.ops.assign(net.p, torch.tensor([5.0, 6.0]))


def overwrite_an_item(net):
    mst.indexed(net.p)[0] = 5.0


@pytest.mark.parametrize("write", [overwrite, overwrite_an_item, torch.no_grad()(overwrite)])
def test_backward_uses_the_value_from_before_an_assignment_in_another_function(write):
    def forward(self, x):
        y = (x * (self.p[:] + 1)).sin()
        write(self)
        return y

    net, x = Calling(forward, p=mst.parameter([1.0, 2.0])), torch.ones(2, requires_grad=True)
    torch.compile(net, backend="aot_eager", fullgraph=True)(x).sum().backward()
    factor = torch.tensor([2.0, 3.0])
    torch.testing.assert_close(x.grad, factor * factor.cos())
    assert net.p[0].item() == 5


def test_a_reader_that_cannot_take_a_copy_ends_the_graph():
    def forward(self, x):
        y = (x * self.p.cos()).sin()
        overwrite(self)
        return y

    def slope(compiled):
        return mst.grad(compiled(Calling(forward, p=mst.parameter([1.0, 2.0]))))(torch.ones(2))

    torch.testing.assert_close(slope(lambda net: torch.compile(net, backend="aot_eager")), slope(lambda net: net))
    net = torch.compile(Calling(forward, p=mst.parameter([1.0, 2.0])), backend="aot_eager")
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        net(torch.ones(2, requires_grad=True)).sum().backward()
    torch.compiler.reset()
    with pytest.raises(torch._dynamo.exc.Unsupported):
        slope(lambda net: torch.compile(net, backend="aot_eager", fullgraph=True))


@pytest.mark.parametrize("idiom", [effects.ReadAssignRead, effects.WrittenByHelper, effects.WrittenByParent])
@pytest.mark.parametrize("recomputed", [False, True], ids=["kept", "recomputed"])
def test_ordered_effects_in_blocks(idiom, recomputed):
    blocks = torch.nn.ModuleList([idiom(), idiom()])
    if recomputed:
        mst.recompute_cell(blocks)
    assert_same(effects.outcome(mst.compile_blocks(blocks, "aot_eager")[0]), OUTCOMES[idiom.__name__], TOLERANCE)


def test_jit_functions_are_compiled_only_on_request(monkeypatch):
    def is_compiled(x):
        return x + torch.compiler.is_compiling()

    assert mst.jit(is_compiled)(torch.zeros(1)).item() == 0
    monkeypatch.setenv("MSTORCH_COMPILE", "eager")
    assert mst.jit(is_compiled)(torch.zeros(1)).item() == 1
    assert mst.jit(backend="ms_backend")(is_compiled)(torch.zeros(1)).item() == 1


@pytest.mark.parametrize(("cell", "graphs"), [(Layer, 1), (Whole, 2)])  # only the first input needs no gradient
def test_a_jit_training_step_compiles_its_network(cell, graphs, counter, monkeypatch):
    def losses():
        torch.manual_seed(0)
        net = cell()
        optimizer = mst.nn.Adam(net.trainable_params(), 0.1)

        @mst.jit
        def step(x):
            loss, grads = mst.value_and_grad(lambda x: net(x).square().mean(), None, optimizer.parameters)(x)
            optimizer(grads)
            return loss

        with torch.no_grad():
            return [step(X) for _ in range(3)]

    expected = losses()
    for module in (mst._cell.marks, mst._cell.blocks):
        monkeypatch.setattr(module, "requested_backend", lambda: counter)
    torch.testing.assert_close(losses(), expected)
    assert sum("linear" in graph.code for graph in counter.graphs) == graphs


def test_a_jit_step_that_repeats_its_forward_pass_updates_statistics_once(monkeypatch):
    monkeypatch.setenv("MSTORCH_COMPILE", "eager")
    net = mst.set_grad(attention.Counting().train())
    step = mst.jit(lambda x: (net(x), mst.grad(net)(x)))
    with torch.no_grad():
        step(torch.tensor([[1.0, 1.0], [3.0, 3.0]]))
    assert (net.calls.item(), net.norm.moving_mean.tolist()) == (1, [1, 1])


@pytest.mark.parametrize("name", ["compiler_marks", "written_steps"])
def test_programs_print_mindspores_numbers(name, tmp_path, monkeypatch):
    monkeypatch.setenv("MSTORCH_COMPILE", "aot_eager")
    program = FIXTURES / "programs" / f"{name}.py"
    check(program, run_in_process(write_tree(tmp_path, converted_tree(read_tree(program))) / "main.py"))


def test_the_command_says_when_it_compiled_nothing(tmp_path):
    write_tree(tmp_path, {"main.py": "import os\nprint(os.environ['MSTORCH_COMPILE'])"})
    done = mstorch("run", "--compile", tmp_path / "main.py")
    assert (done.returncode, done.stdout) == (0, "inductor\n")
    assert "--compile found no lazy_inline cell" in done.stderr


@pytest.mark.gpu
def test_the_command_on_cuda(tmp_path, cuda):
    program = FIXTURES / "programs" / "recomputed_attention.py"
    done = mstorch("run", "--compile", write_tree(tmp_path, converted_tree(read_tree(program))) / "main.py")
    assert done.returncode == 0, done.stderr
    assert "--compile found no" not in done.stderr
    check(program, done.stdout)


@pytest.mark.gpu
@pytest.mark.parametrize("mark", [attention.whole_block, attention.by_name])
def test_inductor_keeps_the_dropout_mask_on_cuda(mark, cuda):
    """The output is linear in the values, so with the right mask their gradient gives it back."""

    class Linear(attention.Attention):
        def forward(self, values):
            return self.mix(self.drop(self.softmax(self.bias.expand(8, 64, 64)))[0], values)

    blocks = torch.nn.ModuleList([Linear(64, 0.7), Linear(64, 0.7)]).to(cuda)
    mark(blocks[0])
    x = X.to(cuda) + 2
    y, slope = mst.value_and_grad(mst.compile_blocks(blocks)[0])(x)
    torch.testing.assert_close((slope * x).sum(), y.sum(), rtol=1e-4, atol=0)
