"""Try torch's tools, and `convert --standalone`, on mindcv's families and ten networks of mindspore-ai/models.

    python -m scripts.model_checks MINDCV ZOO WORK [NAME ...] [--tools assign,standalone,...]

MINDCV holds the mindcv package, ZOO is a checkout of that repository, and WORK is a folder to write to. Each model is
converted by itself: its file, the files that it imports, and for mindcv a stand-in for the code that downloads weights.
"""

import argparse
import copy
import functools
import gc
import importlib
import io
import multiprocessing
import re
import statistics
import sys
import warnings
from pathlib import Path, PurePosixPath

import torch
from torch.nn.utils import fuse_conv_bn_eval

from mstorch.runtime._state.tensors import tensors_in
from mstorch.transpiler.rewriting.convert import convert_sources
from mstorch.transpiler.standalone.needs import Needs, Standalone
from mstorch.transpiler.standalone.package import package_for

from .verify_mindcv import SHAPES

_BERT = "BertModel(BertConfig(8, 50, 32, 2, 2, 64, use_relative_positions=True), False)"
_DEEPLAB, _SHUFFLENET = "DeepLabV3('eval', 4, 16, True)", "ShuffleNetV1(10, '0.5x')"
_MOBILENET = "MobileNetV2Combine(MobileNetV2Backbone(), MobileNetV2Head())"
# The project, the module, the model, and the inputs: shapes of floats, or of zeros and ones after `int`.
ZOO = {
    "bert": ("official/nlp/Bert", "src.bert_model", _BERT, "int2,8 int2,8 int2,8"),
    "dcgan": ("official/cv/WGAN", "src.dcgan_model", "DcganG(32, 8, 3, 8)", "2,8,1,1"),
    "deeplabv3": ("official/cv/DeepLabv3", "src.nets.deeplab_v3.deeplab_v3", _DEEPLAB, "1,3,65,65"),
    "edsr": ("official/cv/EDSR", "src.edsr", "EDSR(2, 8, 3, 2)", "1,3,16,16"),
    "lenet": ("research/cv/lenet", "src.lenet", "LeNet5()", "2,1,32,32"),
    "mobilenetv2": ("official/cv/MobileNet/mobilenetv2", "src.mobilenetV2", _MOBILENET, "1,3,64,64"),
    "openpose": ("official/cv/OpenPose", "src.openposenet", "OpenPoseNet()", "1,3,32,32"),
    "shufflenetv1": ("official/cv/ShuffleNet/shufflenetv1", "src.shufflenetv1", _SHUFFLENET, "1,3,224,224"),
    "unet": ("official/cv/Unet", "src.unet_medical.unet_model", "UNetMedical(1, 2)", "1,1,572,572"),
    "yolov5": ("official/cv/YOLOv5", "src.backbone", "YOLOv5Backbone([3, 8, 16, 32, 64, 128, 1])", "1,12,64,64"),
}  # fmt: skip
_STAND_INS = {
    "models/registry.py": "def register_model(fn):\n    return fn\n",
    "models/helpers.py": "def build_model_with_cfg(cls, pretrained, default_cfg, **kw):\n    return cls(**kw)\n\n\n"
    "load_pretrained = None\n",
}


def _imported_files(root, module):
    """The file of `module` and those of the project that it imports, by relative path."""
    found, pending = {}, [module]
    while pending:
        path = (name := pending.pop()).replace(".", "/") + ".py"
        if path in found or not (root / path).is_file():
            continue
        text = (root / path).read_text()
        if names := re.search(r"^from \.layers import (.*)\n", text, re.M):
            layers = {file.stem: file.read_text() for file in (root / "models/layers").glob("[a-z]*.py")}
            homes = [(stem, x) for x in names[1].split(", ") for stem in layers if f"class {x}(" in layers[stem]]
            text = text.replace(names[0], "".join(f"from .layers.{stem} import {x}\n" for stem, x in homes))
        helpers = re.findall(r"^def (?:make_divisible|_ntuple)\(.*?\n\n\n", text, re.M | re.S)
        head = "import collections.abc\nfrom itertools import repeat\nfrom typing import *\n" + "".join(helpers)
        found[path] = head + _STAND_INS[path] if path in _STAND_INS else text
        for dots, rest in re.findall(r"^from (\.*)([\w.]*) import", found[path], re.M):
            pending.append(".".join([*name.split(".")[: -len(dots)], rest]) if dots else rest)
    return found


def _case(args, name):
    if name in ZOO:
        project, module, model, inputs = ZOO[name]
        return _imported_files(args.zoo / project, module), module, model, inputs
    root = args.mindcv / "mindcv"
    file = next(each for each in (root / "models").glob("*.py") if f"def {name}(" in each.read_text())
    return _imported_files(root, f"models.{file.stem}"), f"models.{file.stem}", f"{name}()", SHAPES[name]


def _load(folder, texts, module, model):
    for path, text in texts.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    for each in [each for each in sys.modules if each.partition(".")[0] == module.partition(".")[0]]:
        del sys.modules[each]
    sys.path[0] = str(folder)
    namespace = vars(importlib.import_module(module))
    return lambda: eval(model, namespace)


def _drawn(net):
    """Initial statistics and biases would hide a fault."""
    for key, value in net.state_dict().items():
        if value.is_floating_point() and value.ndim == 1:
            value.add_(torch.rand_like(value) / 10 if "var" in key else torch.randn_like(value) / 10)
    return net


def _pickled(value, **options):
    torch.save(value, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), **options)


def _from_meta(build, net, assign):
    with torch.device("meta"):
        twin = build()
    (twin if assign else twin.to_empty(device="cpu")).load_state_dict(_pickled(net.state_dict()), assign=assign)
    return twin


