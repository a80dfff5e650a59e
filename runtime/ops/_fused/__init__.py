"""Ascend's fused primitives, computed from their documented formulas."""

from ._flash_attention import *
from ._grouped_matmul import *
from ._inference_attention import *
from ._paged_attention import *
