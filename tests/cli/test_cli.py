"""`mstorch convert` and `mstorch run`, as a user calls them."""

import json
import os
import subprocess
import sys

import pytest

from ..convert_support import contents, convert
from ..support import mstorch, write_tree

NET = """\
from mindspore import nn


class Net(nn.Cell):
    def construct(self, x):
        return x.astype("float32")
"""
EXPORT = "import mindspore as ms\n\n\ndef save(net):\n    ms.obfuscate_model(net)\n"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def src(tmp_path):
    return write_tree(tmp_path / "src", {"pkg/net.py": NET, "plain.py": "x = [1]\nx += [2]\n", "data.bin": b"\0\xff"})


def test_a_tree_keeps_its_paths_other_files_and_modes(src, tmp_path):
    for name in ("pkg/net.py", "data.bin"):
        (src / name).chmod(0o751)
    (src / "empty").mkdir()
    before = contents(src)
    result = convert(src, "-o", "out")
    after = contents(tmp_path / "out")
    assert result.exit_code == 0
    assert "1 converted, 2 copied, 0 failed" in result.stdout
    assert b"def forward" in after.pop("pkg/net.py")
    assert after == {name: before[name] for name in ("plain.py", "data.bin")}
    assert {(tmp_path / "out" / name).stat().st_mode & 0o777 for name in ("pkg/net.py", "data.bin")} == {0o751}
    assert (tmp_path / "out/empty").is_dir()
    assert contents(src) == before


@pytest.mark.parametrize(("output", "written"), [("new/model.py", "new/model.py"), (".", "net.py")])
def test_a_single_file(src, tmp_path, output, written):
    assert convert(src / "pkg/net.py", "-o", output).exit_code == 0
    assert "class Net(mst.Module)" in (tmp_path / written).read_text()


@pytest.mark.parametrize("output", ["src", ".", "src/../src", "link"])
def test_an_output_that_is_or_contains_the_source_is_refused(src, tmp_path, output):
    (tmp_path / "link").symlink_to(src)
    before = contents(src)
    result = convert(src, "-o", output, "--force")
    assert (result.exit_code, "never written to" in result.stderr, contents(src)) == (2, True, before)


def test_an_output_inside_the_source_is_not_converted_again(src):
    assert [convert(src, "-o", src / "out", "--force").exit_code for _ in range(2)] == [0, 0]
    assert not (src / "out/out").exists()


def test_a_source_folder_cannot_be_overwritten_as_output(src):
    before = contents(src)
    assert convert(src, "-o", src / "pkg", "--force").exit_code == 2
    assert contents(src) == before


def test_overwriting_needs_force(src, tmp_path):
    write_tree(tmp_path / "out", {"plain.py": "mine", "other.txt": "kept"})
    result = convert(src, "-o", "out")
    assert (result.exit_code, "--force" in result.stderr) == (2, True)
    assert contents(tmp_path / "out") == {"plain.py": b"mine", "other.txt": b"kept"}
    assert convert(src, "-o", "out", "--force").exit_code == 0
    kept = {".mstorch-edited/.gitignore", ".mstorch-edited/1/plain.py"}
    assert set(contents(tmp_path / "out")) == {*contents(src), "other.txt", *kept}


def test_links_in_the_output_are_not_written_through(src, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/plain.py").symlink_to(src / "pkg/net.py")
    assert convert(src, "-o", "out", "--force").exit_code == 0
    (tmp_path / "other").mkdir()
    (tmp_path / "other/pkg").symlink_to(src / "pkg")
    assert convert(src, "-o", "other", "--force").exit_code == 2
    assert (src / "pkg/net.py").read_text() == NET


def test_links_are_kept_as_links(src, tmp_path):
    (src / "loop").symlink_to(".")
    (src / "alias.py").symlink_to(src / "pkg/net.py")
    (src / "data").symlink_to("../datasets")
    assert convert(src, "-o", "deep/out").exit_code == 0
    links = {name: os.readlink(tmp_path / "deep/out" / name) for name in ("loop", "alias.py", "data")}
    assert links == {"loop": ".", "alias.py": "pkg/net.py", "data": str(tmp_path / "datasets")}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"import mindspore\n\ndef broken(:\n", "bad.py:3:12: MST001 does not parse"),
        ("import mindspore\n# 模型\n".encode("gbk"), "bad.py:2:1: MST001 is not valid UTF-8"),
        (b"# coding: nonsense\n", "unknown encoding"),
        (b"x = 1\0\n", "null bytes"),
    ],
)
def test_an_unreadable_file_is_reported_copied_and_stops_nothing(src, tmp_path, data, message):
    (src / "bad.py").write_bytes(data)
    result = convert(src, "-o", "out")
    assert (result.exit_code, (tmp_path / "out/bad.py").read_bytes()) == (1, data)
    assert message in result.stdout
    assert "def forward" in (tmp_path / "out/pkg/net.py").read_text()


def test_unsupported_apis_are_listed_with_their_lines(src, tmp_path):
    write_tree(src, {"[bold]export.py": EXPORT})
    result = convert(src, "-o", "out", "--report", "report.json")
    assert result.exit_code == 1
    assert "mindspore.obfuscate_model  [bold]export.py:5" in result.stdout
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["findings"] == [
        {
            "path": "[bold]export.py",
            "line": 5,
            "column": 5,
            "code": "MST201",
            "severity": "todo",
            "api": "mindspore.obfuscate_model",
            "message": "mindspore.obfuscate_model is not supported",
        }
    ]
    assert report["uses"] == {"torch": 0, "runtime": 2, "unsupported": 1}
    assert {"path": "pkg/net.py", "status": "converted"} in report["files"]


def test_the_report_cannot_overwrite_the_source(src):
    assert convert(src, "-o", "out", "--report", src / "plain.py", "--force").exit_code == 2


