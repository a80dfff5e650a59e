"""Run the original model in MindSpore's interpreter, and explain a failure."""

from __future__ import annotations

import dataclasses
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from . import probe
from .probe.request import Request, VerifyError

# Import `probe` alone, and under a name that no project uses: our other packages must not reach that interpreter.
_BOOTSTRAP = """
import importlib, importlib.util, sys
if sys.version_info < (3, 9):
    sys.exit("Python 3.9 or later is needed")
spec = importlib.util.spec_from_file_location("_mstorch_probe", sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
sys.exit(importlib.import_module("_mstorch_probe.main").main(*sys.argv[2:]))
"""
_INSTALL = 'pip install mindspore "numpy<2"'
_NO_KERNEL = re.compile(
    r"unsupported (op|device target)|kernel select|kernel \S+ unregistered|not (find|support).{0,80}kernel",
    re.IGNORECASE,
)
# What was being done, and what to try.
_STAGES = {
    "start": ("start", "Pass the path of a Python interpreter as --mindspore-python."),
    "import": ("import MindSpore", f"Check that interpreter's installation: {_INSTALL}"),
    "build": (
        "build the model",
        "Check --model: its module is imported from SRC, and its expression is evaluated there.",
    ),
    "inputs": ("read the inputs", "Check --input."),
    "checkpoint": ("load the checkpoint", "`mstorch ckpt inspect` says what is wrong with a file."),
    "forward": ("run the model", "Check that each --input has the shape, dtype and range that the model takes."),
    "backward": ("take gradients", "Pass --no-gradients to compare the forward pass alone."),
    "steps": ("take an optimizer step", "Check --optimizer, or leave out --steps."),
}
_LOG_LINES = 15


def record(python: str, source: Path, request: Request, output: Path) -> None:
    """Write the recording to `output`."""
    interpreter = shutil.which(python)
    if interpreter is None:
        raise VerifyError(f"The MindSpore side cannot start: {python} is not a program. {_STAGES['start'][1]}")
    # Compiled code cannot be watched, so graph mode and `jit` are turned off.
    environment = {**os.environ, "MS_JIT": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    with tempfile.TemporaryDirectory(prefix="mstorch-") as scratch:
        status_file = Path(scratch, "status.json")
        arguments = [probe.__file__, source, json.dumps(dataclasses.asdict(request)), output, status_file]
        done = subprocess.run(
            [os.path.abspath(interpreter), "-c", _BOOTSTRAP, *map(str, arguments)],
            cwd=scratch,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        status = json.loads(status_file.read_text()) if status_file.exists() else {"stage": "start"}
    if status["stage"] != "done":  # MindSpore may crash as it shuts down, when the recording is already whole
        log = "\n  ".join(done.stdout.decode(errors="replace").splitlines()[-_LOG_LINES:])
        status.setdefault("error", f"The process ended with status {done.returncode}.\n  {log}".rstrip())
        raise VerifyError(status.get("verdict") or _explained(python, status))


def _explained(python: str, status: dict[str, Any]) -> str:
    action, advice = _STAGES[status["stage"]]
    error, numpy = status["error"], status.get("numpy", "1")
    is_missing = error.startswith("ModuleNotFoundError")
    if is_missing and status["stage"] == "import":
        advice = f"{python} lacks it. Pass --mindspore-python with an interpreter that has MindSpore: {_INSTALL}"
    elif is_missing:
        advice = f"If {status['missing']} is a package, install it for {python}. Otherwise: {advice}"
    elif _NO_KERNEL.search(error):
        other = " Or pass --no-gradients." if status["stage"] == "backward" else ""
        advice = (
            "MindSpore lacks this kernel or device here. Run with --record on a machine that has it, "
            f"and compare with --against.{other}"
        )
    elif not numpy.startswith("1"):
        advice = f'{python} has NumPy {numpy}, and MindSpore needs NumPy 1: pip install "numpy<2". Otherwise: {advice}'
    return f"The MindSpore side could not {action}.\n  {error}\n{advice}"
