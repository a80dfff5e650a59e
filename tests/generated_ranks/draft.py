"""A program while features are being added to it."""

import random
import re
import textwrap
from collections import defaultdict

STEPS = range(6)
RANKS = (0, 1)

_BY_STEP = ("True", "now.step % 2 == {bit}", "now.step >= {step}", "now.step < {step}", "now.step in ({step}, {other})")
_BY_RANK = (
    "rank == {bit}",
    "(now.step + rank) % 2 == {bit}",
    "rank == {bit} and now.step >= {step}",
    "rank == {bit} or now.step == {step}",
    "(now.step + 2 * rank) % 3 == {bit}",
)
_SLOT = re.compile(r"^( *)<(\w+)>\n", re.MULTILINE)


class Draft:
    def __init__(self, seed, features):
        self.seed, self.features = seed, frozenset(features)
        self.slots = defaultdict(list)
        self.blocks = []  # the path from the network to each repeated block
        self.handled_steps = []  # those in which the program itself handles the gradients
        self.draw_for("outline")
        self.width, self.hidden = (5, 3) if self.has("uneven_weights") else (4, 6)

    def draw_for(self, name):
        """Each feature has its own stream, so a program keeps its shape when another feature is left out."""
        self.random = random.Random(f"{self.seed} {name}")

    def has(self, *features):
        return not self.features.isdisjoint(features)

    def pick(self, *choices):
        return self.random.choice(choices)

    def block(self):
        return self.pick(*self.blocks)

    def add(self, slot, code, when="True"):
        code = textwrap.dedent(code).strip("\n").rstrip()
        self.slots[slot].append(code if when == "True" else f"if {when}:\n{textwrap.indent(code, '    ')}")

    def by_step(self, steps=STEPS):
        return self._condition(_BY_STEP, steps)

    def by_rank(self, steps=STEPS):
        return self._condition(_BY_RANK, steps)

    def freely(self, steps=STEPS):
        return self._condition(_BY_STEP + _BY_RANK, steps)

    def together(self, steps=STEPS):
        """For what all ranks must do alike if weights are split."""
        return self.freely(steps) if self.has("ranks_drift") else self.by_step(steps)

    def _condition(self, forms, steps):
        """One that holds at least once in `steps`."""
        while True:
            step, other = self.random.sample(STEPS[1:], 2)
            condition = self.pick(*forms).format(bit=self.pick(0, 1), step=step, other=other)
            code = condition.replace("now.step", "step")
            if any(eval(code, {"step": step, "rank": rank}) for step in steps for rank in RANKS):
                return condition

    def fill(self, text):
        """Replace each line `<slot>` with the code that was added to that slot."""

        def code_for(match):
            return textwrap.indent(self.fill("".join(f"{code}\n" for code in self.slots[match[2]])), match[1])

        return _SLOT.sub(code_for, text)
