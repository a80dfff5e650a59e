"""`deepspeed.zero.Init`, on FSDP2."""

from .context import zero_init

__all__ = ["zero_init"]
