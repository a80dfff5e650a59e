"""Distances, histograms, covariances, and blocks of a tensor."""

from ..interface.mapping import runtime

MAPPINGS = [
    runtime("ops", "bucketize cov dist histc pdist renorm"),
    runtime("ops", "block_diag cartesian_prod select_scatter slice_scatter tril_indices triu_indices"),
    runtime("ops", "BatchToSpace BatchToSpaceND SpaceToBatch SpaceToBatchND batch_to_space_nd space_to_batch_nd"),
    runtime(
        "Tensor",
        """bincount copysign cov float_power fmax fmin ger histc inner logcumsumexp logdet matrix_power renorm slogdet
        unique_consecutive xdivy""",
    ),
]
