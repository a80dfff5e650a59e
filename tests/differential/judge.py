"""Run a program on both sides, and cut one that differs down to the steps that it needs."""

import functools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from mstorch.transpiler.rewriting.convert import Options, convert_sources

from .comparison import first_difference, shown
from .program import Program

SAME, STOPS, DIFFERS, UNUSABLE = "same", "stops", "differs", "refused by MindSpore"
_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "GLOG_v": "3", "MSTORCH_DEVICE": "cpu"}


class Verdict(NamedTuple):
    kind: str
    program: Program
    expected: list = ()
    details: str = ""


class Side:
    def __init__(self, python, *modules):
        command = [python, Path(__file__).with_name("server.py"), *modules]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._server = subprocess.Popen(command, text=True, env=os.environ | _ENVIRONMENT, **pipes)

    def run(self, sources):
        with tempfile.TemporaryDirectory() as folder:
            for name, text in sources.items():
                Path(folder, name).write_text(text)
            print(folder, file=self._server.stdin, flush=True)
            assert self._server.stdout.readline(), "the interpreter has ended"
            outcome = Path(folder, "outcome.json")
            return json.loads(outcome.read_text()) if outcome.exists() else {"notes": [], "error": "died or hung"}

    def close(self):
        self._server.communicate()


def torch_side():
    return Side(sys.executable, "mstorch.runtime", "torch._dynamo")


def compare(sources, expected, side):
    """The kind of verdict, and its reason."""
    results = convert_sources(sources, Options())
    outcome = side.run({name: result.text or sources[name] for name, result in results.items()})
    if difference := first_difference(outcome["notes"], expected, any("float16" in text for text in sources.values())):
        step, wanted, got = difference
        return DIFFERS, f"step {step}\nMindSpore: {shown(wanted)}\nconverted: {shown(got)}"
    return (STOPS, outcome["error"]) if outcome["error"] else (SAME, "")


class Judge:
    def __init__(self, python):
        self._mindspore, self._torch = Side(python, "mindspore"), torch_side()

    def verdict(self, program):
        """Of what is left when the steps that MindSpore refuses are taken out."""
        outcome = self._mindspore.run(program.sources(trying=True))
        if refused := [step for step, values in outcome["notes"] if values == ["refused"]]:
            program = program.without(refused)
            outcome = self._mindspore.run(program.sources())
        if outcome["error"] or not program.steps:
            return Verdict(UNUSABLE, program)
        kind, details = compare(program.sources(), outcome["notes"], self._torch)
        return Verdict(kind, program, outcome["notes"], details)

    def shrunk(self, verdict):
        for step in reversed(verdict.program.steps):
            smaller = verdict.program.without([step.number])
            if smaller.steps and smaller != verdict.program and (again := self.verdict(smaller)).kind == verdict.kind:
                verdict = again
        return verdict


judge_with = functools.cache(Judge)  # one for each worker, whose interpreters end with it
