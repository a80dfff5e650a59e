"""What the rules on torch's habits share."""

from __future__ import annotations

import ast
import functools
from pathlib import Path

from ..interface.linting import LintContext
from ..questions.receivers import holds_settings, is_tensor


@functools.cache
def recorded_keywords() -> dict[str, str]:
    """By API, as MindSpore 2.10 has them. `*` stands for keywords that are unknown."""
    lines = Path(__file__).with_name("mindspore_keywords.txt").read_text(encoding="utf-8").splitlines()
    return {api: words for api, _, words in (line.partition(" ") for line in lines if not line.startswith("#"))}


def is_patched(ctx: LintContext, name: str) -> bool:
    """Ports often add torch's members to MindSpore's classes."""
    stores = (each for each in ctx.facts.attributes(name) if isinstance(each.ctx, ast.Store))
    return ctx.facts.is_reflected(name) or any(ctx.facts.self_class(each.value) is None for each in stores)


def tensor_member(ctx: LintContext, call: ast.Call) -> str | None:
    """The name of what is called, if that is looked up on one of MindSpore's tensors."""
    member = call.func
    if not isinstance(member, ast.Attribute) or ctx.facts.uses_torch or ctx.facts.api(member) is not None:
        return None
    is_certain = is_tensor(ctx, member.value) and not holds_settings(member.value)
    return member.attr if is_certain and not is_patched(ctx, member.attr) and not ctx.facts.is_guarded(call) else None
