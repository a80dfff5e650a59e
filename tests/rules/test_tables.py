"""The API tables agree with the runtime, and every entry is exercised."""

import ast
import functools
import inspect

import torch

import mstorch.runtime as mst
from mstorch.rules.discovery import all_rules
from mstorch.rules.questions import names
from mstorch.rules.questions.catalog import catalog
from mstorch.rules.questions.guards import NOT_LITERAL, literal_of
from mstorch.runtime._compat.stock import _runtime_classes
from scripts import api_reference

from ..coverage import exercised

CATALOG = catalog()
LOWERINGS = [each for found in CATALOG.lowerings.values() for each in found]


def runtime_object(api):
    if api.startswith("Cell."):
        return getattr(mst.Module, api.removeprefix("Cell."))
    if api == "Tensor.set_data":
        return mst.set_data
    *path, name = names.runtime_path(api).split(".")[1:]
    return getattr(functools.reduce(getattr, path, mst), name)


def test_the_runtime_has_every_declared_name():
    targets = [variant.target for found in CATALOG.variants.values() for variant in found if variant.target]
    missing = []
    for api in [*CATALOG.supported, *targets]:
        try:
            runtime_object(api)
        except (KeyError, AttributeError):
            missing.append(api)
    assert sorted(missing) == []


def test_entries_refer_to_declared_names():
    named = {*CATALOG.aliases.values(), *CATALOG.lowerings, *CATALOG.variants, *CATALOG.notes, *CATALOG.stock_classes}
    assert sorted(api for api in named if not CATALOG.knows(api)) == []


def test_every_api_has_a_case():
    recorded, by_formula, _ = exercised()
    assert sorted({*CATALOG.supported, *CATALOG.aliases, *CATALOG.values} - recorded - by_formula) == []


def test_every_lowering_has_a_case():
    _, _, hit = exercised()
    assert [f"{each.source} -> {each.template}" for each in LOWERINGS if id(each) not in hit] == []


def test_a_lowered_layer_names_its_stock_class():
    layers = {each.api for each in LOWERINGS if (each.template or "").startswith("nn.")} - {"Parameter"}
    assert sorted(layers - CATALOG.stock_classes.keys()) == []


def test_a_runtime_layer_is_an_instance_of_its_stock_class():
    stock = {api: getattr(torch.nn, name.removeprefix("nn.")) for api, name in CATALOG.stock_classes.items()}
    assert [api for api, cls in stock.items() if not issubclass(runtime_object(api), cls)] == []
    assert [
        api
        for api, cls in stock.items()
        if api.startswith("nn.") and _runtime_classes()[cls] is not runtime_object(api)
    ] == []


def test_lowerings_have_the_runtimes_defaults():
    wrong = []
    for each in LOWERINGS:
        parameters = inspect.signature(runtime_object(each.api)).parameters
        for name, node in each.signatures[0].defaults.items():
            default = literal_of(node)
            if name in parameters and default is not NOT_LITERAL and parameters[name].default != default:
                wrong.append(f"{each.source}: {name}={ast.unparse(node)}, runtime has {parameters[name].default!r}")
    assert wrong == []


def test_the_reference_is_current():
    assert api_reference.PAGE.read_text(encoding="utf-8") == api_reference.render(), "run `make docs`"


def test_every_rule_says_what_it_does():
    rules = all_rules()
    assert [rule for *_, rule in (*rules.rewrites, *rules.removals) if not rule.__doc__] == []
