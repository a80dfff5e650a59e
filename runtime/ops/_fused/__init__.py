"""Ascend's fused primitives, computed from their documented formulas."""

from ._caches import *
from ._flash_attention import *
from ._flash_attention_grad import *
from ._gating import *
from ._grouped_matmul import *
from ._inference_attention import *
from ._layers import *
from ._paged_attention import *
from ._rotary import *
from ._routing import *
