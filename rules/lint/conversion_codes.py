"""The documentation of the codes that `convert` gives too. They are found by `rules/checks/` and by the engine."""

from __future__ import annotations

from ..checks.imports import MINDSPORE_LIBRARIES
from ..interface.findings import Code
from ..interface.linting import Rule, register

HELP = {
    Code.UNREADABLE: "Nothing else in the file is checked until this is mended.",
    Code.INTERNAL_ERROR: "The other files are still checked.",
    Code.UNSUPPORTED_API: "Use an API that converts, or plan to port this line by hand.",
    Code.UNSUPPORTED_MEMBER: "Use a member that converts, or plan to port this line by hand.",
    Code.AMBIGUOUS_RECEIVER: "Annotate the value's type, or move the torch code to a file of its own.",
    Code.DYNAMIC_IMPORT: "Conversion follows import statements only.",
    Code.NAME_CLASH: "Conversion adds an underscore to such a name.",
    Code.UNCONVERTED_LIBRARY: "List it under `with-library` in `[tool.mstorch]`.",
    Code.DIALECT: "Use a form that means the same everywhere, or check `mindspore-version` and `mindspore-mode`.",
    Code.DIFFERENCE: "Check this line after conversion.",
}


def _explain(code: Code, doc: str) -> None:
    register(Rule(code.value, code.name.lower().replace("_", "-"), doc))


_explain(
    Code.UNREADABLE,
    """A file cannot be read, decoded or parsed.

    `--select` and `# noqa` do not hide this. In a notebook, the other cells are still checked.

    Bad:
        print "loss"

    Good:
        print("loss")
    """,
)
_explain(
    Code.INTERNAL_ERROR,
    """mstorch failed on a file.

    This is a fault in mstorch. It costs that one file, and `--select` does not hide it.
    """,
)
_explain(
    Code.UNSUPPORTED_API,
    """An API does not convert.

    `convert` leaves a TODO, and the converted line raises when it runs. docs/api.md lists what converts.

    Bad:
        tree = ms.rewrite.SymbolTree.create(nn.ReLU())

    Good:
        cells = nn.ReLU().cells_and_names()
    """,
)
_explain(
    Code.UNSUPPORTED_MEMBER,
    """A method or attribute of a tensor or a cell does not convert.

    `convert` leaves a TODO, and the converted line raises when it runs.

    Bad:
        steps = ops.ones((2, 3)).strides

    Good:
        sizes = ops.ones((2, 3)).shape
    """,
)
_explain(
    Code.AMBIGUOUS_RECEIVER,
    """A file uses both frameworks, and a value could be either's tensor.

    The member means something else in torch, so `convert` leaves the line as it is, with a TODO.

    Bad:
        import mindspore as ms
        import torch

        def count(x):
            return ms.Tensor(x.size)

    Good:
        import mindspore as ms
        import torch

        def count(x: ms.Tensor):
            return ms.Tensor(x.size)
    """,
)
_explain(
    Code.DYNAMIC_IMPORT,
    """MindSpore is imported by a string.

    `convert` cannot follow what is done with the module.

    Bad:
        import importlib
        import mindspore

        layers = importlib.import_module("mindspore.nn")

    Good:
        from mindspore import nn as layers
    """,
)
_explain(
    Code.NAME_CLASH,
    """A cell's member has a name that `torch.nn.Module` needs, and the name with an underscore is taken too.

    Bad:
        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.train, self.train_ = True, False

    Good:
        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.train, self.tune = True, False
    """,
)
_explain(
    Code.UNCONVERTED_LIBRARY,
    f"""A library that is written on MindSpore is imported from outside the tree.

    The converted project would still load MindSpore through it. `convert --with-library NAME` converts the library
    too. A library under `with-library` in the settings is not reported. These are known:
    {", ".join(MINDSPORE_LIBRARIES)}.

    Bad:
        import {MINDSPORE_LIBRARIES[0]}

    Good:
        from mindspore import nn
    """,
)
_explain(
    Code.DIALECT,
    """The meaning of a form depends on MindSpore's version or mode.

    `convert` picks the meaning of the inferred dialect, which the message names.

    Bad:
        best = ops.ones((2, 3)).max(1)

    Good:
        best = ops.amax(ops.ones((2, 3)), 1)
    """,
)
_explain(
    Code.DIFFERENCE,
    """The converted line differs from MindSpore in the way that the message says.

    Bad:
        boxes = ops.ones((4, 2))
        picked = boxes[[0, 2]]
        picked[:, 0] = 0

    Good:
        boxes = ops.ones((4, 2))
        boxes[[0, 2], 0] = 0
    """,
)
