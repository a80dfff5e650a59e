"""Helpers for the tests of `mstorch convert`."""

import json
from pathlib import Path

from click.testing import CliRunner

from mstorch.main import main
from mstorch.transpiler.sources.files import RECORD_FOLDER

BEFORE = "# 模型\nfrom mindspore import ops\n\n\ndef f(x):\n    y = x  # kept\n    return ops.exp(y)\n"
AFTER = "# 模型\n\nimport torch\n\n\ndef f(x):\n    y = x  # kept\n    return torch.exp(y)\n"


def convert(*args):
    return CliRunner().invoke(main, ["convert", *map(str, args)], catch_exceptions=False)


def reported(*args):
    """The report of converting `src` to `out`, in the current folder."""
    convert("src", "-o", "out", "--report", "report.json", *args)
    return json.loads(Path("report.json").read_text())


def contents(folder):
    """The files, without the record that an update reads."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and RECORD_FOLDER not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
