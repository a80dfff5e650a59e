"""A conversion leaves no long line, dead statement or orphaned comment, and constructors become torch's where exact."""

import ast
import textwrap

import pytest

from mstorch.transpiler.rewriting.wrapping import wrap

from ..support import ROOT, convert

LONG = [
    "total = function(first_argument, second_argument)",
    "total = first_operand * second + third_operand(x)",
    "self.part = make(width) if width > 100 else None",
    "if is_first(argument) and is_second(argument): \n    pass",
    "def function(first_argument, second_argument, third):\n    pass",
    "call(first_argument, second_argument, third_one,\n     fourth)",
    "some_long_name = some_long_function(first_argument,\n                                    second_argument)",
    "value = function(argument)  # a remark on this line",
    'print(f"the loss of step {step + 1} is {loss:.3f} so far")',
    "值 = function('一二三四五六七八九十', '一二三四五六')",
]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("statement", LONG)
def test_only_new_lines_are_broken(statement, end):
    kept = "kept = [the_author, has_written, this_line, so_long]\n"
    text = f"{kept}{statement}\n".replace("\n", end)
    first, *lines = (wrapped := wrap(kept.replace("\n", end), text, 40)).split(end)
    assert first == kept.strip() and wrapped != text
    assert max(map(len, lines)) <= 40 and not any("\n" in line for line in lines)
    assert ast.dump(ast.parse(wrapped)) == ast.dump(ast.parse(text))


def cell(init, more=""):
    head = "import mindspore as ms\nfrom mindspore import nn, ops\nfrom mindspore.common import initializer as init\n"
    body = textwrap.indent(f"super().__init__()\n{init}", " " * 8)
    return convert(f"{head}class Net(nn.Cell):\n    def __init__(self, x):\n{body}\n{textwrap.dedent(more)}\n").text


def test_what_only_served_a_removed_statement_goes_with_it():
    text = cell(
        "# shapes\nself.flat = ops.Reshape()  # to rows\n\n# kept\nself.add = ops.Add()\nself.x = x",
        """
        def step(loss, update, flag):
            unused = 1
            if flag:
                done = False
            else:
                done = update()
            return ops.depend(loss, done)
        """,
    )
    assert [word for word in ("shapes", "rows", "done", "kept", "unused") if word in text] == ["kept", "unused"]
    assert "    if flag:\n        pass\n    else:\n        update()\n" in text


def test_a_branch_that_made_only_primitives_goes():
    text = cell("if x:\n    self.add = ops.Add()  # sum\nif x():\n    self.mul = ops.Mul()\nself.x = x")
    assert text.endswith("__init__()\n        if x():\n            pass\n        self.x = x\n\n")


def test_a_pragma_stays_where_the_line_starts():
    line = "I = function(first_argument, second_argument)  # noqa: "
    assert wrap("", f"{line}E741\n", 40).startswith("I = function(  # noqa: E741\n")
    assert wrap("", f"{line}E501\n", 40) == f"{line}E501\n"


def test_fusion_leaves_no_gap_and_no_long_line():
    source = """
        from mindspore import nn, ops
        class Attention(nn.Cell):
            def construct(self, queries, keys, values):
                queries = queries + 1

                scores = ops.matmul(queries, keys.swapaxes(-1, -2)) * 0.5

                weights = ops.softmax(scores, -1)

                return ops.matmul(weights, values)
    """
    text = convert(source, line_length=70).text
    assert "+ 1\n\n        return mst.fused." in text and max(map(len, text.splitlines())) <= 70


@pytest.mark.parametrize(
    ("init", "written"),
    [
        ("self.a = nn.Conv2d(1, 2, kernel_size=1)", "nn.Conv2d(1, 2, kernel_size=1, bias=False)"),
        ("self.a = nn.LayerNorm((2,))", "eps=1e-7)"),
        ("self.a = nn.Dense(1, 2).to_float(x)", "mst.nn.Dense(1, 2).to_float(x)"),
        ("x = ops.ones(2, ms.float32) if x else 8\nself.a = nn.Dense(x // 2, 2)", "nn.Linear(x // 2, 2)"),
        ("self.train = 1\nfor _, each in self.cells_and_names():\n    x(each)", "self.named_modules()"),
        ("self.train = 1\nfor name, each in self.cells_and_names():\n    x(name)", "self.cells_and_names()"),
        ("self.w = ms.Parameter(init.initializer('zeros', x))", "nn.Parameter(torch.zeros(x))"),
        ("self.w = ms.Parameter(init.initializer(init.Normal(2), x))", "(nn.init.normal_(torch.empty(x), std=2))"),
    ],
)
def test_a_constructor_reads_as_if_written_by_hand(init, written):
    assert written in cell(init)


