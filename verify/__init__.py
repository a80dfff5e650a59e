"""Compare a model under MindSpore with its conversion."""
