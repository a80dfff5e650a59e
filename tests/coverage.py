"""Which table entries the conformance cases and fixture programs exercise, read from the converter itself."""

import functools
from unittest import mock

from mstorch.rules.questions import lowering
from mstorch.rules.questions.catalog import catalog
from mstorch.transpiler.rewriting.convert import convert_sources

from .conformance.case import family, family_names
from .conformance.load import options_for
from .support import FIXTURES, PROGRAMS, read_tree


@functools.cache
def exercised():
    """The APIs that were compared with MindSpore, those compared with a formula, and the ids of the lowerings hit."""
    cases = [case for name in family_names() for case in family(name)]
    trees = [({"case.py": case.program}, case.dialect, case.numpy) for case in cases]
    trees += [(read_tree(path), "2.10", None) for path in PROGRAMS]
    trees += [(read_tree(path), "2.10", True) for path in sorted((FIXTURES / "ranks").glob("*.py"))]
    recorded, by_formula, hit = set(), set(), set()
    is_exact = lowering._is_exact

    def watch(ctx, choice, call):
        if exact := is_exact(ctx, choice, call):
            hit.add(id(choice.lowering))
        return exact

    with mock.patch.object(lowering, "_is_exact", watch):
        for sources, dialect, formula in trees:
            results = convert_sources(sources, options_for(dialect)).values()
            (by_formula if formula else recorded).update(api for result in results for api, _ in result.uses)
    for apis in (recorded, by_formula):
        apis |= set(map(catalog().canonical, apis))
    return recorded, by_formula, hit
