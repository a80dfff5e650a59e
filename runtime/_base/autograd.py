"""The few steps that reach into autograd. Every private torch name that the runtime needs for them is here."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

import torch
from torch.utils._device import DeviceContext, _device_constructors

_Function = TypeVar("_Function", bound=Callable[..., Any])


def gradients(
    roots: Sequence[torch.Tensor], seeds: Sequence[torch.Tensor], targets: Sequence[torch.Tensor], keep_graph: bool
) -> list[torch.Tensor | None]:
    """The gradient of each target, or None where the roots do not depend on it."""
    wanted = [target for target in targets if target.requires_grad]
    if not roots or not wanted:
        return [None] * len(targets)
    found = torch.autograd.grad(roots, wanted, seeds, create_graph=keep_graph, allow_unused=True)
    if len(found) == len(targets):
        return list(found)
    pending = iter(found)
    return [next(pending) if target.requires_grad else None for target in targets]


def gradients_under_modes(
    roots: Sequence[torch.Tensor], seeds: Sequence[torch.Tensor], targets: Sequence[torch.Tensor], keep_graph: bool
) -> list[torch.Tensor | None]:
    """Likewise, but hooks and replays run under the torch function modes, which `torch.autograd.grad` lifts."""
    with torch._C.DisableTorchFunction():
        are_wanted = [target.requires_grad for target in targets]
    wanted = tuple(itertools.compress(targets, are_wanted))
    if not roots or not wanted:
        return [None] * len(targets)
    run = torch.autograd.graph._engine_run_backward
    found = iter(run(tuple(roots), tuple(seeds), keep_graph, keep_graph, wanted, True, accumulate_grad=False))
    return [next(found) if is_wanted else None for is_wanted in are_wanted]


def running_backward() -> int:
    """A number that tells the backward pass which calls a hook from any other."""
    return torch._C._current_graph_task_id()


def hooks_of(x: torch.Tensor) -> list[Callable[[torch.Tensor], torch.Tensor | None]]:
    with torch._C.DisableTorchFunction():
        return list((x._backward_hooks or {}).values())


def or_zeros(grads: Sequence[torch.Tensor | None], targets: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """The gradient of a sum is one number, expanded. It is copied, since a write to one element would change all."""
    return [
        torch.zeros_like(x) if grad is None else grad if grad.is_sparse or 0 not in grad.stride() else grad.contiguous()
        for grad, x in zip(grads, targets, strict=True)
    ]


def next_node_number() -> int:
    return int(torch.autograd._get_sequence_nr())  # type: ignore[attr-defined]


def cut_older_than(first_node: int, roots: Sequence[torch.Tensor]) -> None:
    """Make values computed before a gradient function constants, as MindSpore sees them.

    They carry a graph only when the caller left gradient mode on. A number that this thread has not reached is another
    thread's, whose values MindSpore sees as constants too.
    """
    made_here = range(first_node, next_node_number())
    pending: list[Any] = [root.grad_fn for root in roots if root.grad_fn]
    seen = set(pending)
    while pending:
        node = pending.pop()
        if node.next_functions and node._sequence_nr() not in made_here:  # a leaf's node has no number
            _block_once(node)
            continue
        for parent, _ in node.next_functions:
            if parent is not None and parent not in seen:
                seen.add(parent)
                pending.append(parent)


def _block_once(node: Any) -> None:
    def block(grads: tuple[torch.Tensor | None, ...]) -> tuple[torch.Tensor | None, ...]:
        handle.remove()
        return tuple(None if grad is None else torch.zeros_like(grad) for grad in grads)

    handle = node.register_prehook(block)


def saved_tensor_hooks() -> tuple[Callable[[torch.Tensor], Any], Callable[[Any], torch.Tensor]] | None:
    """The innermost pair of pack and unpack hooks."""
    return torch._C._autograd._top_saved_tensors_default_hooks(False)


def is_checkpoint_hook(pack: object) -> bool:
    return getattr(pack, "__module__", None) == "torch.utils.checkpoint"


def version_of(x: torch.Tensor) -> int:
    """A count of the in-place changes to `x` and its views."""
    return x._version


def assert_on_device(condition: torch.Tensor, message: str) -> None:
    """Fail unless `condition` holds, without making the host wait for it."""
    torch._assert_async(condition, message)


def version_kept(x: torch.Tensor) -> AbstractContextManager[None]:
    """Autograd does not learn of the changes made to `x` inside this block."""
    return torch.autograd._unsafe_preserve_version_counter(x)  # type: ignore[attr-defined]


def saved_tensors(roots: Sequence[torch.Tensor]) -> Iterator[tuple[int, Any]]:
    """What the graph keeps for its backward pass without hooks, each with the number of the node that saved it."""
    pending: list[Any] = list({root.grad_fn for root in roots if root.grad_fn})
    seen = set(pending)
    while pending:
        node = pending.pop()
        node_type: type = type(node)
        for name in _saved_names(node_type):
            found = getattr(node, name)
            for saved in found if isinstance(found, tuple | list) else (found,):
                if saved.unpack_hook is None and saved.data is not None:
                    yield node._sequence_nr(), saved
        parents = {parent for parent, _ in node.next_functions if parent is not None} - seen
        seen |= parents
        pending += parents


@functools.cache
def _saved_names(node_type: type) -> list[str]:
    return [name for name in dir(node_type) if name.startswith("_raw_saved_")]


def function_modes() -> list[Any]:
    """This thread's torch function modes, outermost first. The default device is the outermost."""
    return list(torch.overrides._get_current_function_mode_stack())


