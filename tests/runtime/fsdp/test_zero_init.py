"""`deepspeed.zero.Init`: its conversion, and one process. Several ranks are in test_sharding.py."""

import textwrap

import pytest
import torch
import torch.distributed as dist

import mstorch.runtime as mst
from mstorch.transpiler.rewriting.convert import convert_sources

from ...support import convert, load_module

PLAIN = """\
import torch
import deepspeed  # for ZeRO


def construct(x, deepspeed=None):
    return x.size, x.transpose(0, 1), deepspeed.größe


with deepspeed.zero.Init(dtype=torch.float64):  # größer
    model = torch.nn.Linear(2, 2)
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_names_change_and_one_process_starts_no_group(newline):
    result = convert_sources({"main.py": PLAIN.replace("\n", newline)})["main.py"]
    expected = PLAIN.replace("import deepspeed", "import mstorch.runtime as mst")
    assert result.text == expected.replace("deepspeed.zero.Init", "mst.zero_init").replace("\n", newline)
    assert result.findings == []
    assert load_module(result.text).model.weight.dtype == torch.float64
    assert torch.get_default_dtype() == torch.float32 and not dist.is_initialized()
    assert convert(result.text).text is None


def test_other_uses_are_marked_and_raise_when_called():
    result = convert("""\
        import os, deepspeed as ds
        from deepspeed import zero
        from deepspeed.ops.adam import (
            FusedAdam,
        )

        def train(model):
            with zero.Init():
                engine = ds.initialize(
                    model=model)
    """)
    advice = "is not supported; of DeepSpeed, only zero.Init converts"
    assert result.text == textwrap.dedent(f"""\
        import os
        import mstorch.runtime as mst
        # TODO(mstorch): MST201 deepspeed.ops.adam.FusedAdam {advice}
        FusedAdam = mst.unsupported("deepspeed.ops.adam.FusedAdam")

        def train(model):
            with mst.zero_init():
                # TODO(mstorch): MST201 deepspeed.initialize {advice}
                engine = mst.unsupported("deepspeed.initialize")(
                    model=model)
    """)
    assert [(each.line, each.code.value) for each in result.findings] == [(4, "MST201"), (8, "MST302"), (9, "MST201")]
    with pytest.raises(mst.UnsupportedError, match=r"deepspeed\.initialize"):
        load_module(result.text).train(None)


def test_beside_mindspore_and_not_for_a_package_of_the_tree():
    source = "import deepspeed\nimport mindspore as ms\nms.set_seed(1)\nbuild = deepspeed.zero.Init\n"
    assert load_module(convert(source).text).build is mst.zero_init
    assert convert_sources({"main.py": PLAIN, "deepspeed/__init__.py": ""})["main.py"].text is None


def test_a_configuration_gives_the_dtype(tmp_path):
    (path := tmp_path / "ds.json").write_text('{"bf16": {"enabled": true}, "zero_optimization": {"stage": 3}}')
    with mst.zero_init(config_dict_or_path=path):
        assert torch.nn.Linear(1, 1).weight.dtype == torch.bfloat16
    with mst.zero_init(config=path, enabled=False):
        assert torch.nn.Linear(1, 1).weight.dtype == torch.float32
    with pytest.raises(ValueError, match="not 'auto'"):
        mst.zero_init(config={"fp16": {"enabled": "auto"}})
    path.write_text("{")
    with pytest.raises(ValueError, match=r"ds\.json is not a DeepSpeed configuration"):
        mst.zero_init(config=path)


@pytest.mark.parametrize(
    "arguments",
    [
        {"remote_device": "nvme"},
        {"zero_quantized_weights": True},
        {"config": {"zero_optimization": {"offload_param": {"device": "cpu"}}}},
    ],
)
def test_what_is_not_implemented_is_refused(arguments):
    with pytest.raises(mst.UnsupportedError, match=r"zero\.Init"):
        mst.zero_init(**arguments)
