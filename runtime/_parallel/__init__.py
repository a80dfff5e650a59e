"""Parallel execution on torch.distributed."""
