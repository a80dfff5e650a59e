"""The habits that programs are drawn from. Each public function of these modules adds one step to a draft.

They leave out the forms that docs/accuracy.md lists as MindSpore's own faults.
"""

import inspect

from ..draft import Draft
from ..program import Program
from . import arithmetic, arrays, cells, containers, gradients, threads, writes

IDIOMS = {
    name: function
    for module in (arithmetic, arrays, cells, containers, gradients, threads, writes)
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if function.__module__ == module.__name__ and not name.startswith("_")
}
_STEPS = 6


def generate(seed, names=IDIOMS):
    draft = Draft(seed)
    for name in draft.random.choices(sorted(names), k=_STEPS):
        IDIOMS[name](draft)
        draft.end_step(name)
    return Program(tuple(draft.steps), draft.is_graph, draft.chance(0.5))
