"""Gradient functions, and the reduction of their results over ranks."""
