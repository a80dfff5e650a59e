"""What is fused, and what is left as it stands. fixtures/programs/spelled_out.py has the values."""

import json
import textwrap

import pytest

from ..convert_support import convert
from ..support import FIXTURES, converted_tree, read_tree, write_tree

START = """\
import mindspore as ms
from mindspore import nn, ops


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.softmax, self.other = nn.Softmax(), nn.Softmax(1)
        self.last = nn.Softmax(-1)
        self.marked = ops.Softmax().shard(((2, 1, 1),))

    def construct(self, q, k, v, m):
"""
SCORES, RESULT = "s = ops.matmul(q, k.swapaxes(-1, -2))\n", "return ops.matmul(ops.softmax(s), v)\n"
MEAN = "u = q.mean(-1, keep_dims=True)\n"


def converted_body(body):
    text = converted_tree({"a.py": START + textwrap.indent(body, " " * 8)})["a.py"]
    return textwrap.dedent(text.partition("v, m):\n")[2])


@pytest.mark.parametrize(
    ("body", "arguments"),
    [
        (SCORES + RESULT, "scale=1.0"),
        (SCORES + "s = 2 * s / (m + 1)\n" + RESULT, "scale=2 / (m + 1)"),
        (SCORES + "m = m * 2\ns += m\n" + RESULT, "scale=1.0, bias=m"),
        (SCORES + "s = ops.where(m > 0, s, -1e9)\n" + RESULT, "scale=1.0, masked_fill=(~(m > 0), -1e9)"),
        (SCORES + "if self.causal:\n    s = s + m\n" + RESULT, "scale=1.0, bias=m if self.causal else None"),
        (SCORES + "return self.last(s) @ v\n", "scale=1.0, softmax=self.last"),
        (
            SCORES + "return ops.dropout(ops.softmax(s), 0.1, self.training) @ v\n",
            "scale=1.0, dropout=0.1 if self.training else None",
        ),
    ],
)
def test_attention(body, arguments):
    assert converted_body(body).endswith(f"return mst.fused.scaled_dot_product_attention(q, k, v, {arguments})\n")


@pytest.mark.parametrize(
    ("body", "call"),
    [
        ("return q / ops.sqrt(1e-6 + (q * q).mean(-1, keep_dims=True))", "rms_norm(q, eps=1e-6)"),
        (
            MEAN + "q = q - u\nq = q * ops.rsqrt(q.pow(2).mean(-1, keep_dims=True) + m)\nreturn q * self.w + self.b",
            "layer_norm(q, eps=m, weight=self.w, bias=self.b)",
        ),
        (MEAN + "return (q - u) / (q.var(-1, keepdims=True) + m).sqrt()", "layer_norm(q, by_var=True, eps=m)"),
    ],
)
def test_norms(body, call):
    assert converted_body(body) == f"return mst.fused.{call}"


@pytest.mark.parametrize(
    "body",
    [
        SCORES + "return ops.matmul(ops.softmax(s), v), s\n",
        SCORES + "self.seen = s\n" + RESULT,
        SCORES + "w = ops.softmax(s)\ny = w @ v\nreturn y if m else w\n",
        SCORES + "look = lambda: s\n" + RESULT,
        SCORES + "y = ops.softmax(s) @ v\nreturn y, locals()\n",
        SCORES + "k = k * 2\n" + RESULT,
        SCORES + "self.refresh()\n" + RESULT,
        SCORES + "s = s + self.bias(s)\n" + RESULT,
        SCORES + "if m:\n    s = s * 2\n" + RESULT,
        SCORES + "if m:\n    s = ops.matmul(k, q.swapaxes(-1, -2)) + m\n" + RESULT,
        SCORES + "if m:\n    s = ops.matmul(s, q.swapaxes(-1, -2)) + m\n" + RESULT,
        "t = ops.matmul(q, k.swapaxes(-1, -2))\ns = m\nif m:\n    s = t + m\n" + RESULT,
        SCORES + "s = (s + m) * 2\n" + RESULT,
        SCORES + "return ops.softmax(s, 1) @ v\n",
        SCORES + "return self.other(s) @ v\n",
        SCORES + "return self.marked(s) @ v\n",
        SCORES + "y = ops.softmax(s) @ v\ny[0] = 1\nreturn y\n",
        SCORES + "return [ops.softmax(s) @ v for v in m]\n",
        SCORES.replace("\n", "; m = 1\n") + RESULT,
        "s = ops.matmul(q, k)\n" + RESULT,
        "for _ in m:\n    v = v + s\n    " + SCORES + "    q = ops.softmax(s) @ v\n",
        "return q * ops.rsqrt(k.pow(2).mean(-1, keep_dims=True) + m)",
        "return q * ops.rsqrt(q.pow(2).mean(1, keep_dims=True) + m)",
        "return q * ops.rsqrt(q.pow(2).mean(-1) + m)",
        "return q / (ops.sqrt(q.pow(2).mean(-1, keep_dims=True)) + m)",
        "u = q.pow(2).mean(-1, keep_dims=True)\nq = q + 1\nreturn q * ops.rsqrt(u + m)",
        MEAN + "return (q - u) / ops.sqrt(q.var(-1, ddof=1, keepdims=True) + m)",
        MEAN + "return (q - u) / ops.sqrt(q.pow(2).mean(-1, keep_dims=True) + m)",
    ],
)
def test_in_doubt_the_code_stays(body):
    converted = converted_body(body)
    assert "fused" not in converted and "ops.matmul" not in converted and "ops.rsqrt" not in converted


def test_the_report_lists_each_fusion_and_an_update_keeps_them_off(tmp_path):
    source = write_tree(tmp_path / "src", read_tree(FIXTURES / "programs" / "spelled_out.py"))

    def fusions(*words):
        assert convert(source, "-o", tmp_path / "out", "--report", tmp_path / "report.json", *words).exit_code == 0
        return [tuple(each.values()) for each in json.loads((tmp_path / "report.json").read_text())["fusions"]]

    assert fusions() == [
        ("main.py", "attention", "Biased.construct", 24),
        ("main.py", "attention", "Filled.construct", 37),
        ("main.py", "rms_norm", "RmsNorm.construct", 48),
        ("main.py", "layer_norm", "LayerNorm.construct", 59),
    ]
    assert "        # one row for each query\n" in (tmp_path / "out/main.py").read_text()
    assert fusions("--update", "--no-fuse") == fusions("--update") == []
    (source / "pyproject.toml").write_text("[tool.mstorch]\nfuse = false\n")
    assert fusions("--force") == [] and "fused" not in (tmp_path / "out/main.py").read_text()
