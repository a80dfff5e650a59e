"""Properties of the conversion, on programs drawn from fixed seeds."""

import ast
import random
import re

import libcst
import pytest
import torch

from mstorch.transpiler.rewriting.folding import Folded

from ..convert_support import contents, convert
from ..support import converted_tree, load_module, write_tree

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
# Each `@` is a block. The first five change, and the conversion hides the others from libcst where it can.
LAYOUTS = [
    "a = ops.tanh(a)", "from mindspore import nn", "a = ops.no_such_api(a)", "a = 1; a = ops.tanh(a)", "r = ops.ReLU()",
    "a = 1", "a = 1;", "é = 'é'; b = 2  # é", "a = \\\n  1", "(a,\nb)", "# in \\\na = 1", "pass#mstorch-fold",
    'b = """text\n# more\n"""', "import os", "print(a)", "# note\n\na = 1\n    # deeper\n", "\fa = 1", "elif_ = 1",
    "if a: \\\n b = 1", "if a:\n@\nelif b:\n@\nelse:\n@", "if a: b = 1\nelse:\n@", "def f(a):\n@\n\n",
    "for a in b:\n@\n    # footer\nelse:\n@", "try:\n@\nexcept A:\n@\nfinally:\n@", "@(\n  wrap)\ndef f(a):\n@",
    "@wrap\nclass A:\n@\n\n    # footer", "match a:\n  case 1:\n   b = 1\n  case _:\n@", "with a as b:\n@",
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


def laid_out(rng, depth=2):
    def block(_):
        return re.sub("(?m)^(?=[^\f])", "    ", laid_out(rng, depth - 1))

    forms = [each for each in LAYOUTS if (depth or "\n@" not in each) and (depth == 2 or "\f" not in each)]
    return re.sub("(?m)^@$", block, "\n".join(rng.choices(forms, k=rng.randint(1, 2 * depth + 2))))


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


@pytest.mark.parametrize("seed", range(60))
def test_hiding_unchanged_statements_does_not_change_the_output(seed, monkeypatch):
    rng = random.Random(seed)
    source = f"from mindspore import ops\n{laid_out(rng)}{rng.choice(['', chr(10)])}"
    source = source.replace("\n", rng.choice(["\n", "\r\n"]))
    folded = converted(source)
    monkeypatch.setattr(Folded, "_own_lines", lambda self, statement: None)
    assert folded == converted(source)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_last_line_end_stays_after_a_backslash_in_a_comment(end):
    assert converted(f"from mindspore import ops{end}ops.tanh(x)  # C:\\{end}").endswith(f"tanh(x)  # C:\\{end}")


def test_a_new_block_is_indented_like_the_file_even_if_no_other_block_changes():
    output = converted("from mindspore import nn\ndef f():\n\treturn 1\nprint(nn.Dense(1, 1)(f()))\n")
    assert "\n\ttorch.set_grad_enabled" in output


def test_libcst_sees_only_the_statements_that_change(monkeypatch):
    seen, parse = [], libcst.parse_module
    monkeypatch.setattr(libcst, "parse_module", lambda text: seen.append(text) or parse(text))
    source = "from mindspore import ops\ndef f(x):\n    first = 1\n    x = ops.tanh(x)\n    return x\nlast = 2\n"
    assert converted(source).endswith("    first = 1\n    x = torch.tanh(x)\n    return x\nlast = 2\n")
    assert [word in seen[0] for word in ("tanh", "first", "return", "last")] == [True, False, False, False]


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
