"""Cells without weights that wrap a little arithmetic."""

from ..interface.mapping import runtime

MAPPINGS = [
    runtime("nn", "CentralCrop ImageGradients L1Regularizer Moments Norm Range ReduceLogSumExp Roll Tril Triu"),
]
