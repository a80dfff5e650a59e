"""Whole programs print, after conversion, what they printed under real MindSpore."""

import json
import re

import pytest

from .conformance.expected import HALF_TOLERANCE, TOLERANCE, assert_same
from .support import FIXTURES, PROGRAMS, converted_tree, mstorch, read_tree, run_in_process, write_tree


def ranks_of(program):
    found = re.search(r"^# ranks: (\d+)", read_tree(program)["main.py"], re.M)
    return int(found[1]) if found else 1


def check(program, output):
    expected = json.loads(program.with_suffix(".json").read_text(encoding="utf-8"))
    tolerance = HALF_TOLERANCE["float16"] if program.stem.endswith("_half") else TOLERANCE
    assert_same(json.loads(output.strip().splitlines()[-1]), expected, tolerance)


def parametrize(programs):
    return pytest.mark.parametrize("program", programs, ids=lambda program: program.stem)


ALONE = [program for program in PROGRAMS if ranks_of(program) == 1]
EASILY_SILENT = sorted(path for path in (FIXTURES / "silent").iterdir() if path.suffix != ".json")


@parametrize(ALONE)
@pytest.mark.parametrize("lower", [False, True], ids=["runtime", "lowered"])
def test_one_process(program, lower, tmp_path):
    converted = converted_tree(read_tree(program), version=(2, 10), lower=lower)
    assert not any("TODO(mstorch)" in text for text in converted.values())
    check(program, run_in_process(write_tree(tmp_path, converted) / "main.py"))


@parametrize(EASILY_SILENT)
def test_forms_that_torch_would_run_with_other_values(program, tmp_path):
    check(program, run_in_process(write_tree(tmp_path, converted_tree(read_tree(program))) / "main.py"))


@parametrize(ALONE)
def test_with_gradient_mode_left_on(program, tmp_path):
    """As when PyTorch code imports the program, and nothing turns the mode off."""
    converted = converted_tree(read_tree(program), version=(2, 10))
    converted["main.py"] = converted["main.py"].replace("set_grad_enabled(False)", "set_grad_enabled(True)")
    check(program, run_in_process(write_tree(tmp_path, converted) / "main.py"))


@pytest.mark.parametrize(
    ("program", "options"),
    [
        pytest.param(program, options, id=" ".join([program.stem, *options]))
        for program in PROGRAMS
        for options in ([], ["--shard-weights"])
        # The global modes shard anyway.
        if program not in ALONE and not (options and "recorded on one device" in read_tree(program)["main.py"])
    ],
)
def test_on_several_ranks(program, options, tmp_path):
    write_tree(tmp_path, converted_tree(read_tree(program)))
    done = mstorch("run", "--device", "cpu", "--nproc", ranks_of(program), *options, tmp_path / "main.py")
    assert done.returncode == 0, done.stderr
    check(program, done.stdout)


@parametrize(PROGRAMS)
def test_converting_again_changes_nothing(program):
    once = converted_tree(read_tree(program))
    assert converted_tree(once) == once


@pytest.mark.gpu
@parametrize([program for program in ALONE if "# only on a CPU" not in read_tree(program)["main.py"]])
def test_on_cuda(program, tmp_path, cuda):
    with cuda:
        check(
            program,
            run_in_process(write_tree(tmp_path, converted_tree(read_tree(program), version=(2, 10))) / "main.py"),
        )
