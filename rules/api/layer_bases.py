"""The bases of built-in layers, which programs import from the modules that define them."""

from ..interface.mapping import runtime

MAPPINGS = [
    runtime("nn", "RNNCellBase _BatchNorm _Conv _InstanceNorm _PoolNd _RNNBase"),
    runtime("nn", "_ConstantPadNd _ReflectionPadNd _ReplicationPadNd"),
]
