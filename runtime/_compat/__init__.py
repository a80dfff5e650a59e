"""Reflection, and MindSpore's minor top-level APIs."""
