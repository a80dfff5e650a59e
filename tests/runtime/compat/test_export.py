"""`export`, profiles, summaries and cloud imports. Their files are torch's or ours, so MindSpore is no judge."""

import json
import sys
import types

import numpy as np
import pytest
import torch

import mstorch.runtime as mst

from ...support import convert, load_module

NET = """
    import mindspore as ms
    from mindspore import nn, ops

    class Net(nn.Cell):
        def __init__(self):
            super().__init__(auto_prefix=False)
            self.body = nn.SequentialCell(nn.Conv2d(2, 3, 3, stride=2), nn.BatchNorm2d(3), nn.Dropout(p=0.5))
            self.offset = ms.Tensor([0.5, 1.5, 2.5])
            self.note = ops.ScalarSummary()

        def construct(self, x):
            self.note("input", x.sum())
            return ops.ReduceMean()(self.body(x), (2, 3)) + self.offset
"""


@pytest.fixture
def net():
    net = load_module(convert(NET).text).Net()
    for parameter in net.get_parameters():
        mst.set_data(parameter, torch.rand(parameter.shape) + 0.5)
    return net


@pytest.mark.parametrize("name", ["net", "net.mindir"])
def test_mindir_becomes_a_torch_program(net, name, tmp_path):
    mst.export(net, torch.zeros(2, 2, 6, 6), file_name=str(tmp_path / "new" / name), file_format="MINDIR")
    x = torch.randn(2, 2, 6, 6)
    torch.testing.assert_close(torch.export.load(tmp_path / "new/net.pt2").module()(x), net(x))


def test_onnx_gives_the_networks_values(net, tmp_path):
    from onnx.reference import ReferenceEvaluator

    mst.export(net, torch.zeros(2, 2, 6, 6), file_name=str(tmp_path / "net"), file_format="ONNX")
    x, model = torch.randn(2, 2, 6, 6), ReferenceEvaluator(str(tmp_path / "net.onnx"))
    np.testing.assert_allclose(model.run(None, {model.input_names[0]: x.numpy()})[0], mst.to_numpy(net(x)), atol=1e-5)


@pytest.mark.parametrize(("options", "named"), [({"file_format": "AIR"}, "AIR"), ({"enc_key": b"0" * 16}, "enc_key")])
def test_what_cannot_be_exported_is_refused(net, options, named, tmp_path):
    with pytest.raises(mst.UnsupportedError, match=named):
        mst.export(net, torch.zeros(2, 2, 6, 6), file_name=tmp_path / "net", **{"file_format": "MINDIR", **options})
    assert list(tmp_path.iterdir()) == []


def test_a_profile_holds_the_operators_that_ran(net, tmp_path):
    profiler = mst.Profiler(output_path=tmp_path, is_detail=True)
    net(torch.zeros(2, 2, 6, 6))
    profiler.analyse()
    [trace] = tmp_path.iterdir()
    assert "aten::conv2d" in {event.get("name") for event in json.loads(trace.read_text())["traceEvents"]}


def test_a_summary_holds_added_values_and_those_of_operators(net, tmp_path):
    with mst.train.SummaryRecord(tmp_path) as record:
        net(torch.ones(2, 2, 6, 6))
        record.add_value("histogram", "weights", torch.tensor([1.0, 2.0, 6.0]))
        record.record(7)
    assert not record.record(8)
    [file] = tmp_path.iterdir()
    common = {"step": 7, "mode": "train"}
    assert [json.loads(line) for line in file.read_text().splitlines()] == [
        {**common, "kind": "scalar", "name": "input", "value": 144.0},
        {**common, "kind": "histogram", "name": "weights", "shape": [3], "min": 1.0, "mean": 3.0, "max": 6.0},
    ]


def test_moxing_is_needed_only_where_it_is_used(monkeypatch):
    text = convert("import mindspore\nimport moxing as mox\n\ndef fetch():\n    return mox.file.copy('a', 'b')\n").text
    with pytest.raises(mst.UnsupportedError, match=r"moxing\.file\.copy"):
        load_module(text).fetch()
    monkeypatch.setitem(
        sys.modules, "moxing", types.SimpleNamespace(file=types.SimpleNamespace(copy=max), __spec__=None)
    )
    assert load_module(text).fetch() == "b"
