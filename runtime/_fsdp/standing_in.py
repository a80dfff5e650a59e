"""Let `fully_shard` plan with stand-ins for deferred weights, and give it each weight's part afterwards."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping

import torch
import torch.distributed as dist

from .._base.autograd import version_of
from .._base.deferred import realized
from .._state.first_values import Verdict, first_part
from .._state.records import mark, marked
from .._state.shards import is_distributed

STANDS_FOR = "_mstorch_stands_for"

Place = tuple[torch.nn.Module, str]


def take_first(weight: torch.Tensor) -> None:
    dist.broadcast(values := realized(weight).detach().contiguous(), 0)
    weight.detach().copy_(values)


def _stand_in(weight: torch.Tensor) -> torch.nn.Parameter:
    result = torch.nn.Parameter(torch.empty(weight.shape, dtype=weight.dtype, device="meta"))
    setattr(result, STANDS_FOR, weight)
    if record := marked(weight):
        mark(result, record)
    return result


@contextlib.contextmanager
def stand_ins(held: Mapping[Place, torch.nn.Parameter], weights: Mapping[torch.Tensor, Verdict]) -> Iterator[None]:
    """All ranks enter together. A weight that the block does not split gets rank 0's values as a whole."""
    places: dict[torch.nn.Parameter, list[Place]] = {}
    for place, weight in held.items():
        if weight in weights:
            places.setdefault(weight, []).append(place)

    def put(weight: torch.nn.Parameter, x: torch.nn.Parameter) -> None:
        for module, key in places[weight]:
            module._parameters[key] = x

    made = {weight: _stand_in(weight) for weight in places}
    for weight, stand_in in made.items():
        put(weight, stand_in)
    try:
        yield
        if any(version_of(x) or x.dtype != weight.dtype for weight, x in made.items()):
            raise RuntimeError("`parallelize` changes weights that have no values yet. Do that before the first step")
    except BaseException:
        for weight in made:
            put(weight, weight)
        raise
    for weight, ((module, key), *_) in places.items():
        if is_distributed(planned := module._parameters[key]):
            part = first_part(weight, planned.device_mesh, planned.placements, weights[weight].is_common)
            put(weight, torch.nn.Parameter(part, planned.requires_grad))
        else:
            take_first(weight)
            put(weight, weight)
