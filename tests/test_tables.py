"""The API tables agree with the runtime, and every entry is exercised."""

import ast
import functools
import inspect

import pytest

import mstorch.runtime as mst
from mstorch.rules import lowering, names
from mstorch.rules.catalog import catalog
from mstorch.rules.guards import NOT_LITERAL, Argument
from mstorch.rules.values import Values
from mstorch.transpiler.convert import Options, convert_sources

from .conformance.case import family, family_names
from .support import PROGRAMS, read_tree

CATALOG = catalog()
LOWERINGS = [each for found in CATALOG.lowerings.values() for each in found]


def runtime_object(api):
    if api.startswith("Cell."):
        return getattr(mst.Module, api.removeprefix("Cell."))
    if api == "Tensor.set_data":
        return mst.set_data
    *path, name = names.runtime_path(api).split(".")[1:]
    return vars(functools.reduce(getattr, path, mst))[name]


@pytest.fixture(scope="module")
def exercised():
    """The APIs that conformance cases and fixture programs use, and the lowerings that they hit."""
    programs = [({"case.py": case.program}, case.dialect) for name in family_names() for case in family(name)]
    programs += [(read_tree(path), "2.10") for path in PROGRAMS]
    apis, hit = set(), set()
    is_exact = lowering._is_exact

    def watch(ctx, choice, call):
        if exact := is_exact(ctx, choice, call):
            hit.add(id(choice.lowering))
        return exact

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lowering, "_is_exact", watch)
        for program, dialect in programs:
            version, _, mode = dialect.partition(" ")
            options = Options(tuple(map(int, version.split("."))), mode or "pynative")
            apis.update(api for result in convert_sources(program, options).values() for api, _ in result.uses)
    return apis, hit


def test_the_runtime_has_every_declared_name():
    targets = [variant.target for found in CATALOG.variants.values() for variant in found]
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


def test_every_api_has_a_case(exercised):
    apis, _ = exercised
    assert sorted({*CATALOG.supported, *CATALOG.aliases, *CATALOG.values} - apis) == []


def test_every_lowering_has_a_case(exercised):
    _, hit = exercised
    assert [f"{each.source} -> {each.template}" for each in LOWERINGS if id(each) not in hit] == []


def test_a_lowered_layer_names_its_stock_class():
    layers = {each.api for each in LOWERINGS if (each.template or "").startswith("nn.")}
    assert sorted(layers - CATALOG.stock_classes.keys()) == []


def test_lowerings_have_the_runtimes_defaults():
    wrong = []
    for each in LOWERINGS:
        parameters = inspect.signature(runtime_object(each.api)).parameters
        for name, node in each.signatures[0].defaults.items():
            default = Argument(node, Values()).literal
            if name in parameters and default is not NOT_LITERAL and parameters[name].default != default:
                wrong.append(f"{each.source}: {name}={ast.unparse(node)}, runtime has {parameters[name].default!r}")
    assert wrong == []
