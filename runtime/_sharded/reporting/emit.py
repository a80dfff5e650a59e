"""Write a plan's parameter placements as a PyTorch module that needs nothing of mstorch."""

from __future__ import annotations

import math

from .report import Parameter, Report

_HEADER = '''"""Parameter placements for {model} on {devices} ranks.

Call `parallelize(model)` on every rank, after `init_process_group` and before building the optimizer. Each {group}
takes its own part of the batch, and FSDP2 averages the gradients.{caution}
"""

import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
{imports}
MESH = {mesh}
# Each is gathered and freed by itself. The empty name is the model.
UNITS = {units}
'''
_CAUTION = """

Operators on split weights follow DTensor's own rules. Run the forward and backward passes under
`torch.distributed.tensor.experimental.implicit_replication()` if the model holds or makes constants."""
_IMPORTS = "from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor\n"
_SPLIT = """PLACEMENTS = {{
{placements}}}


def split_weights(model, mesh):
    new = {{}}
    for name, weight in model.named_parameters():
        part = distribute_tensor(weight.detach(), mesh, [PLACEMENTS.get(name, Replicate())])
        new[weight] = torch.nn.Parameter(part, weight.requires_grad)
    for module in model.modules():
        for name, weight in list(module.named_parameters(recurse=False)):
            module.register_parameter(name, new[weight])

    def enter(module, args):
        return tuple(DTensor.from_local(x, mesh) if torch.is_tensor(x) else x for x in args)

    def leave(module, args, output):
        if isinstance(output, tuple):
            return tuple(leave(module, args, each) for each in output)
        return output.full_tensor() if isinstance(output, DTensor) else output

    model.register_forward_pre_hook(enter)
    model.register_forward_hook(leave)
"""
_PARALLELIZE = """

def parallelize(model: torch.nn.Module) -> torch.nn.Module:
    mesh = init_device_mesh(next(model.parameters()).device.type, MESH, mesh_dim_names={names})
{split}    for name in UNITS:
        fully_shard(model.get_submodule(name), mesh={fsdp_mesh})
    return model
"""


class CannotEmit(Exception):
    """The plan has no form in plain PyTorch."""


def _placement(parameter: Parameter, axes: list[int]) -> str | None:
    """The axes that FSDP2 does not use become one, so a weight keeps its outermost split."""
    return next((parameter.placements[axis] for axis in axes if parameter.placements[axis] != "Replicate()"), None)


def as_source(report: Report) -> str:
    if report.model is None or report.stages > 1:
        raise CannotEmit(
            "a pipeline cannot be written as parameter placements" if report.model else "no cell holds the weights"
        )
    splitting = [
        axis
        for axis in range(len(report.mesh))
        if axis not in report.fsdp_axes and any(each.placements[axis] != "Replicate()" for each in report.parameters)
    ]
    parts = math.prod(report.mesh[axis] for axis in splitting)
    shards = math.prod(report.mesh[axis] for axis in report.fsdp_axes) if parts == 1 else report.devices // parts
    header = _HEADER.format(
        model=report.model,
        devices=report.devices,
        group="rank" if parts == 1 else f"run of {parts} ranks",
        caution=_CAUTION if parts > 1 else "",
        imports=_IMPORTS if parts > 1 else "",
        mesh=(report.devices // shards, shards) if parts == 1 else (shards, parts),
        units=str(report.fsdp_units).replace("'", '"'),
    )
    if parts == 1:
        return header + _PARALLELIZE.format(names='("replicate", "shard")', split="", fsdp_mesh="mesh")
    found = {each.path: place for each in report.parameters if each.path and (place := _placement(each, splitting))}
    split = _SPLIT.format(placements="".join(f'    "{path}": {place},\n' for path, place in found.items()))
    ending = _PARALLELIZE.format(
        names='("dp", "tp")', split='    split_weights(model, mesh["tp"])\n', fsdp_mesh='mesh["dp"]'
    )
    return header + split + ending
