"""Convert a case's program, and load its cell."""

import numpy as np

import mstorch.runtime as mst


def converted_cell(case, lower):
    source = case.program.split("from mindspore import Parameter, Tensor, nn, ops\n")[1]
    source = source.replace("from mindspore import mint\n", "").replace("def construct", "def forward")
    scope = dict(np=np, ms=mst, init=mst.init, mnp=mst.numpy, nn=mst.nn, ops=mst.ops, mint=mst.mint)
    scope |= dict(Parameter=mst.Parameter, Tensor=mst.Tensor)
    exec(source, scope)
    return scope["Case"]
