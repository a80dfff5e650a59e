"""Which files of a tree git ignores, or would ignore once the tree is in a repository."""

from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from .files import Tree

GITIGNORE = PurePosixPath(".gitignore")
WHOLE_FOLDER = b"./"


def git(folder: Path, *arguments: str, given: bytes = b"") -> list[bytes] | None:
    """The fields that a command with `-z` prints. None if it fails, as outside a repository or without git."""
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, input=given, capture_output=True)
    except FileNotFoundError:
        return None
    return None if done.returncode else done.stdout.split(b"\0")[:-1]


def listed_by_git(folder: Path) -> list[bytes] | None:
    """The ignored files and folders in it, or `WHOLE_FOLDER` alone."""
    listed = git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    # Below an ignored folder, some versions of git fail or list nothing.
    if (
        not listed
        and not os.path.lexists(folder / ".git")
        and git(folder, "check-ignore", "-z", "--stdin", given=b".\0")
    ):
        return [WHOLE_FOLDER]
    return listed


def ignored_paths(tree: Tree) -> set[PurePosixPath]:
    """A tree that is ignored as a whole is no part of the repository around it, so only its own rules count."""
    repositories = [each for each in tree.folders if os.path.lexists(tree.root / each / ".git")]
    ignored: set[PurePosixPath] = set()
    for top in (PurePosixPath(), *repositories):
        listed = listed_by_git(tree.root / top)
        if listed is None or WHOLE_FOLDER in listed:
            ignored |= _by_own_rules(tree, top)
        else:
            ignored.update(top / os.fsdecode(path) for path in listed)
    for path in (*tree.folders, *tree.files, *tree.links) if ignored else ():  # each folder comes after its parent
        if path.parent in ignored:
            ignored.add(path)
    return ignored


def _by_own_rules(tree: Tree, top: PurePosixPath) -> set[PurePosixPath]:
    files = [path for path in tree.files if path.name == GITIGNORE.name and path.is_relative_to(top)]
    rules = {file.parent: _rules(tree.root / file) for file in files}

    def is_ignored(path: PurePosixPath, end: str) -> bool:
        verdicts = (rules[each](f"{path.relative_to(each)}{end}") for each in path.parents if each in rules)
        return next((verdict for verdict in verdicts if verdict is not None), False)

    kinds = ((tree.folders, "/"), (tree.files, ""), (tree.links, "")) if rules else ()
    return {path for paths, end in kinds for path in paths if is_ignored(path, end)}


def _rules(file: Path) -> Callable[[str], bool | None]:
    """Whether the file's last matching line ignores a path. Like git, it passes over what it cannot read."""
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    with contextlib.suppress(OSError):
        for line in file.read_text("utf-8-sig", "surrogateescape").splitlines():
            with contextlib.suppress(ValueError):
                patterns += GitIgnoreSpec.from_lines([line]).patterns
    spec = GitIgnoreSpec(patterns)
    return lambda path: spec.check_file(path).include
