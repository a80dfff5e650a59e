"""Helpers that several test modules share."""

import contextlib
import importlib.machinery
import io
import os
import runpy
import subprocess
import sys
import textwrap
import types
from pathlib import Path
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode

import mstorch.runtime as mst
from mstorch.runtime._state.tensors import leaves
from mstorch.transpiler.rewriting.convert import Options, convert_sources

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "fixtures"
PROGRAMS = sorted(
    path for path in (FIXTURES / "programs").iterdir() if path.suffix == ".py" or (path / "main.py").exists()
)


def read_tree(path):
    """The Python files of a folder by relative path. A single file is `main.py`."""
    files = {"main.py": path} if path.is_file() else {str(file.relative_to(path)): file for file in path.rglob("*.py")}
    return {name: file.read_bytes().decode() for name, file in sorted(files.items())}


def converted_tree(sources, **options):
    results = convert_sources(sources, Options(**options))
    assert [finding for each in results.values() for finding in each.findings if finding.code.severity == "error"] == []
    return {name: result.text or sources[name] for name, result in results.items()}


def convert(source, **options):
    return convert_sources({"main.py": textwrap.dedent(source)}, Options(**options))["main.py"]


def write_tree(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
    return folder


def run_in_process(script, run_name="__main__"):
    """Run a script, put back what it changed globally, and return its output."""
    output, modules, path = io.StringIO(), set(sys.modules), list(sys.path)
    sys.path.insert(0, str(script.parent))
    try:
        with contextlib.redirect_stdout(output), torch.enable_grad():
            runpy.run_path(str(script), run_name=run_name)
    finally:
        sys.path[:] = path
        for name in set(sys.modules) - modules:
            if str(script.parent) in str(
                vars(sys.modules[name]).get("__file__") or vars(sys.modules[name]).get("__path__")
            ):
                del sys.modules[name]
        mst._base.context._settings.clear()
        mst._base.devices._NewThreads.record_graphs = True
        mst.reset_auto_parallel_context()
        mst.communication.release()
    return output.getvalue()


class NoStrayTensors(TorchDispatchMode):
    """Fails where an operator mixes devices, which CUDA refuses and the meta device often lets pass."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        tensors = [x for x in leaves([args, kwargs or {}]) if isinstance(x, torch.Tensor) and x.ndim > 0]
        assert len({x.device for x in tensors}) <= 1 or func is torch.ops.aten.copy_.default, f"{func} mixes devices"
        return func(*args, **(kwargs or {}))


def load_module(text, name="converted"):
    module = sys.modules[name] = types.ModuleType(name)
    module.__spec__ = importlib.machinery.ModuleSpec(name, None)
    with mock.patch.object(module.__spec__, "_initializing", True, create=True):  # as during an import
        exec(compile(text, f"{name}.py", "exec"), vars(module))
    return module


def converted_program(name):
    """A fixture program as a module, without the context that it sets on import."""
    module = load_module(converted_tree(read_tree(FIXTURES / "programs" / f"{name}.py"))["main.py"], name)
    mst._base.context._settings.clear()
    return module


def mstorch(*args, env=None, timeout=240, **options):
    command = [sys.executable, "-m", "mstorch", *map(str, args)]
    environment = {**os.environ, "OMP_NUM_THREADS": "1", **(env or {})}
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, env=environment, **options)
