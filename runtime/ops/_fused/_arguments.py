"""Refusal of the arguments whose meaning MindSpore does not document."""

from __future__ import annotations

from ..._base.unsupported import reject


def reject_given(api: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            reject(f"{api}({name}=...)")
