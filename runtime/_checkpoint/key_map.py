"""Rename a checkpoint's keys by a JSON file of the user's."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from .loading import MismatchError
from .stored import CheckpointError, Contents

KeyMap = dict[str, str | None]  # `*` stands for any text, on both sides; None drops the key


def read_key_map(file: Path) -> KeyMap:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
            raise ValueError(f"it has {', '.join(repeated)} twice")
        return dict(pairs)

    try:
        found = json.loads(file.read_bytes(), object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise CheckpointError(f"{file} is not a key map in JSON: {error}") from None
    if not isinstance(found, dict):
        raise CheckpointError(f'{file} must be one JSON object, as in {{"norm.weight": "norm.gamma"}}')
    for old, new in found.items():
        if new is not None and not (isinstance(new, str) and new and new.count("*") in (0, old.count("*"))):
            raise CheckpointError(f"{file}: {old} needs null, or a name with as many * as it has or none, not {new!r}")
    return found


def renamed(contents: Contents, key_map: KeyMap) -> Contents:
    """A key's own entry comes before the patterns, and of those the first."""
    patterns = {old: re.compile("(.*)".join(map(re.escape, old.split("*")))) for old in key_map if "*" in old}
    sources: defaultdict[str, list[str]] = defaultdict(list)
    used: set[str] = set()
    for key in contents:
        matches = {old: found.groups() for old, pattern in patterns.items() if (found := pattern.fullmatch(key))}
        matches = {key: (), **matches} if key in key_map else matches
        used.update(matches)
        old = next(iter(matches), None)
        if old is None:
            sources[key].append(key)
        elif (new := key_map[old]) is not None:
            first, *rest = new.split("*")
            sources[first + "".join(text + part for text, part in zip(matches[old], rest, strict=False))].append(key)
    faults = [f"{old} matches no key" for old in key_map if old not in used]
    faults += [f"{' and '.join(keys)} both become {new}" for new, keys in sources.items() if len(keys) > 1]
    if faults:
        raise MismatchError("; ".join(faults))
    return {new: contents[key] for new, (key,) in sources.items()}