def test_an_emptied_constructor_goes_and_spliced_items_stay_in_line():
    source = """
        from mindspore import nn, ops
        class Empty(nn.Cell):
            def __init__(self):
                super().__init__()
                self.add = ops.Add()  # sum

            def construct(self, x):
                return self.add(x, x)
        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.body = nn.SequentialCell(
                    [nn.ReLU(),
                     Empty()]
                )
    """
    text = convert(source).text
    assert "class Empty(mst.Module):\n    def forward" in text and "sum" not in text
    assert "            nn.ReLU(),\n            Empty()\n" in text


@pytest.mark.parametrize(
    "members",
    [
        "SequentialCell([  # one\n    nn.ReLU(),  # two\n    # three\n    nn.ReLU()  # four\n])",
        "SequentialCell([\n    # one\n    nn.ReLU(),  # two\n    nn.ReLU(),  # three\n    # four\n])",
        "SequentialCell(  # one\n    nn.ReLU(),  # two\n    nn.ReLU(),  # three\n    # four\n)",
        "CellList([  # one\n    nn.ReLU(),  # two\n    nn.ReLU(),  # three\n    # four\n])",
    ],
)
def test_a_stock_container_keeps_the_comments_among_its_members(members):
    text = cell(f"self.body = nn.{members}")
    assert "mst.nn" not in text and all(f"# {word}\n" in text for word in ("one", "two", "three", "four"))


def test_the_readmes_example_is_real_output():
    rows = (ROOT / "README.md").read_text(encoding="utf-8").split("```python\n")[1].split("```")[0].splitlines()
    column = rows[0].rindex("class ")
    before, after = (
        "".join(f"{row[part].rstrip()}\n" for row in rows) for part in (slice(column), slice(column, None))
    )
    imports = "from mindspore import nn, ops\nfrom mindspore.common.initializer import initializer\n"
    assert convert(imports + before).text.split()[-len(after.split()) :] == after.split()


def test_a_long_todo_is_wrapped_and_written_once():
    source = f"import mindspore\nmindspore.{'a' * 60}.{'b' * 25}()\n"
    once = convert(source).text
    assert max(map(len, once.splitlines())) <= 120 and "\n#   " in once
    assert (convert(once).text or once) == once


FILL = "w.set_data(init.initializer({}, w.shape))"


@pytest.mark.parametrize(
    ("init", "more", "kept"),
    [
        ("norm = nn.BatchNorm2d(2)\nnorm(x)\nself.norm = norm", "", "mst.nn.BatchNorm2d"),
        ("self.set_train()\nself.norm = nn.BatchNorm2d(2)", "", "mst.nn.BatchNorm2d"),
        ("self.norm = nn.BatchNorm2d(2, affine=False)", "", "mst.nn.BatchNorm2d"),
        ("self.norm = nn.BatchNorm2d(2)", "def thaw(p):\n    p.requires_grad = True", "mst.nn.BatchNorm2d"),
        ("self.part = make()", "def make():\n    return nn.SequentialCell([])\nalone = make()", "mst.nn.Sequential"),
        ("part = nn.SequentialCell([])\nself.part = part\npart.append(x)", "", "mst.nn.SequentialCell"),
        ("self.w = ms.Parameter(x)", "", "mst.parameter"),
        ("self.w = ms.Parameter(ops.ones(2, ms.int32))", "", "mst.parameter"),
        ("self.w = ms.Parameter(ops.ones(2), name='v')", "", "mst.parameter"),
        ("w = x\n" + FILL.format("init.TruncatedNormal(1.0)"), "", "mst.set_data"),
        ("w = x\n" + FILL.format("init.Constant(x)"), "", "mst.set_data"),
        ("self.w = ms.Parameter(init.initializer('normal', x, ms.float16))", "", "mst.init"),
        ("self.w = ms.Parameter(init.initializer('normal', x))", "ms.set_auto_parallel_context(**{})", "mst.init"),
        ("x.set_data(init.initializer('ones', (2, 2)))", "", "mst.set_data"),
        ("reset(x)", f"def reset(w):\n    {FILL.format(1)}\ndef later(w):\n    reset(w)", "mst.set_data"),
    ],
)
def test_a_constructor_stays_the_runtimes_where_torchs_would_differ(init, more, kept):
    assert kept in cell(init, more)


@pytest.mark.parametrize(
    ("work", "is_needed"),
    [
        ("print(Net(1)(2))", True),
        ("ms.grad(Net(1))", True),
        ("def run(net):\n    return net(1)\nrun(Net(1))", True),
        ("ms.Model(Net(1), nn.MSELoss()).train(1, [])", False),
        ("ms.save_checkpoint(Net(1), 'a.ckpt')", False),
    ],
)
def test_gradient_mode_is_turned_off_only_where_a_script_runs_cells(work, is_needed):
    text = cell("", f'if __name__ == "__main__":\n{textwrap.indent(work, "    ")}')
    assert ("set_grad_enabled(False)" in text, "Delete this" in text) == (is_needed, is_needed)
