"""The semi-automatic and automatic modes: one global program, of which each rank stores and computes a part.

Importing DTensor takes most of a second, so the rest of the runtime imports this package only in these modes.
"""
