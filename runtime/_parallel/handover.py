"""After the trial step: agree between the ranks on which weights FSDP2 takes, and give them to it."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.distributed as dist

from .._devices import notice
from .._parameters import name_of
from .._shards import is_distributed
from . import settings, sharding
from .units import Trial

_ANOTHER_RANK = "another rank cannot shard them"


def _obstacle(weights: Sequence[torch.Tensor], trial: Trial | None) -> str | None:
    planned = {id(weight) for own in trial.units.values() for weight in own} if trial else set()
    if trial and trial.obstacle:
        return trial.obstacle
    if not (trial and planned and planned <= set(map(id, weights))):
        return "its reducer does not cover the weights of a cell that it calls"
    if any(is_distributed(weight) for unit in trial.units for weight in unit.parameters()):
        return "another reducer shares the cell that holds these weights"
    return None


def hand_over(weights: Sequence[torch.Tensor], trial: Trial | None, is_touched: bool) -> None:
    """`is_touched`: the program changed the gradients before it reduced them."""
    splits, obstacle = settings.wants_sharded_weights(), _obstacle(weights, trial)
    units, reasons = (trial.units, trial.left_out) if trial else ({}, {})
    planned = {id(weight) for own in units.values() for weight in own}
    # Ranks that took different branches must still agree.
    objections = [obstacle is not None, is_touched, *(id(x) in reasons or id(x) not in planned for x in weights)]
    votes = torch.tensor(objections, dtype=torch.int32, device=weights[0].device)
    dist.all_reduce(votes)
    is_refused, is_touched, *is_left_out = map(bool, votes.tolist())
    left_out = {id(weight): weight for weight, out in zip(weights, is_left_out, strict=True) if out}
    explained = [weight for key, weight in left_out.items() if key in planned]
    reason = reasons.get(id(explained[0]), _ANOTHER_RANK) if explained else _ANOTHER_RANK
    if is_refused or len(left_out) == len(weights):
        if splits:
            notice(f"each rank keeps whole weights, because {obstacle or reason}")
    elif splits or not (is_touched or explained):
        taken = {unit: [weight for weight in own if id(weight) not in left_out] for unit, own in units.items()}
        sharding.shard(taken, splits, reduces=not is_touched)
        if is_touched:
            notice("gradients stay whole, because the program changes them before it reduces them")
        if explained:
            others = f" and {len(explained) - 1} more" * (len(explained) > 1)
            notice(f"each rank keeps the whole of {name_of(explained[0])}{others}, because {reason}")
