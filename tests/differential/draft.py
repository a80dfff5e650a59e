"""A program while its steps are being drawn."""

import random
import textwrap
from typing import NamedTuple

from .program import Step

MATRIX, VECTOR, SCALAR = (2, 3), (3,), ()  # any two of them broadcast
FLOATS = ("float32", "float32", "float32", "float16", "float16", "float64")
INTEGERS = ("int32", "int32", "int64", "int16")
DTYPES = (*FLOATS, *INTEGERS, "bool_")
# Exact in every float type, so that no comparison or rounding hangs on the last bit.
_ITEMS = {"f": (-2.5, -1.5, -0.75, 0.25, 0.5, 1.0, 1.25, 2.0, 3.0), "i": (-3, -1, 1, 2, 3, 5), "u": (1, 2, 3, 7)}
_ROUTES = (
    ("[{x}, None][0]", ""),
    ('{{"key": {x}}}["key"]', ""),
    ('collections.OrderedDict(key={x}).get("key")', ""),
    ("types.SimpleNamespace(field={x}).field", ""),
    ("next(each for each in ({x},))", ""),
    ("(lambda value: value)({x})", ""),
    ("copy.copy([{x}]).pop()", ""),
    ("helpers.same{n}({x})", "def same{n}(value):\n    return value"),
    ("helpers.pair{n}(first={x})[0]", "def pair{n}(first, second=None):\n    return first, second"),
    ("helpers.Box{n}({x}).held", "class Box{n}:\n    def __init__(self, held):\n        self.held = held"),
    ("helpers.Row{n}({x}).held", "@dataclasses.dataclass\nclass Row{n}:\n    held: object"),
    ("helpers.Pair{n}({x}, 0).first", 'Pair{n} = collections.namedtuple("Pair{n}", "first second")'),
)


class Variable(NamedTuple):
    name: str
    shape: tuple
    dtype: str  # roughly, since MindSpore decides
    step: int


class Draft:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.is_graph = self.chance(0.25)
        self.variables, self.steps, self._names = [], [], 0
        self._begin()

    def _begin(self):
        self._code, self._definitions, self._helpers, self._needs = [], [], [], set()

    def end_step(self, idiom):
        texts = ["\n".join([*each, ""]) if each else "" for each in (self._code, self._definitions, self._helpers)]
        self.steps.append(Step(len(self.steps), idiom, *texts, frozenset(self._needs - {len(self.steps)})))
        self._begin()

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def name(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def run(self, code):
        self._code.append(_tidy(code))

    def define(self, code):
        self._definitions.append(_tidy(code))

    def function(self, parameters, body, is_near=False):
        """A function in the script or in the other file. Returns how the script calls it."""
        name, is_elsewhere = self.name("function"), self.chance(0.5) and not is_near
        text = f"def {name}({parameters}):\n{textwrap.indent(_tidy(body), '    ')}"
        (self._helpers if is_elsewhere else self._definitions).append(text)
        return f"helpers.{name}" if is_elsewhere else name

    def cell(self, parameters, body, members="pass", is_near=False):
        name, is_elsewhere = self.name("Net"), self.chance(0.3) and not is_near
        (self._helpers if is_elsewhere else self._definitions).append(
            f"class {name}(nn.Cell):\n    def __init__(self):\n        super().__init__()\n"
            f"{textwrap.indent(_tidy(members), ' ' * 8)}\n\n"
            f"    def construct(self, {parameters}):\n{textwrap.indent(_tidy(body), ' ' * 8)}"
        )
        return f"helpers.{name}" if is_elsewhere else name

    def note(self, *values):
        self.run(f"note({len(self.steps)}, {', '.join(values)})")

    def numbers(self, shape, dtype):
        if shape:
            return [self.numbers(shape[1:], dtype) for _ in range(shape[0])]
        return self.pick(*_ITEMS.get(dtype[0], (True, False, True)))

    def array(self, shape, dtype):
        return f"np.array({self.numbers(shape, dtype)}, dtype=np.{dtype})"

    def constructor(self, shape, dtype):
        numbers = self.numbers(shape, dtype)
        forms = [f"Tensor({numbers}, ms.{dtype})", f"Tensor({self.array(shape, dtype)})"]
        forms += [f"ms.tensor({numbers}, dtype=ms.{dtype})", f"Tensor({numbers}).astype(ms.{dtype})"]
        if dtype in ("float32", "int64", "bool_"):
            forms.append(f"Tensor({numbers})")
        if not shape and dtype != "bool_":
            forms += [f"{self.constructor(VECTOR, dtype)}{end}" for end in ("[1]", ".max()")]
        return self.pick(*forms)

    def keep(self, expression, shape, dtype):
        """Make it a variable that later steps may use."""
        self.variables.append(Variable(self.name("t"), shape, dtype, len(self.steps)))
        self.run(f"{self.variables[-1].name} = {expression}")
        return self.variables[-1]

    def fresh(self, shape=None, dtypes=DTYPES):
        shape, dtype = self.pick(MATRIX, VECTOR, SCALAR) if shape is None else shape, self.pick(*dtypes)
        return self.keep(self.constructor(shape, dtype), shape, dtype)

    def tensor(self, shape=None, dtypes=DTYPES):
        """An earlier variable, or a new one."""
        fitting = [each for each in self.variables if shape in (None, each.shape) and each.dtype in dtypes]
        found = self.pick(*fitting) if fitting and self.chance(0.5) else self.fresh(shape, dtypes)
        self._needs.add(found.step)
        return found

    def carried(self, variable):
        """The variable itself, now and then by a detour through a container or another file."""
        if self.chance(0.7):
            return variable.name
        use, helper = self.pick(*_ROUTES)
        number = self.name("")
        self._helpers += [helper.format(n=number)] if helper else []
        return use.format(x=variable.name, n=number)

    def computed(self, expression, **operands):
        """An expression that gives `expression` of the operands: in place, or from a function, a cell or a thread."""
        given = {name: self.carried(variable) for name, variable in operands.items()}
        body = f"return {expression.format(**{name: name for name in operands})}"
        parameters, arguments = ", ".join(given), ", ".join(given.values())
        place = self.pick("here", "here", "here", "function", "function", "cell", "thread")
        if place == "here":
            return expression.format(**given)
        if place == "cell":
            return f"{self.cell(parameters, body)}()({arguments})"
        function = self.function(parameters, body)
        if place == "thread":
            return f"ThreadPoolExecutor(1).submit({function}, {arguments}).result()"
        return f"{function}({arguments})"


def _tidy(code):
    return textwrap.dedent(code).strip("\n").rstrip()
