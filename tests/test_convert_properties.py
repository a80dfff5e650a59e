"""Properties of the conversion, on programs drawn from fixed seeds."""

import ast
import random
import re

import pytest
import torch

from .convert_support import contents, convert
from .support import converted_tree, load_module, write_tree

SEEDS = range(20)
# Each takes and gives 2 x 2 values. `@a.b` is the API `mindspore.a.b`, and each `$` an operand.
EXPRESSIONS = [
    "@ops.tanh($)", "@ops.add($, $)", "@ops.Mul()($,\n $)", "@ops.matmul($, $)", "@nn.ReLU()($)", "self.op($, $)",
    "@ops.softmax($, axis=-1)", "@ops.neg(  # why\n$)", "($).transpose(1, 0)", "($).astype(@float32)", "-$", "$ - $",
    "($)[::-1]", "($ if flag else $)", "[$, $][1]", "(lambda v: $)(0)", "@ops.concat(($, $), 0)[1:3]", "($) ** 2",
]  # fmt: skip
PLAIN_EXPRESSIONS = [
    "($).transpose(1, 0)",
    "($).astype('float32')",
    "($).size",
    "$ / $",
    "($)[::-1]",
    "~$",
    "($).max(1)",
]
STATEMENTS = [
    "y = $", "y += $", "y = $; z = $", "if flag: y = $", "for _ in range(2):\n    z = $  # note", "z, y = $, $",
    "if not flag:\n    z = $\nelif flag:\n    y = $", "try:\n    z = $\nfinally:\n    pass", "y = \\\n    $",
]  # fmt: skip
NET = """
class Net(@nn.Cell):
    def __init__(self):
        super().__init__()
        self.op = @ops.Sub()

    def construct(self, x, flag):
        y = x * 1
        z = x * 2
BODY
        return y, z
"""
SPELLINGS = [
    lambda path, n: ("import mindspore", f"mindspore.{path}"),
    lambda path, n: ("import mindspore as ms", f"ms.{path}"),
    lambda path, n: ("from mindspore import nn, ops, float32", path),
    lambda path, n: ("from {} import {}".format(*f"mindspore.{path}".rsplit(".", 1)), path.split(".")[-1]),
    lambda path, n: ("from {} import {} as name{}".format(*f"mindspore.{path}".rsplit(".", 1), n), f"name{n}"),
    lambda path, n: (
        "import {} as space{}".format(f"mindspore.{path}".rsplit(".", 1)[0], n),
        f"space{n}.{path.split('.')[-1]}",
    ),
]


def program(rng, forms=EXPRESSIONS):
    def filled(template, depth):
        def operand(_):
            return filled(rng.choice(forms), depth - 1) if rng.random() < depth / 3 else rng.choice("xyz")

        return re.sub(r"\$", operand, template)

    body = "\n".join(filled(rng.choice(STATEMENTS), 3) for _ in range(4))
    return NET.replace("BODY", re.sub("(?m)^", " " * 8, body))


def spelled(text, rng):
    imports = {}

    def spell(found):
        statement, name = rng.choice(SPELLINGS)(found[1], len(imports))
        imports[statement] = None
        return name

    body = re.sub(r"@([\w.]+)", spell, text)
    return ("\n".join(imports) + body).replace("\n", rng.choice(["\n", "\r\n"]))


def converted(text):
    return converted_tree({"main.py": text})["main.py"]


@pytest.mark.parametrize("seed", SEEDS)
def test_output_parses_keeps_its_comments_and_converts_to_itself(seed):
    rng = random.Random(seed)
    source = spelled(program(rng), rng)
    output = converted(source)
    assert "mindspore" not in ast.unparse(ast.parse(output))
    assert output.count("#") == source.count("#")
    assert converted(output) == output


@pytest.mark.parametrize("seed", SEEDS)
def test_import_spelling_does_not_change_behaviour(seed):
    rng = random.Random(seed)
    text, x = program(rng), torch.tensor([[0.1, -0.2], [0.3, 0.4]])
    first, second = (load_module(converted(spelled(text, rng))).Net()(x.clone(), True) for _ in range(2))
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_a_file_that_no_mindspore_value_reaches_comes_out_byte_for_byte(tmp_path):
    files = {"user.py": spelled(program(random.Random(0)), random.Random(0)).encode()}
    for seed in SEEDS:
        rng = random.Random(seed)
        text = program(rng, PLAIN_EXPRESSIONS).replace("@nn.Cell", "").replace("@", "")
        # Some are part of a MindSpore project, through an import that carries no value.
        files["user.py"] += f"from plain{seed} import SIZE\n".encode() * (seed % 2)
        text = f"import numpy as ops\nSIZE = 1\n{text}".replace("\n", rng.choice(["\n", "\r\n"]))
        files[f"plain{seed}.py"] = text.encode(rng.choice(["utf-8", "utf-8-sig"]))
    assert convert(write_tree(tmp_path / "src", files), "-o", tmp_path / "out").exit_code == 0
    assert [name for name, data in contents(tmp_path / "out").items() if data != files[name]] == ["user.py"]
