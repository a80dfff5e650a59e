"""Models in two spellings, and the sizes at which they are measured."""

import sys
import types
from pathlib import Path

# Each model's arguments, and the shape of its batch.
SIZES = {
    "small": {"ResNet": ((8, 4), (2, 3, 16, 16)), "ViT": ((16, 2), (2, 3, 16, 16)), "Gpt": ((16, 1, 8), (2, 8))},
    "cpu": {
        "ResNet": ((64, 4), (16, 3, 64, 64)),
        "ViT": ((128, 4), (16, 3, 64, 64)),
        "Gpt": ((256, 2, 128), (8, 128)),
    },
    "cuda": {
        "ResNet": ((256, 8), (128, 3, 224, 224)),
        "ViT": ((768, 8), (64, 3, 128, 128)),
        "Gpt": ((2048, 2, 1024), (16, 1024)),
    },
}


def converted(name="in_mindspore.py"):
    """A file of this folder as the converter writes it now."""
    from mstorch.transpiler.rewriting.convert import Options, convert_sources

    source = Path(__file__).with_name(name).read_text(encoding="utf-8")
    module = sys.modules["converted"] = types.ModuleType("converted")
    exec(convert_sources({"models.py": source}, Options())["models.py"].text, vars(module))
    return module


def batch(shape):
    """Tokens or images, and their labels, as NumPy arrays."""
    import numpy as np

    random = np.random.default_rng(0)
    x = random.integers(10, size=shape, dtype="int32") if len(shape) == 2 else random.standard_normal(shape, "float32")
    return x, random.integers(10, size=shape[0], dtype="int32")
