"""A generated program: steps that hand tensors on to later ones, and can be left out."""

import re
import textwrap
from dataclasses import dataclass, replace

_IMPORTS = """\
import collections
import copy
import dataclasses
import functools
import operator
import queue
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import mindspore as ms
import numpy as np
from mindspore import Parameter, Tensor, nn, ops

import helpers
from notes import note
"""
_MAIN = 'def main():\n{}\n\nif __name__ == "__main__":\n    main()\n'
# Only for finding the steps that MindSpore itself refuses.
_TRYING = "try:\n{}except Exception:\n    note({}, 'refused')\n"


@dataclass(frozen=True)
class Step:
    number: int
    idiom: str
    code: str
    definitions: str  # at the top of the script
    helpers: str  # in another file
    needs: frozenset  # the numbers of the steps whose tensors it reads


@dataclass(frozen=True)
class Program:
    steps: tuple
    is_graph: bool
    has_main: bool

    def without(self, numbers):
        gone, kept = set(numbers), []
        for step in self.steps:
            if step.number in gone or gone & step.needs:
                gone.add(step.number)
            else:
                kept.append(step)
        return replace(self, steps=tuple(kept))

    def sources(self, trying=False):
        blocks = [
            _TRYING.format(textwrap.indent(step.code, "    "), step.number) if trying else step.code
            for step in self.steps
        ]
        body = "".join(blocks) or "pass\n"
        parts = [
            f"ms.set_context(mode=ms.{'GRAPH' if self.is_graph else 'PYNATIVE'}_MODE)\n",
            *(step.definitions for step in self.steps),
            _MAIN.format(textwrap.indent(body, "    ")) if self.has_main else body,
        ]
        return {"main.py": _with_imports(parts), "helpers.py": _with_imports([step.helpers for step in self.steps])}


def _with_imports(parts):
    """A file that uses nothing of MindSpore's does not import it, and the converter must cope with that."""
    text = "\n\n".join(filter(None, parts))
    used = set(re.findall(r"\w+", text))
    lines = [line for line in _IMPORTS.splitlines() if used & set(re.findall(r"(\w+)(?:,|$)", line))]
    return "\n".join([*lines, "", "", text])
