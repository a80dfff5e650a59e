"""Libraries that are written on MindSpore: `convert` reports them, or takes them along."""

import sys
import zipfile
from pathlib import Path

import pytest

from mstorch.rules.checks.imports import MINDSPORE_LIBRARIES

from ..convert_support import contents, convert, reported
from ..lint_support import places
from ..support import ROOT, convert_sources, run_in_process, write_tree

pytestmark = pytest.mark.usefixtures("in_tmp_path")

ZOO = {
    "mindcv/__init__.py": "from .base import Base\n",
    "mindcv/base.py": """\
        from pathlib import Path

        from mindspore import nn

        class Base(nn.Cell):
            scale = float((Path(__file__).parents[1] / "configs/scale.txt").read_text())
        """,
    "mindcv/data/names.json": "[]",
    "configs/scale.txt": "3",
    "configs/shared.txt": "the library's",
}
MAIN = """\
import mindcv

class Net(mindcv.Base):
    def construct(self, x):
        return x * self.scale

print(Net()(2))
"""


def distribution(name, files, requires=""):
    info = f"{name}-1.0.dist-info"
    files = {**files, f"{info}/METADATA": f"Name: {name}\nVersion: 1.0\n{requires}"}
    return {**files, f"{info}/RECORD": "".join(f"{each},,\n" for each in [*files, f"{info}/RECORD", "../../bin/x"])}


def wheel(name, files, requires=""):
    Path("wheels").mkdir(exist_ok=True)
    unpacked = write_tree(Path(f"unpacked/{name}"), distribution(name, files, requires))
    with zipfile.ZipFile(f"wheels/{name}-1.0-py3-none-any.whl", "w") as archive:
        for each, data in contents(unpacked).items():
            archive.writestr(each, data)


@pytest.mark.parametrize(
    "line",
    [
        *(f"import {name}" for name in MINDSPORE_LIBRARIES),
        "from mindcv.models import create_model",
        "import os, mindcv.data as data",
        "zoo = __import__('mindcv.' + name)",
    ],
)
def test_an_import_is_reported_with_the_command_in_a_file_that_never_names_mindspore(line):
    write_tree(Path("src"), {"main.py": f"import sys\n{line}\n", "examples/mindcv/run.py": "", "tools/mindone.py": ""})
    (finding,) = reported()["findings"]
    assert (finding["code"], finding["line"]) == ("MST206", 2) and finding["api"] in line
    assert f"mstorch convert SRC -o OUT --with-library {finding['api']}" in finding["message"]
    assert "# TODO(mstorch): MST206" in Path("out/main.py").read_text()
    assert places("src") == places("src/main.py") == [(2, "MST206")]


@pytest.mark.parametrize("text", ["import mindcv\n", "import os\nimport mindcv\n"])
def test_converting_twice_leaves_one_comment(text):
    once = convert_sources({"a.py": text})["a.py"].text
    assert once.count("MST206") == 1 and convert_sources({"a.py": once})["a.py"].text in (None, once)


def test_a_library_in_the_tree_is_not_reported():
    write_tree(Path("src"), {**ZOO, "tools/main.py": MAIN + "from mindcv.gone import name\n"})
    assert reported()["findings"] == []


@pytest.mark.parametrize(
    "place",
    [
        "",
        "=env/lib/python3.9/site-packages",
        "=env/lib/python3.9/site-packages/mindcv",
        "=env",
        "=env/bin/python",
        "=wheels",
        "=wheels/mindcv-1.0-py3-none-any.whl",
    ],
)
def test_a_library_is_converted_with_the_project(place, monkeypatch):
    site = write_tree(Path("env/lib/python3.9/site-packages"), {**distribution("mindcv", ZOO), "other/a.py": ""})
    write_tree(Path(), {"env/bin/python": "", "src/main.py": MAIN, "src/configs/shared.txt": "mine", "src/data/a": ""})
    wheel("mindcv", ZOO)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(site if not place else "nowhere")
        result = convert("src", "-o", "out", "--with-library", f"mindcv{place}", "--exclude", "data")
    assert result.exit_code == 0 and "mindcv" not in sys.modules
    assert "mindcv 1.0, from" in result.stdout and "configs/shared.txt: the project has its own" in result.stdout
    assert contents("out").keys() == {*ZOO, "main.py", "mindcv-1.0.dist-info/METADATA"}
    assert Path("out/configs/shared.txt").read_text() == "mine"
    assert run_in_process(Path("out/main.py").absolute()) == "6.0\n"


