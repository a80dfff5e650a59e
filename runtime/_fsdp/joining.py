"""Take a network back from FSDP2, when the program does what split weights cannot stand for."""

from __future__ import annotations

import gc

import torch

from .._base.devices import notice
from .._state.records import marked, owners
from .agreement import Want
from .engine import forget, own_class
from .passes import Now, gather, meet
from .weights import UNIT, Network, decided, networks, numbered, weight_of


def make_whole(network: Network, reason: str | None = None) -> None:
    """All ranks call this together. The next gradient call splits again the weights that they agree on."""
    if Now.running:
        raise RuntimeError("A network whose weights are split cannot be moved or rebuilt during a forward pass")
    if network.number not in networks:
        return
    meet(Want.JOIN, network.number)
    if reason:
        notice(f"each rank keeps the whole of some weights, because {reason}")
    with torch._C.DisableTorchFunction(), torch.inference_mode(False), torch.no_grad():
        for weight in network.weights():
            weight.restore(gather(weight.sharded))
            del numbered[weight.number]
            if record := marked(weight.original):
                decided.discard(record)
        for module in {*network.model.modules(), *(module for x in network.weights() for module, _ in x.places)}:
            stored = module._parameters.items()
            vars(module)["_parameters"] = {key: _restored(x) for key, x in stored}
    for unit in network.units:
        forget(unit.module)
        del vars(unit.module)[UNIT]
        unit.module.__class__ = own_class(unit.module)
    del networks[network.number]
    gc.collect()  # so that all ranks have the same optimizers
    let_optimizers_follow()


def _restored(x: torch.nn.Parameter | None) -> torch.nn.Parameter | None:
    weight = None if x is None else weight_of(x)
    return weight.original if weight and not weight.is_split else x


def let_optimizers_follow() -> None:
    """In the same order on all ranks, since state that becomes whole is gathered."""
    optimizers = [module for module in owners() if hasattr(module, "_current_parameters")]
    for optimizer in sorted(optimizers, key=lambda each: vars(each).get("_serial", 0)):
        if "_followed" in vars(optimizer):
            optimizer._current_parameters()  # type: ignore[operator]


def notice_replaced() -> None:
    """FSDP2 would put its own objects back in the place of a parameter that the program has replaced."""
    if any(map(_has_replaced, list(networks.values()))):
        gc.collect()  # so that all ranks have the same networks
        for network in filter(_has_replaced, list(networks.values())):
            make_whole(network)


def _has_replaced(network: Network) -> bool:
    return any(module._parameters.get(key) is not x.sharded for x in network.weights() for module, key in x.places)
