"""Notebooks convert cell by cell."""

import json
from pathlib import Path

import pytest

from ..convert_support import convert, reported
from ..support import load_module, write_tree


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def notebook(cells):
    output = {"execution_count": 1, "outputs": [{"output_type": "stream", "name": "stdout", "text": ["结果\n"]}]}
    written = [
        {"cell_type": "markdown", "source": text.splitlines(True)}
        if text.startswith("## ")
        else {"cell_type": "code", **output, "source": text.splitlines(True)}
        for text in cells
    ]
    return (json.dumps({"cells": written, "metadata": {}, "nbformat": 4}, indent=1, ensure_ascii=False) + "\n").encode()


def converted(cells, **others):
    write_tree(Path("src"), {"a.ipynb": notebook(cells), **others})
    report = reported()
    return ["".join(cell["source"]) for cell in json.loads(Path("out/a.ipynb").read_bytes())["cells"]], report


CELLS = [
    ("## 标题\n`ops.exp(x)`", None),
    ("%%capture\n!pip install \\\n  numpy", None),
    ("%%bash\nops.exp(x)", None),
    ("%%time\nfrom mindspore import ops  # operators", "%%time\nimport torch\n\n# operators"),
    ("", None),
    ("# above\ny = ops.exp(x)\n# below\n", "# above\ny = torch.exp(x)\n# below\n"),
    (
        "if y:\n    !echo it's\n    z = (7\n      % ops.exp(y))",
        "if y:\n    !echo it's\n    z = (7\n      % torch.exp(y))",
    ),
    ("files = !ls\n%timeit -n 10 ops.exp(y)\nlen?", "files = !ls\n%timeit -n 10 torch.exp(y)\nlen?"),
]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_only_the_code_changes(newline):
    before, after = [cell for cell, _ in CELLS], [changed or cell for cell, changed in CELLS]
    write_tree(Path("src"), {"a.ipynb": notebook(before).replace(b"\n", newline)})
    assert convert("src", "-o", "out").exit_code == 0
    assert Path("out/a.ipynb").read_bytes().split(newline) == notebook(after).split(b"\n")
    assert "0 converted, 1 copied" in convert("out", "-o", "again").stdout


def test_cells_share_their_names_with_one_another_and_with_the_project():
    base = "from mindspore import nn\nclass Base(nn.Cell):\n    pass\n"
    cells = [
        "import mindspore as ms\nfrom base import Base",
        "class Net(Base):\n    def construct(self, x):\n        return x.transpose(0, 2, 1)",
        "y = Net()(ms.ops.ones((1, 2, 3), ms.float32))",
    ]
    after, _ = converted(cells, **{"base.py": base})
    load_module(Path("out/base.py").read_text(), "converted_base")
    assert load_module("\n".join(after).replace("from base", "from converted_base")).y.shape == (1, 3, 2)


def test_findings_name_their_cell_and_a_broken_cell_stops_nothing():
    cells = ["## Title", "from mindspore import ops", "x = = 1", "!echo \\\n  a\nops.no_such_api()"]
    after, report = converted(cells)
    places = [(each["cell"], each["line"], each["code"]) for each in report["findings"]]
    assert places == [(3, 1, "MST001"), (4, 3, "MST201")]
    assert after[2] == cells[2]
    assert after[3].startswith("!echo \\\n  a\n# TODO(mstorch): MST201")
    assert "a.ipynb:cell 4:3" in convert("src/a.ipynb", "--diff").stderr


@pytest.mark.parametrize(
    ("cell", "code"), [("import mindspore\nx = = 1", "MST001"), ("%%writefile net.py\nimport mindspore", "MST302")]
)
def test_mindspore_code_that_is_left_as_it_is_gets_a_finding(cell, code):
    after, report = converted([cell])
    assert (after, [(each["cell"], each["line"], each["code"]) for each in report["findings"]]) == (
        [cell],
        [(1, 2, code)],
    )


def test_a_magic_in_a_fallback_stays_conditional():
    after, _ = converted(["try:\n    import mindspore\nexcept ImportError:\n    !pip install mindspore"])
    assert after == ["try:\n    pass\nexcept ImportError:\n    !pip install mindspore"]


@pytest.mark.parametrize(
    ("data", "status"),
    [(b"{", "failed"), (notebook([]), "copied"), (notebook(["%time x = [1]", "x += [2]"]), "copied")],
    ids=["not JSON", "empty", "no MindSpore"],
)
def test_other_notebooks_are_copied(data, status):
    write_tree(Path("src"), {"a.ipynb": data})
    assert (reported()["files"], Path("out/a.ipynb").read_bytes()) == ([{"path": "a.ipynb", "status": status}], data)