def test_diff_alone_writes_nothing_and_applies_as_a_patch(src, tmp_path):
    result = convert(src, "--diff")
    assert list(tmp_path.iterdir()) == [src]
    convert(src, "-o", "out")
    subprocess.run(["git", "apply"], input=result.stdout, text=True, cwd=src, check=True)
    assert contents(src) == contents(tmp_path / "out")


def test_parallelize_is_written_shown_and_never_overwritten(src, tmp_path):
    setting = "import mindspore as ms\nms.set_auto_parallel_context(enable_parallel_optimizer=True)\n"
    write_tree(src, {"train.py": setting})
    patch = convert(src, "--diff").stdout
    assert "parallelize.py splits the weights" in convert(src, "-o", "out").stdout
    written = contents(tmp_path / "out")
    assert b"fully_shard(model" in written["parallelize.py"]
    (tmp_path / "out/parallelize.py").write_text("edited")
    assert convert(src, "-o", "out", "--force").exit_code == 0
    assert contents(tmp_path / "out") == {**written, "parallelize.py": b"edited"}
    assert convert(src / "train.py", "-o", "alone.py").exit_code == 0
    assert "parallelize" not in (tmp_path / "alone.py").read_text()
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=src, check=True)
    assert contents(src) == written


def test_exclusions_come_from_flags_and_settings(src, tmp_path):
    write_tree(src, {"pyproject.toml": '[tool.mstorch]\nexclude = ["*.bin"]\n', ".git/HEAD": "", "env/pyvenv.cfg": ""})
    assert convert(src, "-o", "out", "--exclude", "pkg/").exit_code == 0
    assert set(contents(tmp_path / "out")) == {"plain.py", "pyproject.toml"}


@pytest.mark.parametrize("text", ['[tool.mstorch]\nexclud = ["a"]', "[tool.mstorch]\nexclude = 1", "[tool.mstorch"])
def test_bad_settings_name_their_file(src, text):
    write_tree(src, {"pyproject.toml": text})
    result = convert(src, "-o", "out")
    assert (result.exit_code, "pyproject.toml" in result.stderr) == (2, True)


@pytest.mark.parametrize("args", [[], ["-o", "out", "--mindspore-version", "new"], ["-o", "src/data.bin"]])
def test_wrong_usage(src, args):
    assert convert(src, *args).exit_code == 2


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            b"numpy\nmindspore>=2.0  # framework\r\nmindspore-lite\n",
            b"numpy\nmstorch[torch]  # framework\r\nmindspore-lite\n",
        ),
        (b"numpy\rmindspore\rtqdm", b"numpy\rmstorch[torch]\rtqdm"),
        (b"mindspore==2.3; sys_platform == 'linux'  # x", b'mstorch[torch]; sys_platform == "linux"  # x'),
        (b"mindspore==2.3 \\\r\n  --hash=sha256:ab \\\r\n  --hash=sha256:cd\r\nb\r\n", b"mstorch[torch]\r\nb\r\n"),
        (b"mindspore @ https://h.example/mindspore-2.3.0-py3-none-any.whl#sha256=ab\n", b"mstorch[torch]\n"),
        (
            b"https://h.example/a/mindspore_gpu-1.8.1-cp39-cp39-linux_x86_64.whl#sha256=ab ; os_name == 'posix'",
            b'mstorch[torch]; os_name == "posix"',
        ),
        (b"./mindspore-2.3.0-py3-none-any.whl\n-r more.txt", b"mstorch[torch]\n-r more.txt"),
        (b"-e git+https://h.example/m.git#egg=mindspore", b"mstorch[torch]"),
        (b"https://h.example/mindspore/mindcv-0.3-py3-none-any.whl",) * 2,
        (b"mindspore_gpu==1.8.1", b"mstorch[torch]"),
        ("MindSpore\r\n".encode("utf-16"), "mstorch[torch]\r\n".encode("utf-16")),
        (b"# mindspore\nmindspore_hub\n", b"# mindspore\nmindspore_hub\n"),
    ],
)
def test_requirements(src, tmp_path, before, after):
    (src / "requirements-dev.txt").write_bytes(before)
    convert(src, "-o", "out")
    assert (tmp_path / "out/requirements-dev.txt").read_bytes() == after


def test_converting_imports_no_torch_and_runs_no_source(src):
    write_tree(src, {"boom.py": "import mindspore\nraise SystemExit(9)\n"})
    code = "import sys; from mstorch.main import main; main(['convert', 'src', '-o', 'out'], standalone_mode=False)"
    done = subprocess.run([sys.executable, "-X", "importtime", "-c", code], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "libcst" in imported, imported & {"torch", "numpy"}) == (0, True, set())


def test_run_sets_mindspores_variables_and_passes_on_arguments_and_status(tmp_path):
    script = """
        import os, sys, time
        import sibling
        values = [os.environ[name] for name in ("RANK_ID", "RANK_SIZE", "DEVICE_ID")]
        print(*values, *sys.argv[1:], file=open(values[0], "w"), flush=True)
        while len([name for name in os.listdir() if name.isdigit()]) < int(os.environ["RANK_SIZE"]):
            time.sleep(0.1)
        time.sleep(0.5)
        sys.exit(7)
    """
    write_tree(tmp_path, {"app/main.py": script, "app/sibling.py": ""})
    assert mstorch("run", "app/main.py", "--help").returncode == 7
    assert (tmp_path / "0").read_text() == "0 1 0 --help\n"
    assert mstorch("run", "--nproc", 2, "app/main.py", "--nproc", "x").returncode == 7
    assert [(tmp_path / rank).read_text() for rank in "01"] == ["0 2 0 --nproc x\n", "1 2 1 --nproc x\n"]
