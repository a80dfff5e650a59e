"""Structural rewrites, one per file. Each module is found by itself."""
