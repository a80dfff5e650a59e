"""What every program has, and its two forms.

`<slot>` is a line that features fill. `[[call]]` marks a call in which the ranks meet: it is a plain call on two ranks,
and in one process each rank is a generator that pauses there.
"""

import re
import textwrap
from pathlib import Path

from .draft import STEPS

_MEETING = re.compile(r"\[\[(.+?\))\]\]")
_STAND_INS = re.compile(r"\bnn\.(DistributedGradReducer|TrainOneStepCell|TrainOneStepWithLossScaleCell)\b")
_BY_HAND = Path(__file__).with_name("by_hand.py").read_text(encoding="utf-8")

_IMPORTS = """\
import copy
import json
import types

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops
"""

_DEFINITIONS = """\
rng = np.random.RandomState({seed})
now = types.SimpleNamespace(step=0)
notes = []
<globals>

def note(label, value):
    notes.append((f"step {{now.step}}, {{label}}", np.array(value.asnumpy(), np.float64).tolist()))

def draw(*shape, scale=1.0):
    return Tensor((rng.randn(*shape) * scale).astype(np.float32))

def dense(n_in, n_out):
    return nn.Dense(n_in, n_out, draw(n_out, n_in, scale=0.4), draw(n_out, scale=0.1))

class Block(nn.Cell):
    <block_decorator>
    def __init__(self):
        super().__init__()
        self.up, self.down = dense({width}, {hidden}), dense({hidden}, {width})
        <block_init>

    def construct(self, x):
        <block_start>
        y = self.down(ops.tanh(self.up(x)))
        <block_middle>
        output = x + 0.5 * y
        <block_end>
        return output

<classes>

class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.stem, self.head = dense(3, {width}), dense({width}, {outputs})
        <net_init>

    def construct(self, x):
        x = ops.tanh(self.stem(x))
        <net_body>
        return self.head(ops.tanh(x))
"""

_TRAINING = """\
net = Net()
net.set_train()
probe = draw(4, 3)
<built>
<objective>
<before_loop>
for step in range({steps}):
    now.step = step
    x, y = draw(2, 6, 3)[rank], draw(2, 6, {outputs})[rank]
    <before_step>
    <step>
    <after_step>
for weight in net.get_parameters():
    note(f"final {{weight.name}}", weight)
<finish>
"""

LOSS = """\
<loss_start>
prediction = net(x)
<after_call>
loss = ops.square(prediction - y).mean()
<loss_terms>
return loss
"""


def _filled(draft, text):
    outputs = 1 if draft.has("uneven_weights") else 2
    sizes = {"width": draft.width, "hidden": draft.hidden, "outputs": outputs}
    return draft.fill(text.format(seed=draft.seed, steps=len(STEPS), **sizes))


def _indented(code):
    return textwrap.indent(code, "    ")


def on_two_ranks(draft, asks_for_split):
    settings = f"gradients_mean={not draft.has('summed_gradients')}"
    if asks_for_split:
        settings += ", enable_parallel_optimizer=True"
    training = _filled(draft, _TRAINING)
    if draft.has("main_function"):
        training = f"def main():\n{_indented(training)}    return net\n\ntrained = main()\n"
    else:
        training += "trained = net\n"
    text = f"""\
{_IMPORTS}from mindspore.communication import get_rank, init

ms.set_context(mode=ms.PYNATIVE_MODE)
init()
rank = get_rank()
ms.set_auto_parallel_context(parallel_mode="data_parallel", {settings})
{_filled(draft, _DEFINITIONS)}
{training}print(json.dumps(notes))
"""
    return _MEETING.sub(r"\1", text)


def in_one_process(draft):
    work = f"{_filled(draft, _DEFINITIONS)}\n{_filled(draft, _TRAINING)}return notes\n"
    work = _STAND_INS.sub(r"\1ByHand", _MEETING.sub(r"(yield from \1)", work))
    by_hand = _BY_HAND[_BY_HAND.index("\n\nclass ") :]
    return f"""\
{_IMPORTS}
ms.set_context(mode=ms.PYNATIVE_MODE)
GRADIENTS_MEAN = {not draft.has("summed_gradients")}
{by_hand}

def work_of(rank):
{_indented(work)}
notes = in_turns(work_of(0), work_of(1))
print(json.dumps(notes))
"""