def _fused(net, inputs):
    """Fuse each convolution with the batch normalisation next to it that gets its output and does not train."""
    twin, made, pairs = copy.deepcopy(net), {}, {}
    for name, layer in twin.named_modules():
        if type(layer).__name__ == "Conv2d":
            layer.register_forward_hook(lambda _, x, y, name=name: made.update({id(y): (name, y)}))
        elif isinstance(layer, torch.nn.BatchNorm2d) and not layer.training:
            layer.register_forward_pre_hook(lambda _, x, name=name: pairs.update({name: made.get(id(x[0]), [""])[0]}))
    twin(*inputs)
    twin = copy.deepcopy(net)
    for norm, conv in pairs.items():
        order = [name for name, _ in net.get_submodule(norm.rpartition(".")[0]).named_children()]
        stem, _, leaf = conv.rpartition(".")
        if stem == norm.rpartition(".")[0] and leaf in order[:-1] and norm.endswith(order[order.index(leaf) + 1]):
            twin.set_submodule(conv, fuse_conv_bn_eval(twin.get_submodule(conv).eval(), twin.get_submodule(norm)))
            twin.set_submodule(norm, torch.nn.Identity())
    return twin if len([*twin.parameters()]) != len([*net.parameters()]) else None


TOOLS = {
    "assign": lambda build, net, inputs: _from_meta(build, net, True),
    "to_empty": lambda build, net, inputs: _from_meta(build, net, False),
    "fuse": lambda build, net, inputs: _fused(net, inputs),
    "save": lambda build, net, inputs: _pickled(net, weights_only=False),
    "deepcopy": lambda build, net, inputs: copy.deepcopy(net),
    "export": lambda build, net, inputs: torch.export.export(net, inputs).module(),
    "compile": lambda build, net, inputs: torch.compile(net, backend="eager", fullgraph=True),
}


def _outcome(make, inputs, expected):
    try:
        if (model := make()) is None:
            return "does not apply"
        found = tensors_in(model(*inputs))
    except Exception as error:
        return f"raises {' '.join(str(error).split())[:150]}"
    errors = [(x.double() - y).norm() / y.double().norm() for x, y in zip(found, expected, strict=True)]
    return "ok" if max(errors) < 1e-3 else f"WRONG by {max(errors):.1e}"


def _check(args, name):
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    sys.path.insert(0, "")
    sources, module, model, shapes = _case(args, name)
    texts = {path: result.text or sources[path] for path, result in convert_sources(sources).items()}
    net = _drawn((build := _load(args.work / name, texts, module, model))())
    sizes = {index: [*map(int, each.removeprefix("int").split(","))] for index, each in enumerate(shapes.split())}
    inputs = tuple(torch.randint(2, each).int() if "int" in shapes else torch.randn(each) for each in sizes.values())
    expected = tensors_in(net(*inputs))
    uses = {key: functools.partial(TOOLS[key], build, net, inputs) for key in args.tools if key != "standalone"}
    found = {key: _outcome(use, inputs, expected) for key, use in uses.items()}
    if "standalone" not in args.tools:
        return found, None
    standalone = Standalone("mst", is_relative=False)
    texts = {path: standalone.adopt(PurePosixPath(path), text) for path, text in texts.items()}
    package = package_for(standalone.needs)
    sys.modules.update(dict.fromkeys([each for each in sys.modules if each.startswith("mstorch")]))

    def alone():
        files = texts | {f"mst/{path}": text for path, text in package.files.items()}
        twin = _load(args.work / f"{name}_standalone", files, module, model)()
        assert list(twin.state_dict()) == list(net.state_dict())
        twin.load_state_dict(net.state_dict())
        return twin

    return found | {f"standalone in {package.lines} lines": _outcome(alone, inputs, expected)}, package.lines


def _warm_up(tools):
    """So that each fork has the rules, the parsed runtime and what torch imports on first use."""
    convert_sources({"a.py": "from mindspore import nn\nclass A(nn.Cell):\n    a = nn.Dense(1, 1)"})
    package_for(Needs({("Module",), ("load_checkpoint",), ("nn", "Conv2d"), ("ops", "abs")}))

    def build():
        net = torch.nn.Sequential(torch.nn.Conv2d(1, 1, 1), torch.nn.BatchNorm2d(1))
        return net.apply(lambda each: hasattr(each, "weight") and torch.nn.init.normal_(each.weight)).eval()

    for key in TOOLS.keys() & tools:
        TOOLS[key](build, build(), inputs := (torch.ones(1, 1, 2, 2),))(*inputs)
    gc.collect()
    gc.freeze()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in ("mindcv", "zoo", "work"):
        parser.add_argument(folder, type=lambda text: Path(text).resolve())
    parser.add_argument("names", nargs="*", default=[*ZOO, *SHAPES])
    parser.add_argument("--tools", type=lambda text: text.split(","), default=[*TOOLS, "standalone"])
    args, outcomes, lines = parser.parse_args(), [], []
    _warm_up(args.tools)
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for name in args.names:
            try:
                found, count = pool.apply(_check, (args, name))
            except Exception as error:
                found, count = {"model": f"raises {error!r}"}, None
            outcomes, lines = [*outcomes, *found.values()], [*lines, *filter(None, [count])]
            print(f"{name}: {', '.join(f'{key} {each}' for key, each in found.items())}", flush=True)
    print(f"{outcomes.count('ok')} of {len(outcomes) - outcomes.count('does not apply')} give the same outputs")
    if lines:
        print(f"The median copy has {statistics.median(lines):.0f} lines")


if __name__ == "__main__":
    main()
