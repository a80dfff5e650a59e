"""`mstorch lint` on the files that people really have."""

import json
import os

import pytest

from mstorch.transpiler.sources.notebook import Notebook

from ..lint_support import findings, places, run
from ..support import mstorch, write_tree

SOURCE = """\
from mindspore import nn
class Net(nn.Cell):
    def __init__(self):
        名字 = nn.Dropout(0.9)  # 注释
"""
FIXED = SOURCE.replace("        名字", "        super().__init__()\n        名字").replace("0.9", "keep_prob=0.9")
FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 1).encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "declared GBK": lambda text: f"# coding: gbk\n{text}".encode("gbk"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "form feed": lambda text: text.replace("class", "\fclass").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("form", FORMS)
def test_a_file_is_linted_and_fixed_in_its_own_form(tmp_path, form):
    file = write_tree(tmp_path, {"模型[1].py": FORMS[form](SOURCE)}) / "模型[1].py"
    first = 4 if form == "declared GBK" else 3
    assert places(file) == [(first, "MST408"), (first + 1, "MST401")]
    assert places(file, "--fix") == []
    assert file.read_bytes() == FORMS[form](FIXED)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (SOURCE.encode("gbk"), "coding: gbk"),
        (b"x = 1\0", "null bytes"),
        (b"(" * 5000, "nested"),
        (b"-" * 10**6 + b"1", ""),
    ],
    ids=["undeclared GBK", "binary", "brackets", "signs"],
)
def test_an_unreadable_file_is_one_finding(tmp_path, data, cause):
    (found,) = findings(write_tree(tmp_path, {"a.py": data}))
    assert found["code"] == "MST001"
    assert cause in found["message"]
    assert len(run("lint").stdout) < 1000


@pytest.mark.parametrize(
    "chain",
    [
        "y = " + " + ".join(["x"] * 1000),
        "if x: pass\n" + "elif x: pass\n" * 1000,
        "y = (" + "'a' " * 1000 + ")",
        "y = nn.ReLU()" + ".to_float(x)" * 1000 + ".recompute",
        "y0 = 1\n"
        + "".join(f"y{n + 1} = y{n} if x else y{n}\n" for n in range(1000))
        + "nn.Conv2d(1, 1, y1000, pad_mode='pad', padding=y1000)",
    ],
    ids=["additions", "elifs", "strings", "calls", "aliases"],
)
def test_deep_chains(tmp_path, chain):
    write_tree(tmp_path, {"a.py": f"from mindspore import nn\nnn.Dropout(0.9)\nx = nn.ReLU()\n{chain}\n"})
    assert places() == [(2, "MST401")]
    assert places("a.py", "--fix") == []


def test_links_environments_and_data_are_left_alone(tmp_path):
    files = dict.fromkeys(
        ["src/a.py", "out.py", "src/.git/a.py", "src/env/a.py", "src/.ipynb_checkpoints/a.py"], SOURCE
    )
    write_tree(tmp_path, {**files, "src/env/pyvenv.cfg": "", "src/b.py": "import loop.loop.a, self, pipe\n"})
    (tmp_path / "src/loop").symlink_to(".")
    (tmp_path / "src/self.py").symlink_to("self.py")
    (tmp_path / "src/out.py").symlink_to("../out.py")
    os.mkfifo(tmp_path / "src/pipe.py")
    assert {each["path"] for each in findings("src")} == {"src/a.py"}
    assert findings("src/b.py") == []
    assert run("lint", "src/pipe.py").exit_code == 2
    assert findings("src", "--fix") == []
    assert (tmp_path / "out.py").read_text() == SOURCE
    assert findings("src/out.py", "out.py", "--fix") == []
    assert (tmp_path / "src/out.py").is_symlink()
    assert (tmp_path / "out.py").read_text() == FIXED


def test_names_and_source_stay_text(tmp_path):
    name = "[red]a,b:\n::error::\x1b[2J%0A.py"
    write_tree(tmp_path, {name: "# TODO(mstorch): [link](x) {0} %0A \x1b[2J \u202e\n"})
    text, github = run("lint").stdout, run("lint", "--format", "github").stdout
    assert {"\x1b", "\u202e"}.isdisjoint(text + github)
    assert text.startswith(r"[red]a,b:\n::error::\x1b[2J%0A.py:1:1: MST103")
    assert github.count("\n") == 1
    assert r"file=[red]a%2Cb%3A\n%3A%3Aerror%3A%3A\x1b[2J%250A.py," in github
    assert " %250A " in github
    (result,) = json.loads(run("lint", "--format", "sarif").stdout)["runs"][0]["results"]
    assert r"\[link\](x) {{0}}" in result["message"]["text"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].startswith("%5Bred%5Da%2Cb%3A%0A")
    assert findings()[0]["path"] == name


def test_an_ascii_locale(tmp_path):
    write_tree(tmp_path, {"模型.py": SOURCE})
    result = mstorch("lint", env={"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"})
    assert (result.returncode, result.stderr) == (1, "")
    assert r"\u540d\u5b57 = nn.Dropout(0.9)" in result.stdout


def notebook(*cells, language="python"):
    written = [
        {"cell_type": "markdown" if text.startswith("# ") else "code", "metadata": {}, "source": text.splitlines(True)}
        for text in cells
    ]
    document = {"cells": written, "metadata": {"kernelspec": {"language": language}}, "nbformat": 4}
    return (json.dumps(document, indent=1, ensure_ascii=False) + "\n").encode()


CELLS = [
    "# 标题\nnn.Dropout(0.9)",
    "%matplotlib inline\n!echo it's \\\n  (two lines\nfiles = !ls\nfrom mindspore import nn\nnn.Dropout?",
    "%%bash\nnn.Dropout(0.9)",
    "x = = 1",
    "%%time\nif files:\n    %env A=1\n    rest = (7\n      % 2, nn.Dropout(0.9))",
]


def test_a_notebook_is_linted_and_fixed_cell_by_cell(tmp_path):
    file = write_tree(tmp_path, {"a.ipynb": notebook(*CELLS)}) / "a.ipynb"
    assert [(each["cell"], each["line"], each["code"]) for each in findings()] == [(4, 1, "MST001"), (5, 5, "MST401")]
    assert "a.ipynb:cell 5:5:12: MST401" in run("lint", "a.ipynb").stdout
    assert "file=a.ipynb::MST401 cell 5, line 5: " in run("lint", "--format", "github").stdout
    assert "+++ b/a.ipynb:cell 5" in run("lint", "--diff").stdout
    run("lint", "--fix")
    assert file.read_bytes() == notebook(*CELLS[:-1], CELLS[-1].replace("0.9", "keep_prob=0.9"))


@pytest.mark.parametrize(
    "form",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: json.dumps(json.loads(data)).encode(),
    ],
    ids=["CRLF", "BOM", "one line"],
)
def test_a_notebook_keeps_its_form(form):
    data = form(notebook(*CELLS))
    assert Notebook(data).with_texts({4: CELLS[3]}) == data


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"{", ["MST001"]),
        (b"[]", ["MST001"]),
        (b'{"worksheets": []}', ["MST001"]),
        (notebook(), []),
        (notebook("x <- 1 +", language="R"), []),
    ],
    ids=["not JSON", "no object", "format 3", "empty", "R"],
)
def test_other_notebooks(tmp_path, data, expected):
    assert [code for _, code in places(write_tree(tmp_path, {"A.IPYNB": data}))] == expected
