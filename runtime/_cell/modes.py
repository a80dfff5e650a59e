"""A cell starts in inference mode, and so do the stock layers that it is given."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import torch

from .._base.running import running

UNCHOSEN = "_mstorch_mode_unchosen"  # on a module until `train()` or `eval()` reaches it
_DOUBLED = "_mstorch_doubled"
_CONTAINERS = (torch.nn.Sequential, torch.nn.ModuleList, torch.nn.ModuleDict)


def stock_members(module: torch.nn.Module) -> Iterator[torch.nn.Module]:
    """`module` if it is a stock container or batch normalisation, after those that it holds."""
    if type(module) in _CONTAINERS:
        for child in module.children():
            yield from stock_members(child)
    if type(module) in (*_CONTAINERS, torch.nn.BatchNorm2d):
        yield module


def adopt(cell: torch.nn.Module, member: torch.nn.Module) -> None:
    for each in stock_members(member):
        if type(each) in _CONTAINERS:  # code that restores a mode reads this; only some members' modes were ever set
            known = (x for x in each.modules() if hasattr(x, "auto_prefix") or type(x) is torch.nn.BatchNorm2d)
            each.training = any(x.training for x in known)
        elif after_batch_norm not in each._forward_hooks.values():
            each.register_forward_pre_hook(before_batch_norm)
            each.register_forward_hook(after_batch_norm)
            each.training = each.training and cell.training
            if UNCHOSEN in vars(cell):
                vars(each)[UNCHOSEN] = True


def before_batch_norm(layer: torch.nn.Module, args: Any) -> torch.Tensor | None:
    """torch refuses to train on one value for each channel. Two equal ones have the same statistics."""
    if len(args) != 1:
        return None
    if not (layer.training and args[0].ndim == 4 and args[0].numel() == args[0].shape[1]):
        return contiguous_input(args[0])
    setattr(doubled := torch.cat(args * 2), _DOUBLED, True)
    return doubled


def after_batch_norm(layer: torch.nn.Module, args: Any, y: torch.Tensor) -> torch.Tensor:
    is_doubled = y.numel() == 2 * y.shape[1] and any(hasattr(x, _DOUBLED) for x in args)
    return y[:1] if is_doubled else watch_mode(layer, with_contiguous_gradient(y))


def _may_be_misread(x: torch.Tensor) -> bool:
    """With an axis of length one, torch's CPU gradient of a batch norm can miss that an operand is channels-last."""
    return not torch.compiler.is_compiling() and not x.is_cuda and x.ndim > 3 and 1 in x.shape


def contiguous_input(x: torch.Tensor) -> torch.Tensor:
    return x.contiguous() if _may_be_misread(x) else x


def with_contiguous_gradient(y: torch.Tensor) -> torch.Tensor:
    if y.requires_grad and _may_be_misread(y):
        y.register_hook(lambda gradient: None if gradient is None else gradient.contiguous())
    return y


def watch_mode(layer: torch.nn.Module, y: torch.Tensor) -> torch.Tensor:
    """`y` depends on the layer's mode. If `backward()` reaches it and nobody has chosen one, say so."""
    is_unchosen = not torch.compiler.is_compiling() and not layer.training and UNCHOSEN in vars(layer)
    if is_unchosen and y.grad_fn and not running.gradient_depth:
        y.register_hook(_warn_of_mode)
    return y


def _warn_of_mode(gradient: torch.Tensor) -> None:
    """Python shows a warning once for each place that it names, and this one always names the same."""
    if not running.gradient_depth:
        warnings.warn(
            "This model is trained in inference mode, in which it starts as in MindSpore: dropout is off and batch "
            "statistics are frozen. Call model.train(), or model.eval() if that is what you want.",
            stacklevel=1,
        )
