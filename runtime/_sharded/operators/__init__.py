"""The signatures of torch's functions, by family. Importing this registers them."""

from . import lookups, losses, neural, products, reductions, shapes
from .elementwise import BINARY_OPERATORS, rule_for, rule_for_writing

__all__ = ["BINARY_OPERATORS", "rule_for", "rule_for_writing"]
