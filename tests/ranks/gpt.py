"""The benchmarks' GPT, converted, at a size for tests."""

import functools
import runpy
from pathlib import Path

import torch


@functools.cache
def source():
    models = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "step_models" / "__init__.py"))
    return models["converted"]("sharded_in_mindspore.py")


def small_gpt(layers=2, **splits):
    return source().Gpt(source().Config(16, layers, 4, 16, heads=4, **splits))


def tokens(count=8):
    return torch.randint(16, (2, count, 4), dtype=torch.int32).unbind()
