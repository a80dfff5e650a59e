"""`mstorch convert` on the trees that people really have, and when it cannot finish."""

import contextlib
import errno
import os
import shutil
import subprocess
import tempfile
import tracemalloc
from pathlib import Path

import pytest

from ..convert_support import AFTER, BEFORE, contents, convert, reported
from ..support import mstorch, write_tree

NOBODY = 65534
TREE = {"a.py": BEFORE, "pkg/b.py": BEFORE, "pkg/data.bin": "data", "z.txt": "text"}
CONVERTED = {name: (AFTER if name.endswith(".py") else text).encode() for name, text in TREE.items()}


@pytest.fixture(autouse=True)
def src(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_tree(tmp_path / "src", TREE)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (BEFORE.encode("gbk"), "coding: gbk"),
        (BEFORE.encode("utf-16"), "save it as UTF-8"),
        (b"# coding: hex\n", "not a text encoding"),
        (b"(" * 5000, "nested"),
    ],
    ids=["undeclared GBK", "UTF-16", "no text encoding", "brackets"],
)
def test_a_refusal_names_its_cause(src, data, cause):
    (src / "bad.py").write_bytes(data)
    (finding,) = reported()["findings"]
    assert (finding["path"], finding["code"], cause in finding["message"]) == ("bad.py", "MST001", True)
    assert contents("out") == {**CONVERTED, "bad.py": data}


@pytest.mark.parametrize("encoding", ["ascii", "gbk"])
def test_chinese_names_in_another_locale(src, encoding):
    files = {"模型.py": "from mindspore import ops as 算子\n", "[甲].py": "from 模型 import 算子\ny = 算子.exp(1)\n"}
    write_tree(src, {**files, "坏.py": "("})
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONIOENCODING": encoding}
    result = mstorch("convert", "src", "-o", "local", "--report", "local.json", env=locale, encoding=encoding)
    assert (result.returncode, result.stderr) == (1, "")
    assert "坏.py:1:1: MST001".encode(encoding, "backslashreplace").decode(encoding) in result.stdout
    reported()
    assert b"torch.exp(1)" in contents("local")["[甲].py"]
    assert (contents("local"), Path("local.json").read_text()) == (contents("out"), Path("report.json").read_text())


def test_names_stay_text_and_a_patch_applies_to_any_file(src):
    name = "[red]a\n+++ b\x1b[2J.py"
    write_tree(src, {name: BEFORE + "ops.no_such_api()\n", "gbk.py": f"# coding: gbk\n{BEFORE}".encode("gbk")})
    write_tree(src, {"bom.py": BEFORE.encode("utf-8-sig")})
    summary, patch = convert("src", "-o", "out").stdout, convert("src", "--diff").stdout_bytes
    assert r"[red]a\n+++ b\x1b[2J.py:8" in summary
    assert b"\x1b" not in summary.encode() + patch
    subprocess.run(["git", "apply"], input=patch, cwd=src, check=True)
    assert contents(src) == contents("out")


def test_links_and_environments_lead_to_no_read_or_write_outside(src, tmp_path):
    outside = write_tree(tmp_path / "outside", {"c.py": BEFORE})
    skipped = [".git/a.py", "pkg/.git", "env/pyvenv.cfg", "env/a.py", "conda/conda-meta/a", ".ipynb_checkpoints/a.py"]
    write_tree(src, dict.fromkeys(skipped, BEFORE))
    links = {"self.py": "self.py", "pkg/up": "..", "far": str(outside), "c.py": str(outside / "c.py")}
    for name, target in links.items():
        (src / name).symlink_to(target)
    os.mkfifo(src / "pipe.py")
    assert {each["path"] for each in reported()["files"]} == {*TREE, *links}
    assert {name: os.readlink(f"out/{name}") for name in links} == links
    assert convert("src", "-o", "out", "--force").exit_code == 0
    assert contents(outside) == {"c.py": BEFORE.encode()}


@pytest.mark.parametrize(
    "args",
    [["pipe", "-o", "out"], ["src/a.py", "-o", "pipe"], ["src", "-o", "loop"], ["src", "--diff", "--report", "pipe"]],
)
def test_a_path_that_is_no_file_is_refused(args):
    os.mkfifo("pipe")
    os.symlink("loop", "loop")
    assert convert(*args, "--force").exit_code == 2
    assert Path("pipe").is_fifo()


@contextlib.contextmanager
def without_privileges():
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def test_what_cannot_be_read_is_named_and_left_out(monkeypatch):
    convert("src", "-o", "out")  # imports everything while that is still allowed
    locked = ["locked", "locked.bin", "locked.py"]
    with without_privileges(), tempfile.TemporaryDirectory(dir="/tmp") as folder:
        src = write_tree(Path(folder, "src"), {**TREE, "locked/c.py": "", "locked.bin": "", "locked.py": ""})
        for name in locked:
            (src / name).chmod(0)
        result = convert(src, "-o", Path(folder, "out"))
        assert (result.exit_code, contents(Path(folder, "out"))) == (1, CONVERTED)
    assert all(f"{name}:1:1: MST001 cannot be read: Permission denied; left out" in result.stdout for name in locked)


def test_large_files_are_not_read_into_memory(src, monkeypatch):
    size = 16 << 20
    monkeypatch.setattr("mstorch.transpiler.sources.notebook.MOST_NOTEBOOK_BYTES", size // 2)
    convert("src", "--diff")  # imports do not count
    names = ["weights.ckpt", "table.py", "outputs.ipynb", "requirements.txt"]
    for name in names:
        with (src / name).open("wb") as file:
            file.truncate(size)
    tracemalloc.start()
    try:
        findings, (_, peak) = reported()["findings"], tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < size / 4
    assert {each["path"] for each in findings if "larger than the limit" in each["message"]} == set(names[1:3])
    assert {Path("out", name).stat().st_size for name in names} == {size}


@pytest.fixture
def stop_while_copying(monkeypatch):
    def run(error, target="out"):
        def copy_half(source, partial):
            partial.write_bytes(b"da")
            raise error

        with monkeypatch.context() as patch:
            patch.setattr(shutil, "copyfile", copy_half)
            return convert("src", "-o", target)

    return run


@pytest.mark.parametrize("target", ["out", "src/out"])
@pytest.mark.parametrize(
    ("error", "status", "message"),
    [(KeyboardInterrupt(), 130, "Interrupted"), (OSError(errno.ENOSPC, "No space"), 2, "pkg/data.bin: No space")],
    ids=["Ctrl-C", "full disk"],
)
def test_a_stopped_run_leaves_whole_files_and_the_next_finishes(stop_while_copying, target, error, status, message):
    def written():
        return {name: data for name, data in contents(target).items() if name != ".mstorch-output"}

    result = stop_while_copying(error, target)
    assert (result.exit_code, message in result.stderr) == (status, True)
    assert written() == {"a.py": AFTER.encode(), "pkg/b.py": AFTER.encode(), ".mstorch-unfinished": b""}
    Path(target, "pkg/.mstorch-partial-of-a-killed-run").touch()
    assert (convert("src", "-o", target).exit_code, written()) == (0, CONVERTED)
    assert convert("src", "-o", target).exit_code == 2


def test_finishing_a_run_keeps_what_was_edited_since(stop_while_copying):
    stop_while_copying(KeyboardInterrupt())
    Path("out/a.py").write_text("mine")
    result = convert("src", "-o", "out")
    assert (result.exit_code, "a.py exists and differs" in result.stderr) == (2, True)
    assert Path("out/a.py").read_text() == "mine"
