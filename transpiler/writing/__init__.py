"""Convert a whole tree on disk, and report on it."""
