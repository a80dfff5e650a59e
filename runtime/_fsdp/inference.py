"""Split a network at its first call in inference, if the program asks for split weights and has not trained yet."""

from __future__ import annotations

import contextlib
import datetime
import weakref
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d

from .._base import settings
from .._state import mixing
from . import choosing, joining, set_up
from .agreement import Want, digest, fingerprint
from .passes import Now, all_agree

Module = torch.nn.Module

# A rank that evaluates alone before training waits this long, once, and keeps whole weights.
_PATIENCE = datetime.timedelta(seconds=10)
_seen: weakref.WeakSet[Module] = weakref.WeakSet()


class _Watch:
    handle: Any = None
    attempts = 0


def watch_calls(is_wanted: bool) -> None:
    if is_wanted and _Watch.handle is None:
        _Watch.handle = torch.nn.modules.module.register_module_forward_pre_hook(before_call)
    elif not is_wanted and _Watch.handle is not None:
        _Watch.handle.remove()
        _Watch.handle = None


def before_call(module: Module, args: Any) -> None:
    if torch.compiler.is_compiling() or torch.is_grad_enabled() or module in _seen or not settings.has_peers():
        return
    if any(map(choosing.is_optimizer, module.modules())):  # a training step, which will split what it trains
        _seen.add(module)
        return
    _seen.update(module.modules())
    weights = [x for _, x in module.named_parameters() if choosing.can_split(x)]
    if not weights:
        return
    if Now.running or not _all_ranks_come():
        watch_calls(False)
        return
    with mixing.suspended():
        # Nothing is broadcast, since that would change what a rank computes.
        if all_agree(Want.SET_UP, value=digest([tuple(x.shape) for x in weights], fingerprint(weights))):
            set_up.split_networks_of(weights)
    joining.let_optimizers_follow()


def _all_ranks_come() -> bool:
    """Through the store, which unlike a collective can be left. The first verdict holds for all."""
    _Watch.attempts += 1
    store, key = c10d._get_default_store(), f"mstorch inference {_Watch.attempts}"
    is_last = store.add(f"{key} ranks", 1) == dist.get_world_size()
    if not is_last:
        with contextlib.suppress(RuntimeError):
            store.wait([key], _PATIENCE)
    return store.compare_set(key, "", "all" if is_last else "some") == b"all"


settings.followers.append(lambda: watch_calls(settings.reduces_gradients() and settings.wants_sharded_weights()))
