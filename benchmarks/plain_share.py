"""The share of calls in `forward` bodies that are plain torch: python benchmarks/plain_share.py CONVERTED_FOLDER.

Calls of submodules, builtins, NumPy and the project's own functions do not count. A call of an attribute or a variable
that holds a runtime operator counts as a runtime call. A second figure covers whole files: each call and base class
that is named from `torch`, `nn`, `F` or `mst`.
"""

import ast
import sys
from collections import Counter
from pathlib import Path

import torch

TORCH_NAMES = {"torch", "F"}
OTHER_LIBRARIES = {"np", "numpy", "math"}


def root_name(node):
    while isinstance(node, ast.Attribute):
        node = node.value
    return getattr(node, "id", None)


def held_operators(scope):
    """The spellings, such as `self.pad`, that are assigned a runtime operator."""
    assignments = [node for node in ast.walk(scope) if isinstance(node, ast.Assign)]
    return {
        ast.unparse(target): ast.unparse(node.value.func)
        for node in assignments
        if isinstance(node.value, ast.Call) and ast.unparse(node.value.func).startswith(("mst.ops.", "mst.legacy."))
        for target in node.targets
        if not ast.unparse(node.value.func).endswith(("Conv2d", "Dense", "BatchNorm2d"))
    }


def classify(call, held):
    callee, root = call.func, root_name(call.func)
    if root == "mst" or ast.unparse(callee) in held:
        return held.get(ast.unparse(callee), ast.unparse(callee))
    is_method = isinstance(callee, ast.Attribute) and getattr(callee.value, "id", None) not in {
        "self",
        *OTHER_LIBRARIES,
    }
    return "torch" if root in TORCH_NAMES or (is_method and hasattr(torch.Tensor, callee.attr)) else None


def named(tree):
    calls = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    bases = [base for node in ast.walk(tree) if isinstance(node, ast.ClassDef) for base in node.bases]
    return [root for root in map(root_name, calls + bases) if root in {"mst", "nn", *TORCH_NAMES}]


def main():
    counts, roots = Counter(), []
    for path in Path(sys.argv[1]).rglob("*.py"):
        roots += named(tree := ast.parse(path.read_bytes()))
        for cls in ast.walk(tree):
            if isinstance(cls, ast.ClassDef):
                bodies = [node for node in cls.body if getattr(node, "name", None) == "forward"]
                calls = [node for body in bodies for node in ast.walk(body) if isinstance(node, ast.Call)]
                held = held_operators(cls)
                counts.update(filter(None, (classify(call, held) for call in calls)))
    plain = counts.pop("torch")
    print(f"{plain} of {plain + counts.total()} calls are plain torch: {plain / (plain + counts.total()):.1%}")
    print(", ".join(f"{name} {count}" for name, count in counts.most_common()))
    plain = len(roots) - roots.count("mst")
    print(f"In whole files, {plain} of {len(roots)} named calls and base classes are torch's: {plain / len(roots):.1%}")


if __name__ == "__main__":
    main()
