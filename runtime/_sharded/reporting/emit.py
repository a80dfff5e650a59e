"""Write a plan's parameter placements into a project's `parallelize.py`, or as a file that needs nothing of mstorch."""

from __future__ import annotations

import ast
import json
import math

from ..._base.settings import GLOBAL_MODES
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
_FOR_THE_RUNTIME = '''"""Where the weights of a pipeline go. Name this file with `mst.parallelize_with`."""

'''
_PLACEMENT_IMPORT = "from torch.distributed.tensor import Replicate, Shard\n"
_TABLE_COMMENT = "# How operators see each weight, on the mesh of one stage. `mstorch plan --emit` writes this again.\n"


class CannotEmit(Exception):
    """The plan has no form in plain PyTorch."""


def _placement(parameter: Parameter, axes: list[int]) -> str | None:
    """The axes that FSDP2 does not use become one, so a weight keeps its outermost split."""
    return next((parameter.placements[axis] for axis in axes if parameter.placements[axis] != "Replicate()"), None)


def is_projects_file(text: str) -> bool:
    """Whether the runtime reads this file, as it does the one that `mstorch convert` writes."""
    body = ast.parse(text).body
    takes_mesh = (isinstance(x, ast.FunctionDef) and x.name == "parallelize" and len(x.args.args) > 1 for x in body)
    return any(takes_mesh) or _TABLE_COMMENT in text


def with_placements(text: str, report: Report) -> str:
    """The file with its table, in place of an earlier one. Data parallelism follows the file's function instead."""
    if report.mode not in GLOBAL_MODES:
        return text
    lines, body = text.splitlines(keepends=True), ast.parse(text).body
    tables = [x for x in body if isinstance(x, ast.Assign) and ast.unparse(x.targets[0]) in ("MESH", "PLACEMENTS")]
    stale = {index for x in tables for index in range(x.lineno - 1, x.end_lineno or 0)}
    imports = [x for x in body if isinstance(x, ast.Import | ast.ImportFrom)]
    if _PLACEMENT_IMPORT not in text:
        last = next((x for x in reversed(imports) if "torch.distributed" in ast.unparse(x)), (imports or body)[-1])
        lines[(last.end_lineno or 0) - 1] += _PLACEMENT_IMPORT
    kept = "".join(line for index, line in enumerate(lines) if index not in stale).replace(_TABLE_COMMENT, "")
    rows = [
        f"    {json.dumps(each.name)}: [{', '.join(each.placements)}],"
        + ("\n" if each.stage is None else f"  # stage {each.stage}\n")
        for each in report.parameters
    ]
    return f"{kept.rstrip()}\n\n\n{_TABLE_COMMENT}MESH = {report.mesh}\nPLACEMENTS = {{\n{''.join(rows)}}}\n"


def as_source(report: Report) -> str:
    if report.stages > 1:
        return with_placements(_FOR_THE_RUNTIME, report)
    if report.model is None:
        raise CannotEmit("no cell holds the weights")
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
