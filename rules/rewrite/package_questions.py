from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind

_FINDERS = {"importlib.util.find_spec"}
_VERSIONS = {"importlib.metadata.version", "importlib_metadata.version"}


def _asked(ctx: Context, origin: ast.Call) -> set[str]:
    if not origin.args:
        return set()
    asked = set(map(str, ctx.facts.values(origin.func).details(Kind.EXTERNAL))) & (_FINDERS | _VERSIONS)
    names = (getattr(each, "value", None) for each in ctx.facts.origins(origin.args[0])) if asked else ()
    return asked if "mindspore" in names else set()


@rewrite(cst.Call, named=("find_spec", "version"), when=_asked)
def package_question(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """Where a program may ask whether MindSpore is installed, or which version, it gets the answer that it got."""
    if _asked(ctx, origin) & _FINDERS:
        return node.with_changes(func=ctx.code("mst.find_spec"))
    version = ".".join(map(str, ctx.dialect.version))
    written = ctx.code(f'mst.package_version(mindspore="{version}.0")')
    assert isinstance(written, cst.Call)
    return written.with_changes(args=[*node.args, *written.args], lpar=node.lpar, rpar=node.rpar)
