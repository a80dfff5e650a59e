"""Build the model that `--model` names."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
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


def model_builder(root: Path, spec: str) -> Callable[[], Any]:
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
        model = eval(expression, dict(namespace))
        return model() if expression.isidentifier() and not hasattr(model, "training") else model

    return build
