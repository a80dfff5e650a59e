"""`convert --standalone` gives a project that runs where mstorch cannot be imported."""

import contextlib
import importlib
import json
import runpy
import sys
from unittest import mock

import pytest
import torch
from click.testing import CliRunner
from safetensors.torch import load_file

import mstorch.runtime as mst
from mstorch.main import main
from mstorch.transpiler.standalone.closure import is_further
from mstorch.transpiler.standalone.modules import Place, definition, joined

from ..support import FIXTURES, convert, load_module, read_tree, write_tree
from ..test_programs import check

NET = """
    from mindspore import nn

    class Net(nn.Cell):
        def __init__(self, norm=nn.BatchNorm2d):
            super().__init__()
            self.conv = nn.Conv2d(2, 2, 3, stride=2)
            self.blocks = nn.CellList()
            self.blocks.append(nn.SequentialCell([norm(2), nn.BatchNorm2d(2), nn.Dropout(p=0.5)]))

        def construct(self, x):
            return self.blocks[0](self.conv(x))
"""


def command(*args):
    done = CliRunner().invoke(main, [*map(str, args)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


@contextlib.contextmanager
def importing_from(folder, hidden=()):
    with mock.patch.object(sys, "path", [str(folder), *sys.path]), torch.enable_grad():
        hidden = {name: sys.modules[name] for name in sys.modules if name.partition(".")[0] in hidden}
        sys.modules.update(dict.fromkeys(hidden))
        try:
            yield
        finally:
            sys.modules.update(hidden)
            for name in [name for name in sys.modules if name.partition(".")[0] in ("mst", "net", "out")]:
                del sys.modules[name]


@pytest.mark.parametrize("is_package", [False, True])
def test_a_model_needs_a_short_copy_and_takes_its_checkpoint(tmp_path, is_package):
    files = {"net.py": NET, "requirements.txt": "mindspore\n", **({"__init__.py": ""} if is_package else {})}
    source, out, usual = write_tree(tmp_path / "src", files), tmp_path / "out", load_module(convert(NET).text).Net()
    said = command("convert", source, "-o", out, "--standalone", "--report", tmp_path / "report.json")
    lines = sum(text.count("\n") for text in read_tree(out / "mst").values())
    assert f"{lines} lines of the runtime into mst/, for Module, nn.BatchNorm2d" in said and lines < 1000
    assert json.loads((tmp_path / "report.json").read_text())["standalone"]["lines"] == lines
    assert "Apache License" in (out / "mst/__init__.py").read_text()
    assert "mstorch" not in (out / "requirements.txt").read_text()

    for weight in usual.get_parameters():
        mst.set_data(weight, torch.rand(weight.shape) + 0.5)
    mst.save_checkpoint(usual, str(tmp_path / "net.ckpt"))
    root, module = (tmp_path, "out.net") if is_package else (out, "net")
    weights = tmp_path / "net.safetensors"
    with importing_from(root):
        command("ckpt", "convert", tmp_path / "net.ckpt", "-o", weights, "--model", f"{module}:Net()", "--root", root)
    with importing_from(root, hidden=["mstorch"]):
        net, x = __import__(module, fromlist=["Net"]).Net(), torch.randn(2, 2, 5, 5)
        net.load_state_dict(load_file(weights))
        assert list(net.state_dict()) == list(usual.state_dict()) and torch.equal(net(x), usual(x))


def test_a_program_that_reads_names_and_takes_gradients_gives_mindspores_numbers(tmp_path, capsys):
    program = FIXTURES / "programs/stock_constructors.py"
    command("convert", program, "-o", tmp_path, "--standalone")
    with importing_from(tmp_path, hidden=["mstorch"]):
        runpy.run_path(str(tmp_path / program.name), run_name="__main__")
    check(program, capsys.readouterr().out)


def test_fused_attention_and_names_that_load_on_first_use_are_copied(tmp_path):
    text = """
        from mindspore import nn, ops

        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.clip = nn.ReLU6()

            def construct(self, x):
                weights = ops.softmax(ops.matmul(x, x.swapaxes(-1, -2)) * 0.5, -1)
                y = ops.matmul(weights, x)
                return ops.bessel_i0(self.clip(y))
    """
    said = command("convert", write_tree(tmp_path / "src", {"net.py": text}), "-o", tmp_path / "out", "--standalone")
    assert "fused.scaled_dot_product_attention" in said and not (tmp_path / "out/mst/_fsdp").exists()
    expected = load_module(convert(text).text).Net()(x := torch.randn(2, 3, 4))
    with importing_from(tmp_path / "out", hidden=["mstorch"]):
        assert torch.equal(__import__("net").Net()(x), expected)


@pytest.mark.parametrize("package", ["", "dataset", "methods", "nn", "ops", "train"])
def test_each_name_that_loads_on_first_use_is_looked_for_there(package):
    early = importlib.import_module(joined("mstorch.runtime", package))
    names = vars(importlib.import_module(f"{early.__name__}._further"))
    own = [name for name in names.get("__all__", names) if not (name[0] == "_" or definition(Place(package, name)))]
    assert own and [name for name in own if not is_further(Place(package, name))] == []


def test_an_update_keeps_edits_to_the_copy_and_drops_what_is_no_longer_used(tmp_path):
    source, out = write_tree(tmp_path / "src", {"net.py": NET, "mst.py": ""}), tmp_path / "out"
    command("convert", source, "-o", out, "--standalone")
    edited = out / "mst_runtime/_cell/core.py"
    edited.write_text(text := edited.read_text() + "# mine\n")
    write_tree(source, {"net.py": NET.replace(", stride=2", "")})
    command("convert", source, "-o", out, "--update")
    assert "import mst_runtime as mst\n" in (out / "net.py").read_text() and edited.read_text() == text
    assert not (out / "mst_runtime/nn/_layers/_convolution.py").exists()


def test_an_update_copies_what_the_users_own_code_needs(tmp_path):
    source, out = write_tree(tmp_path / "src", {"net.py": NET}), tmp_path / "out"
    command("convert", source, "-o", out, "--standalone")
    write_tree(out, {"mine.py": "import mst\nfrom mst.nn import ReLU6\nconv = mst.nn.Conv2d(1, 1, 1)\n"})
    write_tree(source, {"net.py": NET.replace(", stride=2", "")})
    command("convert", source, "-o", out, "--update")
    with importing_from(out, hidden=["mstorch"]):
        mine = runpy.run_path(str(out / "mine.py"))
        assert mine["ReLU6"]()(torch.tensor(7.0)) == 6 and mine["conv"].pad_mode == "same"


def test_a_conversion_keeps_the_projects_line_length_and_says_what_comes_next(tmp_path):
    files = {"models/net.py": NET, "setup.cfg": "[flake8]\nmax-line-length = 84\n"}
    source = write_tree(tmp_path / "my src", files)
    said = command("convert", source, "-o", tmp_path / "out")
    assert max(map(len, (tmp_path / "out/models/net.py").read_text().splitlines())) <= 84
    assert f"mstorch verify '{source}' {tmp_path / 'out'} --model 'models.net:Net()' --input" in said
    assert 'mindspore-version = "2.10"' in said
    assert "assumed" not in command("convert", source, "-o", tmp_path / "pinned", "--mindspore-version", "2.10")
