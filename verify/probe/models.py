"""Build the model that `--model` names."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any


def split_spec(spec: str) -> tuple[str, str]:
    module, _, expression = spec.partition(":")
    if not (module.strip() and expression.strip()):
        raise ValueError(f'{spec!r} is not MODULE:EXPRESSION, as in "pkg.module:Net(10)"')
    try:
        compile(expression.strip(), "--model", "eval")
    except SyntaxError as error:
        raise ValueError(f"{expression!r} is not a Python expression: {error.msg}") from None
    return module.strip().removesuffix(".py").replace("/", "."), expression.strip()


@contextlib.contextmanager
def working_folder(root: Path) -> Iterator[None]:
    """Projects open their settings by paths from their root."""
    before = os.getcwd()
    os.chdir(root if root.is_dir() else root.parent)
    try:
        yield
    finally:
        os.chdir(before)


def model_builder(root: Path, spec: str, names: Mapping[str, Any] | None = None) -> Callable[[], Any]:
    """Import the module from `root`, a folder or that module's own file. The result evaluates the expression in it."""
    name, expression = split_spec(spec)
    sys.argv = sys.argv[:1]  # many projects parse arguments as they are imported
    sys.path.insert(0, str(root if root.is_dir() else root.parent))
    if not root.is_dir():
        name = root.stem
    elif (root / "__init__.py").exists() and name.partition(".")[0] == root.name and not (root / root.name).exists():
        sys.path.insert(0, str(root.parent))
    namespace = vars(importlib.import_module(name))

    def build() -> Any:
        model = eval(expression, {**namespace, **(names or {})})
        return model() if expression.isidentifier() and not hasattr(model, "training") else model

    return build
