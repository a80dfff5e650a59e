"""`mstorch convert` loses no edit, exposes no file, and passes over no Python."""

import subprocess
import sys
from pathlib import Path

import pytest

from mstorch.transpiler import stack

from ..convert_support import AFTER, BEFORE, contents, convert, reported
from ..support import mstorch, write_tree

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def mode(path):
    return Path(path).stat().st_mode & 0o777


def git(*arguments):
    return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout


def test_force_keeps_and_names_each_edited_file():
    write_tree(Path("src"), {"pkg/edited.py": BEFORE, "untouched.py": BEFORE})
    convert("src", "-o", "out")
    write_tree(Path("src"), {"untouched.py": BEFORE + "y = 2\n"})
    for run, text in enumerate([AFTER.replace("exp", "log"), "second edit"], 1):
        Path("out/pkg/edited.py").write_text(text, encoding="utf-8")
        copy = Path(f"out/.mstorch-edited/{run}/pkg/edited.py").absolute()
        assert reported("--force")["edited"] == [{"path": "pkg/edited.py", "copy": str(copy)}]
        assert (copy.read_text(encoding="utf-8"), Path("out/pkg/edited.py").read_text(encoding="utf-8")) == (
            text,
            AFTER,
        )
    assert len(contents("out/.mstorch-edited")) == 3 and mode("out/.mstorch-edited") == 0o700


def test_force_keeps_a_single_edited_file():
    write_tree(Path(), {"a.py": BEFORE, "b.py": "mine"})
    assert "b.py was replaced. Your version is" in convert("a.py", "-o", "b.py", "--force").stdout
    assert Path(".mstorch-edited/1/b.py").read_text() == "mine"


@pytest.mark.parametrize("own_rules", [{}, {"src/.gitignore": "*.log"}])
def test_what_git_ignores_in_the_source_stays_out_of_git(own_rules):
    git("init", "-q")
    secrets = ["src/.env", "src/keys/a [1].pem", "src/private/token", *(["src/run.log"] if own_rules else [])]
    write_tree(Path(), {".gitignore": "/src/.env\n/src/private/\n", "src/net.py": BEFORE, "src/keys/public": ""})
    write_tree(Path(), {".git/info/exclude": "src/keys/*.pem\n", **dict.fromkeys(secrets, "secret"), **own_rules})
    assert convert("src", "-o", "out").exit_code == 0
    assert all(Path(name.replace("src", "out")).exists() for name in secrets)
    assert git("ls-files", "--others", "--exclude-standard", "out", ":!out/.mstorch-record").split() == [
        "out/.gitignore",
        "out/keys/public",
        "out/net.py",
    ]


@pytest.mark.parametrize("source", ["src", "src/deep/down"])
def test_a_source_that_git_ignores_as_a_whole(source):
    git("init", "-q")
    write_tree(Path(), {".gitignore": "/src\n", f"{source}/pkg/net.py": BEFORE, f"{source}/.env": "secret"})
    convert(source, "-o", "out")
    assert git("ls-files", "--others", "--exclude-standard", "out").split() == ["out/.gitignore"]


def test_nothing_becomes_more_readable():
    write_tree(Path("src"), {"private/net.py": BEFORE, "open/a.py": BEFORE, "open/b.py": BEFORE})
    Path("src/private").chmod(0o700)
    reported()
    assert [mode(f"out/{name}") for name in ("private", "private/net.py", "open")] == [0o700, 0o644, 0o755]
    for name in ("out/open/a.py", "report.json"):
        Path(name).chmod(0o600)
    Path("out/private").chmod(0o755)
    reported("--force")
    names = ("out/open/a.py", "out/open/b.py", "out/private/net.py", "report.json")
    assert list(map(mode, names)) == [0o600, 0o644, 0o600, 0o600]
    Path("src").chmod(0o700)
    convert("src", "-o", "new")
    assert mode("new") == 0o700


def test_scripts_without_a_suffix_and_stubs_are_converted_and_linted():
    script, stub = (
        "#!/usr/bin/env python3\n",
        "from mindspore import nn\n\nclass Net(nn.Cell):\n    def construct(self): ...\n",
    )
    missing = "import mindspore\nmindspore.obfuscate_model()\n"
    files = {
        "bin/train": script + BEFORE,
        "bin/run": "#!/bin/sh\n" + BEFORE,
        "net.pyi": stub,
        "bin/x": script + missing,
    }
    write_tree(Path("src"), {**files, "net.py": stub, "user.py": "from net import Net\nNet().construct()\n"})
    convert("src", "-o", "out")
    after = {name: data.decode() for name, data in contents("out").items()}
    assert "torch.exp(y)" in after["bin/train"] and after["bin/train"].startswith(script)
    assert after["bin/run"] == files["bin/run"] and "Net().forward()" in after["user.py"]
    assert "class Net(mst.Module):\n    def forward" in after["net.pyi"]
    assert "bin/x:3" in mstorch("lint", "src").stdout


def test_code_inside_a_template_string_is_converted_or_reported():
    write_tree(
        Path("src"), {"a.py": 'from mindspore import ops\n\ndef f(x):\n    return t"{ops.exp(x)!r:>{ops.abs(x)}}"\n'}
    )
    findings = reported()["findings"]
    if sys.version_info >= (3, 14):
        assert 't"{torch.exp(x)!r:>{torch.abs(x)}}"' in Path("out/a.py").read_text()
    assert [(each["code"], each["line"]) for each in findings] == [("MST001", 4)] * (sys.version_info < (3, 14))


def test_the_thread_stack_is_one_that_windows_allows():
    assert stack._STACK_BYTES < 0x10000000  # CPython's THREAD_MAX_STACKSIZE there
