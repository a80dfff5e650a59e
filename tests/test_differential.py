"""A recorded sample of `make differential`: generated programs give, converted, what they gave under MindSpore."""

import json

import pytest

from .differential.idioms import IDIOMS, generate
from .differential.judge import DIFFERS, SAME, STOPS, compare, torch_side
from .support import FIXTURES

pytestmark = pytest.mark.xdist_group("differential")

SAMPLE = [json.loads(line) for line in (FIXTURES / "differential.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def side():
    started = torch_side()
    yield started
    started.close()


@pytest.mark.parametrize("index", range(len(SAMPLE)))
def test_a_recorded_program(index, side):
    assert compare(SAMPLE[index]["sources"], SAMPLE[index]["notes"], side) == (SAME, "")


@pytest.mark.parametrize(("values", "verdict"), [("1", SAME), ("2", DIFFERS), ("1.0", DIFFERS), ("1 / 0", STOPS)])
def test_the_judge_tells_outcomes_apart(values, verdict, side):
    assert compare({"main.py": f"from notes import note\nnote(0, {values})\n"}, [[0, [1]]], side)[0] == verdict


def test_every_idiom_writes_python_and_a_step_takes_its_readers_with_it():
    programs = [generate(seed) for seed in range(100)]
    assert {step.idiom for program in programs for step in program.steps} == set(IDIOMS)
    for program in programs:
        assert all(0 not in step.needs for step in program.without([0]).steps)
        for name, text in program.sources().items():
            compile(text, name, "exec")
