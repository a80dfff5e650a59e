"""`mstorch lint` and `mstorch rule`: options, settings, formats and fixes."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from mstorch.main import main
from mstorch.rules import discovery
from mstorch.rules.interface import linting
from mstorch.rules.interface.findings import Code
from mstorch.transpiler.lint import dispatch
from mstorch.transpiler.lint.comments import Suppressions
from mstorch.transpiler.lint.documents import Document
from mstorch.transpiler.rewriting.convert import convert_sources

from ..lint_support import findings, places, run
from ..support import FIXTURES, read_tree, write_tree

IMPORT = "from mindspore import nn\n"
FAULTS = IMPORT + "nn.Dropout(0.9)\nnn.BatchNorm2d(4, momentum=0.1)\n"
UNCHECKED_LOAD = "import mindspore as ms\nms.load_param_into_net(1, 2)\n"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def codes(*args):
    return [code for _, code in places(*args)]


def test_a_finding_shows_its_place_line_and_hint(tmp_path):
    write_tree(tmp_path, {"net.py": IMPORT + "层 = nn.Dropout(0.9)\n"})
    result = run("lint")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "net.py:2:5: MST401 the positional argument of `Dropout` is `keep_prob`, so this drops 10% of the values",
        " 2 | 层 = nn.Dropout(0.9)",
        "   |      ^^^^^^^^^^^^^^^",
        "   = help: Write `p=` for the share to drop, or `keep_prob=` for the share to keep. [fixable]",
        "",
        "Found 1 finding, 1 fixable with --fix.",
    ]


def test_a_clean_file_passes(tmp_path):
    result = run("lint", write_tree(tmp_path, {"net.py": IMPORT + "nn.Dropout(p=0.1)\n"}))
    assert (result.exit_code, result.stdout) == (0, "All checks passed.\n")


def test_machine_formats_agree(tmp_path):
    write_tree(tmp_path, {"a/net.py": FAULTS})
    assert [(each["path"], each["line"], each["column"], each["code"]) for each in findings("a")] == [
        ("a/net.py", 2, 1, "MST401"),
        ("a/net.py", 3, 1, "MST402"),
    ]
    annotation = run("lint", "--format", "github").stdout.splitlines()[0]
    assert annotation.startswith("::error title=mstorch (MST401),file=a/net.py,line=2,col=1,endColumn=16::MST401 the")
    (sarif,) = json.loads(run("lint", "--format", "sarif").stdout)["runs"]
    assert [rule["id"] for rule in sarif["tool"]["driver"]["rules"]] == ["MST401", "MST402"]
    assert sarif["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a/net.py"},
        "region": {"startLine": 2, "startColumn": 1, "endColumn": 16},
    }


def test_statistics(tmp_path):
    write_tree(tmp_path, {"a.py": FAULTS + "nn.BatchNorm1d(4, momentum=0.1)\n"})
    assert run("lint", "--statistics").stdout.splitlines()[:2] == [
        "2  MST402  torch-style-momentum",
        "1  MST401  positional-dropout",
    ]
    assert findings("--statistics")[0] == {"code": "MST402", "name": "torch-style-momentum", "count": 2}


@pytest.mark.parametrize(
    ("settings", "options", "expected"),
    [
        ("", "", "401 402"),
        ("", "--select MST402,MST412", "402 412"),
        ("", "--select ALL --ignore MST40", "412"),
        ("", "--select MST401 --ignore MST4", "401"),
        ("", "--extend-select mst412 --ignore MST401", "402 412"),
        ("select = ['MST4']\nignore = ['MST402']", "", "401 412"),
        ("ignore = ['MST402']", "--select MST402", "402"),
        ("extend-select = ['MST412']", "--ignore MST401", "402 412"),
        ("per-file-ignores = {'src/a.py' = ['MST401'], 'b.py' = ['MST4']}", "", "402"),
        ("per-file-ignores = {'src/**/*.py' = ['ALL']}", "", ""),
        ("exclude = ['src']", "", ""),
        ("", "--exclude a.py", ""),
    ],
)
@pytest.mark.parametrize("paths", [["."], ["src"], ["src/a.py", "src/b.py"]], ids=" ".join)
def test_selection(tmp_path, settings, options, expected, paths):
    write_tree(
        tmp_path, {"src/a.py": FAULTS, "src/b.py": UNCHECKED_LOAD, "pyproject.toml": f"[tool.mstorch]\n{settings}"}
    )
    assert codes(*paths, *options.split()) == [f"MST{number}" for number in expected.split()]


def test_the_nearest_settings_apply_to_each_file(tmp_path):
    write_tree(tmp_path, {"a.py": FAULTS, "b/b.py": FAULTS, "b/pyproject.toml": "[tool.mstorch]\nignore = ['MST401']"})
    assert codes() == codes(".", "b", "a.py", "b/b.py") == ["MST401", "MST402", "MST402"]


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ("", "--select E501", "--select: no rule has the code 'E501'"),
        ("ignore = ['MST999']", "", "pyproject.toml: ignore: no rule has the code 'MST999'"),
        ("per-file-ignores = {'a.py' = 'MST401'}", "", "must be a table of lists of strings"),
        ("", "missing.py", "missing.py"),
        ("", "--diff --format json", "--diff prints a patch"),
    ],
)
def test_wrong_usage(tmp_path, settings, options, message):
    write_tree(tmp_path, {"pyproject.toml": f"[tool.mstorch]\n{settings}"})
    result = run("lint", *options.split())
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("rest", "is_silenced"),
    [
        ("  # noqa", True),
        ("  # NOQA:MST401", True),
        ("  # why # noqa: E501, MST401 on purpose", True),
        ("\n# mstorch: noqa: MST401", True),
        ("  # noqa: MST402", False),
        ("  # noqa: E501", False),
        ("; '# noqa'", False),
        ("\n# noqa", False),
    ],
)
def test_noqa(tmp_path, rest, is_silenced):
    assert codes(write_tree(tmp_path, {"a.py": f"{IMPORT}nn.Dropout(0.9){rest}\n"})) == ["MST401"] * (not is_silenced)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("x = nn.Dropout(\n    0.1\n)  # noqa: MST401\nnn.Dropout(0.1)", [5]),
        ("x = [  # noqa: MST401\n    nn.Dropout(0.1),\n]", []),
        ("x = [\n    # noqa: MST401\n    nn.Dropout(0.1),\n]", []),
        ("x = nn.Dropout(0.1), \\\n    '''\n'''  # noqa", []),
        ("def f(\n    a=nn.Dropout(0.1),\n):  # noqa\n    nn.Dropout(0.1)", [5]),
        ("# noqa\nnn.Dropout(0.1)", [3]),
    ],
)
def test_noqa_covers_a_wrapped_statement_and_no_block(tmp_path, text, lines):
    assert [line for line, _ in places(write_tree(tmp_path, {"a.py": f"{IMPORT}{text}\n"}))] == lines


def test_an_added_noqa_goes_where_a_comment_can_stand():
    lines = ["x = f(), \\\n", "    '''\n", "'''  # why \n"]
    assert Suppressions(lines).silencing(1, "MST401") == (3, 10, "  # noqa: MST401")


@pytest.mark.parametrize("is_repository", [True, False])
def test_what_git_ignores_is_skipped_unless_it_is_named(tmp_path, is_repository):
    def paths(*args):
        return sorted({each["path"] for each in findings(*args)})

    write_tree(tmp_path, {".gitignore": "output/\n", "net.py": FAULTS, "output/a/net.py": FAULTS})
    if is_repository:
        subprocess.run(["git", "init", "-q"], check=True)
    assert paths() == ["net.py"]
    assert paths("output/a/net.py") == paths("output") == paths("output/a") == ["output/a/net.py"]
    assert paths(".", "output") == ["net.py", "output/a/net.py"]


def piped(text, *args):
    return CliRunner().invoke(main, ["lint", *args], input=text, catch_exceptions=False)


def test_standard_input_is_linted_in_the_place_of_its_file(tmp_path):
    saved = {"a/base.py": IMPORT + "class Base(nn.Cell): ...\n", "a/net.py": FAULTS}
    write_tree(tmp_path, {**saved, "a/pyproject.toml": '[tool.mstorch]\nignore = ["MST401"]\nexclude = ["skip.py"]\n'})
    text = "from base import Base, nn\nclass Net(Base):\n    def forward(self): nn.Dropout(0.9)\n"
    for name in ("a/net.py", "a/new/net.py"):
        found = json.loads(piped(text, "--format", "json", "--stdin-filename", name, "-").stdout)
        assert [(each["path"], each["line"], each["code"]) for each in found] == [(name, 3, "MST410")]
    assert piped(text, "--stdin-filename", "a/skip.py", "-").exit_code == 0
    assert piped(FAULTS, "--format", "concise", "-").stdout.startswith("-:2:1: MST401")
    assert piped(text, "-", "a/net.py").exit_code == 2


@pytest.mark.parametrize("text", [FAULTS, "def (", ""])
def test_fixing_standard_input_prints_the_text_and_writes_nothing(tmp_path, text):
    file = write_tree(tmp_path, {"net.py": FAULTS}) / "net.py"
    data = f"# coding: gbk\n# 模型\n{text}".replace("\n", "\r\n").encode("gbk")
    result = piped(data, "--fix", "--stdin-filename", "net.py", "-")
    assert result.stdout_bytes == data.replace(b"(0.9)", b"(keep_prob=0.9)") and file.read_text() == FAULTS
    assert result.exit_code == bool(text) == ("MST" in result.stderr)


def test_a_syntax_error_is_a_finding_whatever_is_selected(tmp_path):
    write_tree(tmp_path, {"a.py": "x = 1\n名 = 1 1  # noqa\n", "b.py": FAULTS})
    found = findings("--select", "MST402")
    assert [(each["code"], each["line"], each["column"]) for each in found] == [("MST001", 2, 7), ("MST402", 3, 1)]


def test_diff_writes_nothing_and_fix_reports_the_rest(tmp_path):
    file = write_tree(tmp_path, {"a.py": FAULTS + "nn.Dropout(0.8)  # noqa\n"}) / "a.py"
    file.chmod(0o750)
    before = file.read_text()
    patch = run("lint", "--diff", "--fix")
    assert (patch.exit_code, file.read_text()) == (1, before)
    assert patch.stdout.startswith("--- a/a.py\n+++ b/a.py\n")
    assert "-nn.Dropout(0.9)\n+nn.Dropout(keep_prob=0.9)\n" in patch.stdout
    assert codes("--fix") == ["MST402"]
    assert file.read_text() == before.replace("(0.9)", "(keep_prob=0.9)")
    assert file.stat().st_mode & 0o777 == 0o750


def test_a_fix_that_would_not_parse_is_not_written(tmp_path):
    file = write_tree(tmp_path, {"a.py": IMPORT + "nn.Dropout(rate := 0.9)\n"}) / "a.py"
    assert codes("--fix") == ["MST401"]
    assert "keep_prob" not in file.read_text()


def test_a_single_file_loads_only_the_neighbours_that_it_needs(tmp_path, monkeypatch):
    write_tree(
        tmp_path,
        {
            ".git/HEAD": "",
            "lib/__init__.py": "from .blocks import *\nfrom .other import Other\n",
            "lib/blocks.py": "import lib.core.base as base\nfrom . import other\nclass Block(base.Base): ...\n",
            "lib/core/base.py": FAULTS + "class Base(nn.Cell): ...\n",
            "lib/other.py": "class Other: ...\n",
            "models/net.py": "from lib import Block\nclass Net(Block):\n    def __init__(self): ...\n",
            "models/unrelated.py": FAULTS,
        },
    )
    loaded, load = [], Document.load
    monkeypatch.setattr(Document, "load", lambda file, path, data: loaded.append(str(path)) or load(file, path))
    assert places("models/net.py") == [(3, "MST408")]
    assert sorted(loaded) == ["lib/__init__.py", "lib/blocks.py", "lib/core/base.py", "models/net.py"]


def test_a_fault_in_a_rule_costs_one_file(tmp_path, monkeypatch):
    def faulty(node, ctx):
        yield linting.Violation(node, str(1 / ("boom" not in ctx.facts.text)), "")

    monkeypatch.setattr(dispatch, "_by_trigger", lambda codes: {"nn.Dropout": [("MST401", faulty)]})
    found = findings(write_tree(tmp_path, {"a.py": FAULTS + "import b  # boom\n", "b.py": FAULTS}))
    assert [(each["path"][-4:], each["code"]) for each in found] == [("a.py", "MST002"), ("b.py", "MST401")]


def test_the_declared_mode_decides_what_depends_on_it(tmp_path):
    write_tree(tmp_path, {"a.py": discovery.lint_rules()["MST406"].example("Bad") + "relu = ops.ReLU().recompute()\n"})
    assert codes() == ["MST406"]
    assert codes("--mindspore-mode", "pynative") == ["MST601"]
    write_tree(tmp_path, {"b.py": "import a, mindspore as ms\nms.set_context(mode=ms.PYNATIVE_MODE)\n"})
    assert codes() == ["MST601"]


def test_portability_findings_are_those_of_convert(tmp_path):
    portable = {code.value for code in Code if code.severity != "error"}
    examples = {f"{code}.py": discovery.lint_rules()[code].example("Bad") for code in portable}
    trees = [examples, *(read_tree(tree / "before") for tree in sorted((FIXTURES / "rewrite").iterdir()))]
    seen = set()
    for number, sources in enumerate(trees):
        converted = [(name, each) for name, result in convert_sources(sources).items() for each in result.findings]
        folder = write_tree(tmp_path / str(number), {name: text.encode() for name, text in sources.items()})
        linted = findings(folder, "--select", "MST2,MST3")
        assert {(each["path"], each["line"], each["code"], each["message"]) for each in linted} == {
            (str(folder / name), each.line, each.code.value, each.message) for name, each in converted
        }
        seen.update(each["code"] for each in linted)
    assert seen == portable


def test_linting_imports_no_heavy_library(tmp_path):
    write_tree(tmp_path, {"a.py": FAULTS})
    command = [sys.executable, "-X", "importtime", "-m", "mstorch", "lint", "--fix", "a.py"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "MST402" in result.stdout
    assert "click" in imported
    assert imported.isdisjoint({"libcst", "mindspore", "numpy", "rich", "torch"})


def test_rule_explains_one_or_lists_all():
    assert run("rule", "mst401").stdout == run("rule", "positional-dropout").stdout
    assert "nn.Dropout(p=0.1)" in run("rule", "MST401").stdout
    assert [line.split()[0] for line in run("rule").stdout.splitlines()] == list(discovery.lint_rules())
    assert run("rule", "MST999").exit_code == 2
