"""Keep out of git in the output what git ignores in the source, by rules that are not copied with it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from ..sources.files import RECORD_FOLDER, Tree
from ..sources.ignored import GITIGNORE, WHOLE_FOLDER, git, listed_by_git

_HEADING = b"# Ignored in the source by rules outside it\n"


def added_rules(gitignore: bytes) -> list[bytes]:
    return gitignore.rpartition(_HEADING)[2].splitlines(keepends=True) if _HEADING in gitignore else []


def ignore_rules(tree: Tree, earlier: Iterable[bytes] = ()) -> bytes:
    """Lines to add to the output's `.gitignore`. Earlier ones stay, since their files may be on another machine."""
    paths = (re.sub(rb"[\r\n]", b"?", re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", path)) for path in _lost(tree))
    lines = dict.fromkeys([*earlier, *(b"/" + path + b"\n" for path in paths)])
    return _HEADING + b"".join(lines) if lines else b""


def _lost(tree: Tree) -> list[bytes]:
    ignored = listed_by_git(tree.root)
    if not ignored:
        return []
    present = {*tree.files, *tree.links, *tree.folders} - tree.grafts.keys()
    if WHOLE_FOLDER in ignored:
        return [*(os.fsencode(path) for path in sorted(present) if len(path.parts) == 1), RECORD_FOLDER.encode()]
    top = next(each for each in (tree.root, *tree.root.parents) if (each / ".git").exists() or each == each.parent)
    copied = {tree.root / path for path in tree.files if path.name == GITIGNORE.name}
    fields = git(tree.root, "check-ignore", "-z", "--verbose", "--stdin", given=b"\0".join(ignored) + b"\0") or []
    return [
        path
        for rule_file, path in zip(fields[0::4], fields[3::4], strict=True)
        if top / os.fsdecode(rule_file) not in copied and PurePosixPath(os.fsdecode(path)) in present
    ]
