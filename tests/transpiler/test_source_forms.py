"""Files keep their encoding, line ends and layout, and the dialect is inferred from the tree."""

import ast
import pkgutil
import sys
from pathlib import PurePosixPath

import pytest
from click.testing import CliRunner

from mstorch.main import main
from mstorch.rules.interface.findings import Code, Finding
from mstorch.transpiler.rewriting import convert as converter
from mstorch.transpiler.sources.source import MOST_DEPTH, MOST_SOURCE_BYTES, Source

from ..convert_support import AFTER, BEFORE
from ..support import convert

FORMS = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "gbk": lambda text: ("# coding: gbk\n" + text).encode("gbk"),
    "gbk before its declaration": lambda text: text.replace("模型\n", "模型\n# coding: gbk\n").encode("gbk"),
    "mixed line ends": lambda text: text.replace("kept\n", "kept\r\n").encode(),
    "form feed": lambda text: text.replace("def", "\fdef").encode(),
    "form feed in a block": lambda text: text.replace("    y =", "\f    y =").encode(),
    "form feed on its own line": lambda text: (text + "\f\nz = 1\n").encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_keeps_its_form(form, tmp_path):
    (tmp_path / "a.py").write_bytes(FORMS[form](BEFORE))
    assert CliRunner().invoke(main, ["convert", str(tmp_path / "a.py"), "-o", str(tmp_path / "b.py")]).exit_code == 0
    assert (tmp_path / "b.py").read_bytes() == FORMS[form](AFTER)


@pytest.mark.parametrize(
    "body",
    [
        "    return " + " + ".join(["ops.exp(x)"] * 1000),
        "    if x == 0:\n        pass\n" + "    elif x == 1:\n        return ops.exp(x)\n" * 1000,
        "    return ops.exp(x), (" + '"a" ' * 1000 + ")",
    ],
    ids=["additions", "elifs", "strings"],
)
def test_deep_trees(body):
    result = convert(f"from mindspore import ops\n\ndef f(x):\n{body}\n")
    assert (result.findings, result.text.count("torch.exp(x)")) == ([], body.count("ops.exp"))


SYNTAX = """\
import mindspore as ms

@deco(ms.int8)
async def f(a: ms.int8 = ms.int16, /, *b: ms.int32, c=ms.int64, **d) -> ms.uint8:
    global g
    g(x=ms.float16, *ms.float32)
    with a as (b, c), ms.float64 as d.e:
        print({ms.int8: a, **b}, f"{ms.int16!r:>{ms.int32}}", [ms.int64 async for a in b if (c := ms.uint8)])
    match ms.int8:
        case {"k": [a, *b], ms.int16: C(x=ms.int32) as c} if ms.int64:
            raise a from ms.uint8
    try:
        del a[ms.int8:, ...]
    except (A, B) as error:
        yield lambda a=ms.int16: ms.int32 if a else ms.int64

class C(A, *ms.int16, metaclass=ms.int8):
    x: ms.int32
"""


def test_every_kind_of_node_is_reached():
    source = SYNTAX + ("type T[U: ms.int8] = ms.int16\n" if sys.version_info >= (3, 12) else "")
    expected = source.replace("import mindspore as ms", "import torch").replace("ms.", "torch.")
    expected = expected.replace("import torch", "import torch\nimport mstorch.runtime as mst")
    expected = expected.replace(">{torch.int32}", ">{mst.text_of(torch.int32)}")
    assert ast.dump(ast.parse(convert(source).text)) == ast.dump(ast.parse(expected))


@pytest.mark.parametrize(
    ("body", "line", "limit"),
    [
        ("y = " + " + ".join(["x"] * (MOST_DEPTH + 1)), 2, "2,500 levels"),
        ("if x: pass\n" + "elif x: pass\n" * (MOST_DEPTH + 1), MOST_DEPTH + 1, "2,500 levels"),
        ("#" * MOST_SOURCE_BYTES, 1, "5 MiB"),
    ],
    ids=["additions", "elifs", "size"],
)
def test_a_file_past_a_limit_is_refused(body, line, limit):
    (finding,) = convert(f"import mindspore\n{body}\n").findings
    assert (finding.code, limit in finding.message) == (Code.UNREADABLE, True)
    assert line <= finding.line <= line + 1


def test_a_type_parameter_says_nothing_about_a_value():
    parameters = "[T]" if sys.version_info >= (3, 12) else ""
    source = f"from mindspore import nn\nclass A(nn.Cell):\n    def construct{parameters}(self, x: T):\n"
    assert "x.permute(0, 2, 1)" in convert(f"{source}        return x.transpose(0, 2, 1)\n").text