def test_a_single_script_and_its_library_make_a_folder():
    write_tree(Path(), {"main.py": MAIN, "unrelated.py": ""})
    wheel("mindcv", ZOO)
    assert convert("main.py", "-o", "out.py", "--with-library", "mindcv=wheels").exit_code == 2
    assert convert("main.py", "-o", "out", "--with-library", "mindcv=wheels").exit_code == 0
    assert run_in_process(Path("out/main.py").absolute()) == "6.0\n" and not Path("out/unrelated.py").exists()


def test_a_required_library_is_taken_too_and_any_other_reported():
    write_tree(Path("src"), {"main.py": "import mindone\n"})
    requires = "Requires-Dist: mindcv==1.0\nRequires-Dist: mindpet; extra == 'tuning'\n"
    wheel("mindone", {"mindone/__init__.py": "import mindcv\nimport mindpet\n"}, requires)
    wheel("mindcv", ZOO)
    wheel("mindpet", {"mindpet/__init__.py": ""})
    report = reported("--with-library", "mindone=wheels/mindone-1.0-py3-none-any.whl")
    assert report["libraries"] == ["mindone", "mindcv"]
    assert [(each["path"], each["api"]) for each in report["findings"]] == [("mindone/__init__.py", "mindpet")]


def test_the_setting_serves_convert_and_quiets_lint():
    settings = '[tool.mstorch]\nwith-library = ["mindcv=../wheels"]\nexclude = ["mindcv/data"]\n'
    write_tree(Path("src"), {"main.py": MAIN, "pyproject.toml": settings})
    wheel("mindcv", ZOO)
    assert reported()["findings"] == [] == places("src")
    assert Path("out/mindcv/base.py").exists() and not Path("out/mindcv/data").exists()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("mindcv", "mindcv is not installed here; pass --with-library mindcv=PATH"),
        ("mindcv=nowhere", "nowhere does not hold the package mindcv"),
        ("mindcv=cut.whl", "is not a whole wheel"),
        ("mindcv=two", "name one as mindcv=WHEEL"),
        ("mindcv==0.3.0", "takes NAME or NAME=PATH"),
        ("wheels/mindcv.whl", "takes NAME or NAME=PATH"),
        ("zoo=src", "the source has its own zoo"),
    ],
)
def test_a_library_that_cannot_be_taken_stops_the_command(given, cause):
    files = ["src/zoo/__init__.py", "cut.whl", "two/mindcv-1-py3-none-any.whl", "two/mindcv-2-py3-none-any.whl"]
    write_tree(Path(), dict.fromkeys(files, ""))
    result = convert("src", "-o", "out", "--with-library", given)
    assert result.exit_code == 2 and cause in result.stderr and not Path("out").exists()


@pytest.mark.parametrize(
    "line",
    [
        'ms = importlib.import_module("mindspore")',
        'ms = importlib.import_module(".nn", package="mindspore")',
        'ms = load("mindspore.%s" % name)',
        'ms = __import__(f"mindspore.{name}")',
    ],
)
def test_mindspore_imported_by_a_string_is_reported_in_a_file_with_no_other_import(line):
    write_tree(Path("src"), {"main.py": f"import importlib\nfrom importlib import import_module as load\n{line}\n"})
    assert [(each["code"], each["line"]) for each in reported()["findings"]] == [("MST204", 3)]
    assert places("src") == [(3, "MST204")]


def test_one_table_names_the_libraries():
    files = [
        file for part in ("cli", "rules", "runtime", "transpiler", "verify") for file in (ROOT / part).rglob("*.py")
    ]
    naming = [file for file in files if any(name.encode() in file.read_bytes() for name in MINDSPORE_LIBRARIES)]
    assert naming == [ROOT / "rules/checks/imports.py"]
