"""What `mstorch verify` says when MindSpore's side cannot run. Small packages stand in for broken installations."""

import ast
import sys

import pytest
from click.testing import CliRunner

from mstorch.main import main
from mstorch.verify import launch
from mstorch.verify.probe.request import Request, VerifyError
from mstorch.verify.reuse import reconciled

from ..support import FIXTURES, ROOT, write_tree

SOURCE = FIXTURES / "verify" / "source"


def failure(*args):
    result = CliRunner().invoke(main, ["verify", *map(str, args)], catch_exceptions=False)
    assert result.exit_code == 2, result.output
    return result.output


@pytest.mark.parametrize(
    ("package", "expected"),
    [
        ("raise ModuleNotFoundError(\"No module named 'mindspore'\")", "Pass --mindspore-python with an interpreter"),
        ("import numpy; raise SystemError('initialization failed')", "could not import MindSpore"),
        ("import os; print('last words', flush=True); os._exit(9)", "status 9.\n  last words"),
    ],
)
def test_a_broken_installation_is_explained_and_leaves_no_file(package, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(write_tree(tmp_path / "site", {"mindspore.py": package})))
    output = failure(SOURCE, "--model", "net:Net(3)", "--record", tmp_path / "run.zip")
    assert "Running your code" in output
    assert expected in output
    assert [path.name for path in tmp_path.iterdir()] == ["site"]


@pytest.mark.parametrize(
    ("stage", "numpy", "error", "advice"),
    [
        ("import", "2.1.0", "SystemError: initialization failed", 'pip install "numpy<2"'),
        ("forward", "1.26.4", "RuntimeError: The kernel Conv2DExt unregistered.", "--record on a machine that has it"),
        ("build", "1.26.4", "ModuleNotFoundError: No module named 'yaml'", "If yaml is a package, install it"),
        ("build", "1.26.4", "NameError: name 'Nett' is not defined", "Check --model"),
    ],
)
def test_advice_fits_the_failure(stage, numpy, error, advice):
    assert advice in launch._explained("python", {"stage": stage, "numpy": numpy, "error": error, "missing": "yaml"})


def test_wrong_usage(tmp_path):
    model = "--model", "net:Net(3)"
    assert "Pass SRC and OUT" in failure(SOURCE, *model)
    assert "MODULE:EXPRESSION" in failure(SOURCE, SOURCE, "--model", "Net")
    assert "is not a program" in failure(SOURCE, SOURCE, *model, "--mindspore-python", tmp_path / "python")
    assert "is not a recording" in failure(SOURCE, *model, "--record", SOURCE / "net.py")
    assert "is not a recording" in failure(SOURCE, "--against", SOURCE / "net.py")


@pytest.mark.parametrize("model", ["os:system('true')", "net:eval('1')", "net:Net(open('x'))", "net:np.load('x')"])
def test_a_recording_cannot_choose_code_to_run(model):
    with pytest.raises(VerifyError, match="To run that code, pass it again"):
        reconciled(Request(model), {}, SOURCE)


def test_the_probe_needs_only_python_3_9_numpy_and_mindspore():
    for path in (ROOT / "verify" / "probe").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 9))):
            names = [each.name for each in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom):
                assert node.level <= 1, path
                names = [] if node.level else [node.module]
            assert {name.partition(".")[0] for name in names} <= {*sys.stdlib_module_names, "numpy", "mindspore"}, path
