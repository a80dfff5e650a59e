"""`Module`, and what wraps its calls."""
