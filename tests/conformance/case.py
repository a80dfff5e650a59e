"""Conformance cases as data. MindSpore's interpreter imports this too, so it needs only NumPy."""

import importlib
import pkgutil
import textwrap
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

HEADER = """\
import numpy as np

import mindspore as ms
import mindspore.common.initializer as init
import mindspore.numpy as mnp
from mindspore import Parameter, Tensor, nn, ops
"""


def generator(label):
    return np.random.RandomState(zlib.crc32(label.encode()))


@dataclass(frozen=True)
class Input:
    label: str
    draw: Any


def floats(*shape, low=-2.0, high=2.0, dtype="float32"):
    return Input(f"{dtype}{list(shape)}~{low}:{high}", lambda rng: np.asarray(rng.uniform(low, high, shape), dtype))


def ints(*shape, low=0, high=3, dtype="int32"):
    """`high` is excluded."""
    return Input(f"{dtype}{list(shape)}~{low}:{high}", lambda rng: np.asarray(rng.randint(low, high, shape), dtype))


def bools(*shape):
    return Input(f"bool{list(shape)}", lambda rng: np.asarray(rng.uniform(0, 1, shape) < 0.5))


def given(values, dtype="float32"):
    return Input(f"{dtype}{values!r}", lambda _: np.array(values, dtype))


@dataclass(frozen=True)
class Case:
    code: str
    inputs: dict = field(default_factory=dict)
    attributes: dict = field(default_factory=dict)
    prelude: str = ""
    train: bool = False
    grad: bool = True
    raises: bool = False
    numpy: Any = None
    dialect: str = "2.10"
    host: bool = False

    @property
    def key(self):
        parts = [self.code, *(f"{name}={code}" for name, code in self.attributes.items())]
        parts += [f"{name}={value.label}" for name, value in self.inputs.items()]
        parts += [flag for flag, on in (("train", self.train), ("no-grad", not self.grad)) if on]
        if self.prelude:
            parts.append(f"prelude={zlib.crc32(self.prelude.encode()):08x}")
        if self.dialect != "2.10":
            parts.append(self.dialect)
        return " | ".join(parts).replace("\n", "; ")

    @property
    def program(self):
        """The case as MindSpore source: a cell named `Case`."""
        *statements, result = self.code.splitlines()
        lines = [
            "class Case(nn.Cell):",
            "    def __init__(self):",
            "        super().__init__()",
            *(f"        self.{name} = {code}" for name, code in self.attributes.items()),
            "",
            f"    def construct({', '.join(['self', *self.inputs])}):",
            *(f"        {statement}" for statement in statements),
            f"        return {result}",
        ]
        header = HEADER + ("from mindspore import mint\n" if "mint." in self.key + self.prelude else "")
        return "\n".join([header, self.prelude, "", *lines, ""])

    def arrays(self):
        return [value.draw(generator(name + value.label)) for name, value in self.inputs.items()]


_OPTIONS = {"train", "grad", "raises", "numpy", "dialect", "host"}


def case(code, *, prelude="", **keywords):
    """`code` is the body of `construct`, and its last line is the result.

    A keyword that holds an input, such as `x=floats(2, 3)`, is an argument of `construct`. One that holds a string,
    such as `op="nn.Dense(3, 2)"`, is an attribute of the cell. The cell's float parameters are drawn at random.
    Compared are the result's structure, shapes, dtypes and values, the gradients of inputs and parameters, and the
    parameters' names and final values. Options:

    prelude   source to put above the cell
    train     run in training mode
    grad      False where there is no gradient, or MindSpore cannot compute it on a CPU
    raises    MindSpore refuses this, and so must we
    numpy     where MindSpore has no CPU kernel or has a bug: an independent formula, which gets the inputs as arrays
              by name (and `weights`, if it asks) and returns the result. Its gradients are central differences.
    dialect   "2.10", "2.10 graph" or "2.0"
    host      the case reads tensor values on the host, so it cannot run on the meta device
    """
    options = {name: keywords.pop(name) for name in _OPTIONS & keywords.keys()}
    inputs = {name: value for name, value in keywords.items() if isinstance(value, Input)}
    attributes = {name: value for name, value in keywords.items() if name not in inputs}
    return Case(textwrap.dedent(code).strip(), inputs, attributes, textwrap.dedent(prelude).strip(), **options)


def each(*calls):
    """The code of a case that gives all of these."""
    return ", ".join(calls)


def layer(constructor, *inputs, **options):
    """A layer or a primitive, held as an attribute and called on the inputs."""
    named = dict(zip("xyzuvw", inputs))  # noqa: B905 (MindSpore 2.0 runs on Python 3.9)
    return case(f"self.op({', '.join(named)})", op=constructor, **named, **options)


def family_names():
    package = importlib.import_module(f"{__package__}.cases")
    return sorted(module.name for module in pkgutil.iter_modules(package.__path__))


def family(name):
    return importlib.import_module(f"{__package__}.cases.{name}").CASES
