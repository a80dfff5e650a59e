"""Pipeline stages, on `torch.distributed.pipelining`.

Stages are marks on cells, not modules that can be cut out. So every rank runs the network's own `forward`, and skips
the cells and operators of other stages by a *route* that the trace recorded.
"""
