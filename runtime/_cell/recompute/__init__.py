"""`recompute` for cells and primitives: drop values after the forward pass, and compute them again when needed."""
