"""Write `parallelize.py`: the FSDP2 set-up of a project that can ask for split weights."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from textwrap import fill

_HEAD = '''"""How data parallelism splits this project's weights between the ranks. Edit it as you like.

`parallelize` is called once for each network, before its first training step, if the program asks for split weights.
In the semi-automatic and automatic modes, only the table that `mstorch plan --emit` adds here is read.
"""

'''
_SKIPPED = "# Ranks may skip these, or choose different ones, so they stay in their parent's unit.\n"
_CHECKPOINT = "        mst.recompute_with(block, partial(checkpoint, use_reentrant=False))  # if the model marks it\n"


@dataclass
class SetUp:
    """What the files of a tree have shown."""

    is_named: bool = False
    recomputes: bool = False
    skipped: set[str] = field(default_factory=set)

    def add(self, other: SetUp) -> None:
        self.is_named |= other.is_named
        self.recomputes |= other.recomputes
        self.skipped |= other.skipped

    def text(self) -> str:
        imports = "from torch.distributed.fsdp import fully_shard\n"
        if self.recomputes:
            imports = f"from functools import partial\n\n{imports}from torch.utils.checkpoint import checkpoint\n"
        names = ", ".join(f'"{name}"' for name in sorted(self.skipped))
        if len(names) > 100:
            names = f"\n{fill(names, 116, initial_indent='    ', subsequent_indent='    ', break_long_words=False)},\n"
        table, skip = (f"\n{_SKIPPED}SKIPPED = [{names}]\n", ", skip=SKIPPED") if names else ("", "")
        return (
            f"{_HEAD}{imports}\nimport mstorch.runtime as mst\n{table}\n\n"
            "def parallelize(model, mesh):\n"
            "    whole = mst.whole_weights(model)  # frozen ones, scalars, and those that differ between ranks\n"
            f"    for block in mst.blocks(model{skip}):  # repeated and `lazy_inline` cells\n"
            f"{_CHECKPOINT if self.recomputes else ''}"
            "        fully_shard(block, mesh=mesh, ignored_params=whole)\n"
            "    fully_shard(model, mesh=mesh, ignored_params=whole)\n"
        )


def free_name(paths: Collection[PurePosixPath], name: str = "parallelize", suffix: str = "_fsdp") -> PurePosixPath:
    """A name that hides no module or package of the tree."""
    taken = {path.parts[0].lower().removesuffix(".py") for path in paths}
    while name in taken:
        name += suffix
    return PurePosixPath(f"{name}.py")