def has_device_mode() -> bool:
    return any(isinstance(mode, DeviceContext) for mode in function_modes())


def takes_default_device(function: object) -> bool:
    return function in _device_constructors()


def take_default_device() -> Any:
    """Remove the mode of `torch.set_default_device` and return it, if it is the only mode and holds real values."""
    if torch._C._len_torch_function_stack() != 1:
        return None
    mode = torch._C._get_function_stack_at(0)
    is_default = mode is getattr(torch._GLOBAL_DEVICE_CONTEXT, "device_context", None)
    return torch._C._pop_torch_function_stack() if is_default and mode.device.type != "meta" else None


def put_back_default_device(mode: Any) -> None:
    """Beneath the modes that have come since, unless the program has set another default."""
    if mode is getattr(torch._GLOBAL_DEVICE_CONTEXT, "device_context", None):
        others = [torch._C._pop_torch_function_stack() for _ in range(torch._C._len_torch_function_stack())]
        for each in (mode, *reversed(others)):
            torch._C._push_on_torch_function_stack(each)


def has_global_module_hooks(besides: object = None) -> bool:
    return any(hook is not besides for hook in torch.nn.modules.module._global_forward_pre_hooks.values())


def has_any_hook(module: torch.nn.Module) -> bool:
    """Of its own, or for all modules."""
    shared = torch.nn.modules.module
    return bool(
        (module._forward_hooks or module._forward_pre_hooks or module._backward_hooks or module._backward_pre_hooks)
        or (shared._global_forward_hooks or shared._global_forward_pre_hooks)
        or (shared._global_backward_hooks or shared._global_backward_pre_hooks)
    )


def is_transformed() -> bool:
    """Whether this runs under `torch.func`, or with forward-mode derivatives."""
    return torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0


def replace_next_call(module: torch.nn.Module, replacement: Callable[..., Any]) -> None:
    """`replacement` gets the usual call, hooks included, and the arguments. No copy or pickle of `module` keeps it."""

    def once(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return module._call_impl(*args, **kwargs)
        del vars(module)["_compiled_call_impl"]
        return replacement(module._call_impl, *args, **kwargs)

    if module._compiled_call_impl is None:
        vars(module)["_compiled_call_impl"] = once


def never_compiled(function: _Function) -> _Function:
    """`torch.compiler.disable`, except that the compiler is imported at the first call, not with the runtime."""
    return cast(_Function, torch._disable_dynamo(function))  # type: ignore[attr-defined]


def constant_when_compiled(function: _Function) -> _Function:
    """`torch.compiler.assume_constant_result`, without importing the compiler."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


def passing_change(change: Callable[..., object], *args: object) -> None:
    """Make or undo a change of Python state that lasts for one call. A compiled checkpoint would refuse it."""
    if torch.compiler.is_compiling():
        torch._dynamo.utils._disable_side_effect_safety_checks_for_current_subtracer(change, *args)
    else:
        change(*args)
