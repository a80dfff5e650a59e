"""A second run redoes only what an edit can change, and gives what a run without the cache gives."""

import json
import os
import pickle
import stat
from pathlib import Path

import pytest
from click.testing import CliRunner

from mstorch.main import main
from mstorch.transpiler import cache, workspace

from ..convert_support import contents
from ..support import write_tree

NET = "from mindspore import nn, ops\nclass Net(nn.Cell):\n    def construct(self, x):\n        return x.max(1)\n"
TREE = {
    "a/net.py": NET + "ops.no_such_api()\n",
    "b/values.py": "import mindspore as ms\nvalue = ms.ops.ones(2)\n",
    "b/main.py": "import helper\nfrom values import value\nprint(value.size, helper.x.size)\n",
    "c/plain.py": "x = 1\n",
}
NOTEBOOK = {"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "code", "source": TREE["a/net.py"]}]}
EDITS = {
    "a file that another reads": ({"b/values.py": "import mindspore, numpy\nvalue = numpy.ones(2)\n"}, {"b"}),
    "the dialect, from another project": ({"a/net.py": NET + "import mindspore as ms\nms.GRAPH_MODE\n"}, {"a", "b"}),
    "a file that an import now finds": ({"b/helper.py": "import mindspore\nx = mindspore.ops.ones(1)\n"}, {"a", "b"}),
    "a file that no longer parses": ({"a/net.py": "("}, set()),
}  # fmt: skip


@pytest.fixture(autouse=True)
def indexed(tmp_path, monkeypatch):
    """The folders of the projects that were analysed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MSTORCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(workspace, "SMALLEST_TREE", 0)
    write_tree(tmp_path / "src", TREE)
    found, index = set(), workspace.Workspace.index
    monkeypatch.setattr(workspace.Workspace, "index", lambda self, x: found.add(x[0].parts[0]) or index(self, x))
    return found


@pytest.fixture(params=["convert", "lint"])
def run(request):
    flags = {"convert": ["-o", "out", "--force", "--diff", "--report", "report.json"], "lint": ["--select", "MST"]}

    def run(*more):
        result = CliRunner().invoke(main, [request.param, "src", *flags[request.param], *more], catch_exceptions=False)
        written = (contents("out"), Path("report.json").read_text()) if request.param == "convert" else ()
        return result.exit_code, result.stdout, written

    return run


def entries():
    return list(Path("cache").glob("*/*"))


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_redoes_what_it_can_change(run, indexed, edit):
    first = run()
    indexed.clear()
    assert run() == first and not indexed
    write_tree(Path("src"), EDITS[edit][0])
    second = run()
    assert indexed == EDITS[edit][1]
    assert second == run("--no-cache")


def test_options_and_a_notebooks_cells_count(run):
    Path("src/d.ipynb").write_text(json.dumps(NOTEBOOK))
    first = run()
    assert run("--mindspore-version", "2.0") == run("--mindspore-version", "2.0", "--no-cache") != first == run()
    Path("src/d.ipynb").write_text(json.dumps({**NOTEBOOK, "cells": [{"cell_type": "markdown"}, *NOTEBOOK["cells"]]}))
    assert run() == run("--no-cache") != first


def test_a_new_converter_starts_again(run, indexed, monkeypatch):
    run()
    count = len(entries())
    indexed.clear()
    monkeypatch.setattr(cache, "_program", lambda: "newer")
    run()
    assert indexed == {"a", "b"} and len(entries()) == count


class Planted:
    def __reduce__(self):
        return os.mkdir, ("planted",)


DAMAGE = {
    "cut short": lambda file, data: data[: len(data) // 2],
    "one word changed": lambda file, data: data.replace(b"no_such_api", b"no_such_apx"),
    "code with the right seal": lambda file, data: cache._seal(file, x := pickle.dumps(Planted())) + b"\n" + x,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_rebuilt(run, indexed, damage):
    first = run()
    for file in entries():
        file.write_bytes(DAMAGE[damage](file, file.read_bytes()))
    indexed.clear()
    assert run() == first and indexed and not Path("planted").exists()
    indexed.clear()
    assert run() == first and not indexed


def test_a_file_that_is_saved_during_a_run_is_not_kept_under_its_earlier_text(run, monkeypatch):
    expected, projects = run("--no-cache"), workspace.Workspace.projects

    def save_meanwhile(self):
        write_tree(Path("src"), {"a/net.py": NET})
        return projects(self)

    with monkeypatch.context() as patch:
        patch.setattr(workspace, "_KEPT_CHARACTERS", 0)
        patch.setattr("mstorch.transpiler.lint.engine._CACHED_FILES", 0)
        patch.setattr(workspace.Workspace, "projects", save_meanwhile)
        assert run() != expected
    write_tree(Path("src"), TREE)
    assert run() == expected


def test_the_cache_is_private_and_optional(run):
    expected = run("--no-cache")
    assert not Path("cache").exists()
    Path("cache").write_text("no folder")
    assert run() == expected
    Path("cache").unlink()
    run()
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in Path("cache").iterdir()] == [0o700]


def test_only_trees_that_were_long_left_alone_are_dropped(run):
    old, recent, other = (Path("cache", name) for name in (f"tree-{'0' * 32}", f"tree-{'1' * 32}", "notes"))
    for folder in (old, recent, other):
        folder.mkdir(parents=True)
        os.utime(folder, None if folder is recent else (0, 0))
    run()
    assert [folder.exists() for folder in (old, recent, other)] == [False, True, True]
