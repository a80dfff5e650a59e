"""Keep out of git in the output what git ignores in the source, by rules that are not copied with it."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path, PurePosixPath

from ..sources.files import Tree

GITIGNORE = PurePosixPath(".gitignore")
_HEADING = b"# Ignored in the source by rules outside it\n"


def _git(folder: Path, *arguments: str, given: bytes = b"") -> list[bytes]:
    """Nothing outside a repository, or without git."""
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        return subprocess.run(command, cwd=folder, input=given, capture_output=True).stdout.split(b"\0")[:-1]
    except FileNotFoundError:
        return []


def ignore_rules(tree: Tree) -> bytes:
    """Lines to add to the output's `.gitignore`."""
    ignored = _git(tree.root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    if not ignored:
        return b""
    present = {*tree.files, *tree.links, *tree.folders}
    if b"./" in ignored:
        ignored = [os.fsencode(path) for path in sorted(present) if len(path.parts) == 1]
    top = next(each for each in (tree.root, *tree.root.parents) if (each / ".git").exists() or each == each.parent)
    copied = {tree.root / path for path in tree.files if path.name == GITIGNORE.name}
    fields = _git(tree.root, "check-ignore", "-z", "--verbose", "--stdin", given=b"\0".join(ignored) + b"\0")
    lost = [
        path
        for rule_file, path in zip(fields[0::4], fields[3::4], strict=True)
        if top / os.fsdecode(rule_file) not in copied and PurePosixPath(os.fsdecode(path)) in present
    ]
    lines = [b"/" + re.sub(rb"[\r\n]", b"?", re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", path)) + b"\n" for path in lost]
    return _HEADING + b"".join(lines) if lines else b""
