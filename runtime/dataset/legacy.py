"""Sources with the meanings that MindSpore 2.0 gave them."""

from __future__ import annotations

import numpy as np

from . import _mindrecord
from ._rows import Array


class MindDataset(_mindrecord.MindDataset):
    """A bytes field is a vector of uint8, and each shard is one run of rows."""

    _shards_in_blocks = True

    def _bytes_cell(self, value: bytes) -> Array:
        return np.frombuffer(bytearray(value), np.uint8)
