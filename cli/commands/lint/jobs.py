"""Turn the paths and options of `mstorch lint`, and each file's settings, into jobs for the engine."""

from __future__ import annotations

import functools
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from ...settings import dialect_options, find_settings, wanted_libraries
from ...transpiler.lint.engine import Job, Target
from ...transpiler.lint.selection import Choice, enabled_codes, selectors
from ...transpiler.sources.files import UsageError, is_excluded, is_python, list_tree
from ...transpiler.sources.ignored import ignored_paths
from ...transpiler.workspace import Options


@dataclass(frozen=True)
class Request:
    """What the command line says, which wins over the settings."""

    choice: Choice
    exclude: Sequence[str] = ()
    version: str | None = None
    mode: str | None = None


class _Settings:
    """One `[tool.mstorch]`. Its patterns are relative to its folder."""

    def __init__(self, file: Path, values: dict[str, Any], request: Request) -> None:
        def codes(key: str) -> list[str]:
            return selectors(values.get(key, ()), f"{file}: {key}")

        self._folder = file.parent
        self.exclude = [*request.exclude, *values.get("exclude", ())]
        libraries = frozenset(wanted_libraries(values.get("with-library", ()), self._folder))
        self.options = replace(dialect_options(request.version, request.mode, values), libraries=libraries)
        own = Choice(codes("select") if "select" in values else None, codes("extend-select"), codes("ignore"))
        self._codes = enabled_codes(own, request.choice)
        self._per_file = {
            pattern: tuple(selectors(ignored, f"{file}: per-file-ignores"))
            for pattern, ignored in values.get("per-file-ignores", {}).items()
        }

    def _matches(self, file: Path, patterns: Sequence[str]) -> bool:
        """Whether a pattern matches the file or a folder above it. `**/` may also stand for no folder."""
        if not patterns:
            return False
        path = PurePosixPath(os.path.relpath(file, self._folder))
        patterns = [*patterns, *(each.replace("**/", "") for each in patterns)]
        return any(is_excluded(each, patterns) for each in (path, *path.parents[:-1]))

    def codes(self, file: Path) -> frozenset[str]:
        """What is reported for the file."""
        if self._matches(file, self.exclude):
            return frozenset()
        ignored = tuple(code for each, codes in self._per_file.items() if self._matches(file, [each]) for code in codes)
        return frozenset(code for code in self._codes if not code.startswith(ignored)) if ignored else self._codes


class Planner:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._by_file: dict[Path, _Settings] = {}
        self._settings = functools.cache(self._find_settings)

    def _find_settings(self, folder: Path) -> _Settings:
        file, values = find_settings(folder) or (Path.cwd() / "pyproject.toml", {})
        if file not in self._by_file:
            self._by_file[file] = _Settings(file, values, self._request)
        return self._by_file[file]

    def jobs(self, paths: Sequence[Path]) -> Iterator[Job]:
        """Each folder is a tree of its own. A file is linted once, however often it is named."""
        seen: set[Path] = set()
        for folder in sorted((path for path in paths if path.is_dir()), key=lambda path: len(path.resolve().parts)):
            job = self._tree(folder)
            fresh = {path: target for path, target in job.targets.items() if job.root / path not in seen}
            seen.update(job.root / path for path in fresh)
            yield from [replace(job, targets=fresh)] if fresh else []
        singles: defaultdict[tuple[Path, Options], dict[PurePosixPath, Target]] = defaultdict(dict)
        for given in (path for path in paths if not path.is_dir()):
            if not given.is_file():
                raise UsageError(f"{given} is neither a file nor a folder")
            job = self.single(given)
            fresh = {path: each for path, each in job.targets.items() if job.root / path not in seen and each.codes}
            singles[job.root, job.options] |= fresh
        yield from (Job(root, targets, False, options) for (root, options), targets in singles.items() if targets)

    def single(self, given: Path) -> Job:
        """For one file, which need not exist."""
        file = given.parent.resolve() / given.name
        settings, root = self._settings(file.parent), _repository(file.parent)
        return Job(
            root, {PurePosixPath(file.relative_to(root)): Target(given, settings.codes(file))}, False, settings.options
        )

    def _tree(self, folder: Path) -> Job:
        root = folder.resolve()
        settings = self._settings(root)
        targets = {}
        tree = list_tree(root, settings.exclude)
        ignored = ignored_paths(tree)
        for path in tree.files:
            if path not in ignored and is_python(root, path):
                file = root / path
                targets[path] = Target(folder / path, self._settings(file.parent).codes(file))
        return Job(root, targets, True, settings.options)


def _repository(folder: Path) -> Path:
    """How far up imports are looked for."""
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), Path(folder.anchor))
