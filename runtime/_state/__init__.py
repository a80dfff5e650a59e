"""Make, name, read and write tensors and parameters."""
