"""The options that an output's record keeps, and that an update repeats."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from ...settings import wanted_libraries
from ...transpiler.writing.record import Choices
from ...transpiler.writing.update import last_record


def chosen(
    output: Path,
    update: bool,
    exclude: Sequence[str],
    libraries: Sequence[str],
    version: str | None,
    mode: str | None,
    standalone: bool,
    fuse: bool | None,
) -> Choices:
    """In an update, patterns add to the recorded ones, and any other option replaces its recorded value."""
    earlier = last_record(output).choices if update else Choices()
    wanted = wanted_libraries(earlier.with_library, output) | wanted_libraries(libraries, Path())
    return Choices(
        list(dict.fromkeys([*earlier.exclude, *exclude])),
        version or earlier.mindspore_version,
        mode or earlier.mindspore_mode,
        [
            f"{name}={Path(os.path.relpath(place, output)).as_posix()}" if place else name
            for name, place in wanted.items()
        ],
        standalone or earlier.standalone,
        earlier.fuse if fuse is None else "on" if fuse else "off",
    )
