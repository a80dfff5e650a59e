"""`mindspore.boost`."""

from ..interface.mapping import runtime

MAPPINGS = [runtime("boost", "GradientAccumulation gradient_accumulation_op gradient_clear_op")]
