"""Assignments inside a graph that the user compiles. The private names of torch's tracer are all here.

The backward graph may compute `p + 1` again instead of saving it, even if the forward graph has overwritten `p`.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from typing import Any

import torch

from .._base.autograd import constant_when_compiled
from .snapshots import SNAPSHOT_OPERATOR

# These change no operand, so they can read a copy. Any other call might, as `batch_norm` does.
_READERS = """
    add sub mul div truediv floordiv pow neg abs exp log sqrt rsqrt square sum mean max min maximum minimum clamp
    lerp where cat stack getitem matmul mm bmm linear conv1d conv2d conv3d clone to float half bfloat16
    eq ne lt le gt ge zeros_like ones_like
"""
_ONLY_READS = frozenset(_READERS.split())


class _Answer(threading.local):
    is_safe = False
    must_not_break = False


_answer = _Answer()


def can_write_in_graph(target: torch.Tensor, has_journal: bool) -> bool:
    """Give the graph's earlier readers of `target` a copy, if that can be done. Only eager code writes a journal."""
    if not torch.compiler.is_dynamo_compiling():
        return True
    torch._dynamo.comptime.comptime(_protect_readers)
    is_safe, must_not_break = _last_answer()
    return is_safe and (must_not_break or not has_journal)


@constant_when_compiled
def _last_answer() -> tuple[bool, bool]:
    return _answer.is_safe, _answer.must_not_break


def _protect_readers(context: Any) -> None:
    """Runs while the tracer is at `can_write_in_graph`."""
    tracer = context._i_will_not_complain_if_bc_breaks_InstructionTranslator()
    memory = context.get_local("target").as_fake().untyped_storage()
    nodes = list(_traced_so_far(tracer.output.current_tracer))
    is_differentiated = any(getattr(_value(node), "grad_fn", None) for node in nodes) or torch.is_grad_enabled()
    aliases = [node for node in nodes if is_differentiated and _lies_in(node, memory)]
    reads = [(alias, user) for alias in aliases for user in alias.users if _reads(user, memory)]
    _answer.must_not_break = tracer.output.root_tx.one_graph or tracer.error_on_graph_break
    _answer.is_safe = all(_name(user) in _ONLY_READS and "out" not in user.kwargs for _, user in reads)
    for alias, user in reads if _answer.is_safe else ():
        with user.graph.inserting_before(user):
            copy = user.graph.call_function(SNAPSHOT_OPERATOR, (alias,))
        copy.meta["example_value"] = torch.empty_like(_value(alias))
        user.replace_input_with(alias, copy)


def _traced_so_far(tracer: Any) -> Iterator[torch.fx.Node]:
    """A recomputed region is a graph inside another."""
    while tracer is not None:
        yield from tracer.graph.nodes
        tracer = tracer.parent


def _value(node: torch.fx.Node) -> Any:
    return node.meta.get("example_value")


def _name(node: torch.fx.Node) -> str:
    return str(getattr(node.target, "__name__", node.target))


def _lies_in(node: torch.fx.Node, memory: object) -> bool:
    value = _value(node)
    return isinstance(value, torch.Tensor) and value.layout == torch.strided and value.untyped_storage() is memory


def _reads(node: torch.fx.Node, memory: object) -> bool:
    """Not a view or a write, which give the same memory back, nor a size or a copy that is safe already."""
    is_harmless = node.target is SNAPSHOT_OPERATOR or isinstance(_value(node), int | torch.SymInt)
    return not (is_harmless or _lies_in(node, memory))
