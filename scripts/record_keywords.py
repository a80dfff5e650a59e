"""Record the keywords that MindSpore's layers, operators and methods take, for the rules on torch's habits."""

import inspect
import re
from pathlib import Path

import mindspore as ms
from mindspore import nn, ops

TARGET = Path(__file__).resolve().parents[1] / "rules" / "lint" / "mindspore_keywords.txt"
# Decorators that hide a signature, and the variable in which each keeps the function.
WRAPPERS = {"deprecated": "func", "opt_init_args_register": "fn"}
HEADER = f"""\
# Recorded from MindSpore {ms.__version__} by scripts/record_keywords.py. Each line is an API, then its keywords.
# `*` means that they are unknown.
"""


def refusal(function, *args):
    """What MindSpore says to a keyword that nothing has."""
    try:
        function(*args, no_such_keyword=0)
    except Exception as error:
        return str(error)
    return ""


def undecorated(function):
    function = inspect.unwrap(function)
    variable = WRAPPERS.get(getattr(function, "__qualname__", "").partition(".")[0])
    return undecorated(inspect.getclosurevars(function).nonlocals[variable]) if variable else function


def keywords(function, is_closed=False):
    try:
        parameters = inspect.signature(undecorated(function)).parameters.values()
    except (TypeError, ValueError):
        return ["*"]
    if not is_closed and any(each.kind is each.VAR_KEYWORD for each in parameters):
        return ["*"]
    named = (each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY))
    return [name for name in named if name != "self"]


def of_member(member):
    if not inspect.isclass(member):
        return keywords(member)
    # An optimizer may take `**kwargs` only to refuse most of them.
    is_closed = issubclass(member, nn.Optimizer) and "no_such_keyword" in refusal(member, [ms.Parameter(ops.ones(1))])
    return keywords(member.__init__, is_closed)


def of_tensor_method(name):
    """A compiled method has no signature, but lists its overloads when none fits."""
    if not inspect.isroutine(getattr(ms.Tensor, name)):
        return ["*"]
    overloads = re.findall(r'"Tensor\.\w+\((.*)\)"', refusal(getattr(ops.ones((2, 2)), name)))
    found = (word for overload in overloads for word in re.findall(r"(?:^|, )(\w+)", re.sub("<.*?>", "", overload)))
    return list(dict.fromkeys(found)) if overloads else keywords(getattr(ms.Tensor, name))


def public(owner):
    return [name for name in dir(owner) if not name.startswith("_")]


def main():
    found = {f"Tensor.{name}": of_tensor_method(name) for name in public(ms.Tensor)}
    found |= {f"Cell.{name}": ["*"] for name in public(nn.Cell)}
    for prefix, namespace in (("nn", nn), ("ops", ops)):
        members = {name: getattr(namespace, name) for name in public(namespace)}
        found |= {
            f"{prefix}.{name}": of_member(member)
            for name, member in members.items()
            if inspect.isclass(member) or inspect.isfunction(member)
        }
    TARGET.write_text(HEADER + "".join(" ".join([api, *words]) + "\n" for api, words in sorted(found.items())))


if __name__ == "__main__":
    main()
