"""API tables, rewrites, and the interface that they are written to."""
