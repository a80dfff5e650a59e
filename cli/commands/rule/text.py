"""A lint rule as Markdown, for `mstorch rule` and docs/rules.md alike."""

from __future__ import annotations

from ...rules.interface.linting import Rule


def explanation(rule: Rule, heading: str) -> str:
    sections = rule.sections
    parts = [f"{heading} {rule.code} {rule.name}", sections["Summary"], sections["Details"]]
    if not rule.is_default:
        parts.append(f"Off by default. Turn it on with `--extend-select {rule.code}`.")
    parts += [f"{title}:\n\n```python\n{sections[title]}\n```" for title in ("Bad", "Good") if title in sections]
    parts += [f"{title}: {sections[title]}" for title in ("Fix", "Source") if title in sections]
    return "\n\n".join(filter(None, parts))
