"""Convert MindSpore source to PyTorch."""
