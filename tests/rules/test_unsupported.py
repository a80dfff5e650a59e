"""An unsupported construct leaves a TODO, imports, and fails clearly when it runs."""

import pytest

import mstorch.runtime as mst
from mstorch.rules.checks._recorded import recorded_members
from mstorch.rules.questions import names
from mstorch.rules.questions.catalog import catalog
from mstorch.rules.questions.members import (
    COMMON_NAMES,
    INTERNAL_TENSOR_METHODS,
    TENSOR_METHODS,
    UNSUPPORTED_CELL_MEMBERS,
    UNSUPPORTED_DATASET_MEMBERS,
    UNSUPPORTED_TENSOR_ATTRIBUTES,
)

from ..support import convert, load_module

# Python's own modules, and the function transforms, which are no operators.
OTHERS = {"math", "operator", "HookBackward", "InsertGradientOf", "get_grad", "jacfwd", "jacrev", "vmap"}
SOURCE = """
from typing import Optional

import mindspore as ms
from mindspore import nn
from mindspore.nn import probability
from mindspore.boost import Accumulator, register

TABLE = {"a": ms.boost.Mode.FAST}
SHARED = probability.Normal(0, 1)


class Child(Accumulator):
    @register
    def method(self, other: Optional[Accumulator] = None, default=probability.Normal()):
        return isinstance(other, Accumulator)


class Net(nn.Cell):
    def construct(self, x, branch):
        if branch == "method":
            return x.data_sync()
        elif branch == "member":
            return self.compile_cache
        elif branch == "api":
            return ms.boost.speed_up(x)
        return x
"""


@pytest.fixture(scope="module")
def module():
    with pytest.warns(UserWarning, match="The call was skipped"):
        return load_module(convert(SOURCE).text)


def test_each_line_has_a_todo_above_it():
    result = convert(SOURCE)
    assert [finding.line for finding in result.findings] == [9, 10, 13, 14, 15, 15, 16, 22, 24, 26]
    lines = [line.strip() for line in result.text.splitlines()]
    comment = lines.index("# TODO(mstorch): MST202 mindspore.Tensor.data_sync is not supported")
    assert "data_sync" in lines[comment + 1]


@pytest.mark.parametrize(
    ("use", "named"),
    [
        (lambda module: module.Child(), "boost.Accumulator"),
        (lambda module: module.SHARED(1), "probability.Normal"),
        (lambda module: module.SHARED.sample(), "Normal.sample"),
        (lambda module: bool(module.TABLE["a"]), "Mode.FAST"),
        (lambda module: module.TABLE["a"] == "fast", "Mode.FAST"),
        (lambda module: module.Net()(mst.tensor(1), "method"), "Tensor.data_sync"),
        (lambda module: module.Net()(mst.tensor(1), "member"), "compile_cache"),
        (lambda module: module.Net()(mst.tensor(1), "api"), "boost.speed_up"),
        (lambda module: mst.nn.NoSuchLayer, "nn.NoSuchLayer"),
        (lambda module: mst.set_auto_parallel_context(grad_accumulation_step=2), "grad_accumulation_step"),
        (lambda module: mst.set_auto_parallel_context(pipeline_config={"pipeline_scheduler": "seqpipe"}), "seqpipe"),
    ],
)
def test_use_raises(module, use, named):
    with pytest.raises(mst.UnsupportedError, match=named):
        use(module)


def test_the_rest_of_the_module_works(module):
    assert module.Net()(mst.tensor(3), "none").item() == 3


def test_a_function_that_an_import_calls_fails():
    with pytest.raises(mst.UnsupportedError, match=r"mindspore\.obfuscate_model"):
        load_module(convert("import mindspore\ndef run():\n    mindspore.obfuscate_model(1)\nrun()\n").text)


def test_a_script_fails_at_its_own_top_level():
    with pytest.raises(mst.UnsupportedError, match=r"mindspore\.obfuscate_model"):
        exec(convert("import mindspore\nmindspore.obfuscate_model(1)\n").text, {"__name__": "__main__"})


def test_every_public_name_converts_or_has_its_reason():
    public = {f"Tensor.{name}" for name in TENSOR_METHODS}
    for space in ("ops", "numpy", "mint", "mint.linalg", "mint.special"):
        members = recorded_members(f"mindspore.{space}")
        own = [name for name, module in members.items() if not (module or name.startswith("_") or name in OTHERS)]
        public |= {names.member(space, name) for name in own}
    refused = {api for each in catalog().refusals for api in each.apis}
    assert sorted(api for api in public - refused if not catalog().knows(api)) == []
    assert sorted(filter(catalog().knows, refused)) == []


def test_a_tensors_internals_get_a_todo_and_no_attribute_error():
    uses = [f"{name}()" for name in sorted(INTERNAL_TENSOR_METHODS)] + sorted(UNSUPPORTED_TENSOR_ATTRIBUTES)
    uses = [f"Tensor(1.0).{use}" for use in (*uses, "is_init()", "offload('file')", "to_('CPU')")]
    uses += ["Tensor.from_dlpack(None)", "Parameter(1.0).key", "Parameter(1.0).load()"]
    functions = [f"def use_{index}():\n    ms.{use}\n" for index, use in enumerate(uses)]
    result = convert("import mindspore as ms\n" + "".join(functions))
    assert [finding.line for finding in result.findings] == list(range(3, 2 * len(uses) + 2, 2))
    module = load_module(result.text)
    for index in range(len(uses)):
        with pytest.raises(mst.UnsupportedError):
            getattr(module, f"use_{index}")()


@pytest.mark.parametrize(
    ("receiver", "members"),
    [
        ("ms.Tensor(1.0)", UNSUPPORTED_TENSOR_ATTRIBUTES | {"data_sync()"}),
        ("ms.nn.Dense(1, 1)", UNSUPPORTED_CELL_MEMBERS),
        ("ms.dataset.NumpySlicesDataset([1]).batch(1)", UNSUPPORTED_DATASET_MEMBERS),
    ],
    ids=["tensor", "cell", "dataset"],
)
def test_a_lacking_member_gets_a_todo_if_its_receiver_or_its_name_shows_it(receiver, members):
    uses = [f"{receiver}.{name}" for name in members] + [f"untraced.{name}" for name in members - COMMON_NAMES]
    functions = [f"def use_{index}(untraced):\n    {use}\n" for index, use in enumerate(uses)]
    result = convert("import mindspore as ms\n" + "".join(functions) + f"def make():\n    return {receiver}\n")
    assert [finding.line for finding in result.findings] == list(range(3, 2 * len(uses) + 2, 2))
    module = load_module(result.text)
    for index in range(len(uses)):
        with pytest.raises(mst.UnsupportedError):
            getattr(module, f"use_{index}")(module.make())


def test_a_member_that_may_be_the_programs_own_gets_no_todo():
    lines = "net = ms.nn.ReLU()", "net.compiled = net.is_top_cell = 1", "def use(x): return x.strides, x.is_top_cell"
    assert not convert("\n".join(["import mindspore as ms", *lines, "print(net.compiled)"])).findings
