"""Data parallelism with split weights: FSDP2 holds them, and the program sees whole ones."""