def test_imports_go_above_a_line_that_imports_and_uses():
    result = convert("import mindspore\nimport os; y = mindspore.int8\n")
    assert result.text == "import torch\n\nimport os; y = torch.int8\n"


def test_a_form_that_is_not_imitated_gets_a_warning():
    result = convert("from mindspore import Tensor\nTensor([1]).argmax(0)\ny = Tensor([1]).argmax()\n")
    assert [(finding.code, finding.line) for finding in result.findings] == [(Code.DIALECT, 3)]


@pytest.mark.parametrize(
    "stage",
    ["workspace.survey", "workspace.Index", "workspace.run_checks", "convert.Walk", "convert.convert_deepspeed"],
)
def test_a_fault_costs_one_file(monkeypatch, stage):
    target = f"mstorch.transpiler.{stage.replace('convert.', 'rewriting.convert.')}"
    original, faults = pkgutil.resolve_name(target), [ZeroDivisionError("planted")]

    def failing_once(*args):
        if faults:
            raise faults.pop()
        return original(*args)

    monkeypatch.setattr(target, failing_once)
    results = converter.convert_sources({"a.py": BEFORE + "import deepspeed\n", "b.py": BEFORE})
    (finding,) = results["a.py"].findings
    assert (results["a.py"].text, finding.code, "planted" in finding.message) == (None, Code.INTERNAL_ERROR, True)
    assert results["b.py"].text == AFTER


def test_a_todo_comment_holds_only_text(monkeypatch):
    def planted(ctx):
        return {ctx.facts.nodes(ast.Assign)[0]: [Finding(1, 1, Code.UNSUPPORTED_API, "coding: gbk\nboom()\r\x1b[2J")]}

    monkeypatch.setattr("mstorch.transpiler.workspace.run_checks", planted)
    text = convert("y = 1\nimport mindspore\n").text
    assert text == "# TODO(mstorch): MST201 coding : gbk\\nboom()\\r\\x1b[2J\ny = 1\n"


IMPORT = "import mindspore as ms\n"
OLD = IMPORT + "ms.nn.ResizeBilinear()\n"
GRAPH_SCRIPT = IMPORT + 'if __name__ == "__main__":\n    ms.set_context(mode=ms.GRAPH_MODE)\n'


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([IMPORT], "2.10 in PyNative"),
        ([IMPORT + "ms.set_context(mode=ms.GRAPH_MODE)\n"], "2.10 in graph"),
        ([IMPORT + "ms.get_context('mode') == ms.GRAPH_MODE\n"], "2.10 in PyNative"),
        ([GRAPH_SCRIPT, IMPORT + "ms.PYNATIVE_MODE\n"], "2.10 in graph"),
        ([GRAPH_SCRIPT, IMPORT + "import m0\nms.PYNATIVE_MODE\n"], "2.10 in PyNative"),
        ([GRAPH_SCRIPT, "import m0\n"], "2.10 in graph"),
        ([OLD, IMPORT], "2.0 in PyNative"),
        ([OLD, IMPORT + "ms.mint.ones(1)\n"], "2.10 in PyNative"),
        ([OLD, *[IMPORT] * 30], "2.10 in PyNative"),
        ([IMPORT + "if hasattr(ms, 'jit'):\n    pass\nelse:\n    ms.ms_function\n"], "2.10 in PyNative"),
        (
            ["try:\n    from mindspore import jit\nexcept:\n    from mindspore import ms_function as jit\njit"],
            "2.10",
        ),
    ],
)
def test_the_dialect_is_inferred(texts, expected):
    sources = {PurePosixPath(f"m{index}.py"): text for index, text in enumerate(texts)}
    conversion = converter.Conversion(sources, lambda path: Source(path, sources[path]), converter.Options())
    conversion.survey()
    assert str(conversion.dialect).startswith(f"MindSpore {expected}")


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, "x.max(1)"), ({"version": (2, 0)}, "mst.legacy.max(x, 1)"), ({"mode": "graph"}, "mst.legacy.max(x, 1)")],
)
def test_the_dialect_shows_at_the_call_site_with_a_warning(options, expected):
    source = "from mindspore import nn\nclass A(nn.Cell):\n    def construct(self, x):\n        return x.max(1)\n"
    result = convert(source, **options)
    assert f"return {expected}" in result.text
    assert [(finding.code, finding.line) for finding in result.findings] == [(Code.DIALECT, 4)]


def test_a_function_that_hands_a_part_of_its_table_to_itself_is_traced():
    source = "def fill(table):\n    table['x'] = ms.ops.ones(2)\n    fill(table['inner'])\n"
    result = convert(f"{IMPORT}{source}state = {{'inner': {{}}}}\nfill(state)\nprint(state['x'].size)\n")
    assert "state['x'].size" not in result.text and not result.findings
