"""Seeded MindSpore programs, which run under real MindSpore and converted. See docs/accuracy.md."""
