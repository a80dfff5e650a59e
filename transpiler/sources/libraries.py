"""Find a library without importing it, and put its files into a project's tree."""

from __future__ import annotations

import contextlib
import importlib.metadata
import importlib.util
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...rules.checks.imports import MINDSPORE_LIBRARIES
from .files import Tree, UsageError, is_excluded, is_module

# Where packages lie in a folder that the user names: itself, a checkout, or an environment.
_SITES = ("", "src/", "lib/python*/site-packages/", "lib/python*/dist-packages/", "Lib/site-packages/")
# What an installer adds to a wheel's metadata. It tells of one machine, and would let pip uninstall the output.
_INSTALLERS_FILES = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json")

Wanted = Mapping[str, Path | None]  # by import name, where to look; None is the running environment


@dataclass(frozen=True)
class Library:
    name: str
    site: Path  # the folder that holds the package
    origin: Path  # that folder, or the wheel that was unpacked into it
    distribution: importlib.metadata.Distribution | None

    @property
    def description(self) -> str:
        return f"{self.name}{f' {self.distribution.version}' if self.distribution else ''}, from {self.origin}"

    def required(self) -> list[str]:
        """The other MindSpore libraries that it cannot do without."""
        lines = [line for line in getattr(self.distribution, "requires", None) or () if "extra" not in line]
        names = (re.split(r"[^\w-]", line)[0].replace("-", "_").lower() for line in lines)
        return [name for name in names if name in MINDSPORE_LIBRARIES]

    def files(self) -> Iterator[PurePosixPath]:
        """The package, and what was installed beside it. Links are followed, since some installers make only those."""

        def fail(error: OSError) -> None:
            raise error

        for folder, folders, names in os.walk(self.site / self.name, onerror=fail, followlinks=True):
            folders[:] = [name for name in folders if name not in ("__pycache__", ".git")]
            yield from (PurePosixPath(Path(folder, name).relative_to(self.site)) for name in names)
        for path in map(PurePosixPath, getattr(self.distribution, "files", None) or ()):
            top = PurePosixPath(path.parts[0])
            is_installers = top.suffix == ".dist-info" and path.name in _INSTALLERS_FILES
            is_elsewhere = path.is_absolute() or ".." in path.parts or top.suffix in (".data", ".pth")
            if not (top.name == self.name or is_installers or is_elsewhere or path.suffix == ".pyc"):
                yield path


@contextlib.contextmanager
def opened(wanted: Wanted) -> Iterator[list[Library]]:
    """The libraries, and those that they require if these lie in the same place. Wheels stay unpacked meanwhile."""
    with contextlib.ExitStack() as stack:
        found: dict[str, Library] = {}
        for name, place in wanted.items():
            places = [place] if place else [*filter(None, wanted.values()), None]
            if not (library := next(filter(None, (_find(name, each, stack) for each in places)), None)):
                raise UsageError(_not_found(name, place))
            found[name] = library
        pending = list(found.values())
        for library in pending:
            beside = library.origin if library.origin == library.site else library.origin.parent
            for name in library.required():
                if name not in found and (other := _find(name, beside if wanted.get(library.name) else None, stack)):
                    pending.append(found.setdefault(name, other))
                    wanted = {**wanted, name: wanted.get(library.name)}
        yield list(found.values())


def _not_found(name: str, place: Path | None) -> str:
    return (
        f"{f'{place} does not hold the package {name}' if place else f'{name} is not installed here'}; pass "
        f"--with-library {name}=PATH with a wheel (`pip download --no-deps {name}`), a folder of packages, or an "
        "environment"
    )


def _find(name: str, place: Path | None, stack: contextlib.ExitStack) -> Library | None:
    if place is None:
        spec = importlib.util.find_spec(name)  # which runs no code of a top-level package
        return _in_site(name, Path(spec.origin).parents[1]) if spec and spec.origin and spec.has_location else None
    place = Path(os.path.abspath(place))
    if place.is_file() and place.name.startswith("python"):
        place = place.parent.parent if place.parent.name in ("bin", "Scripts") else place.parent
    if place.is_file():
        return _in_wheel(name, place, stack)
    packages = [file.parent for site in _SITES for file in sorted(place.glob(f"{site}{name}/__init__.py"))]
    if packages or (place.name == name and (place / "__init__.py").is_file()):
        return _in_site(name, [*packages, place][0].parent)
    wheels = sorted(each for each in place.glob("*.whl") if each.name.lower().startswith(f"{name.lower()}-"))
    if len(wheels) > 1:
        raise UsageError(f"{place} holds {' and '.join(each.name for each in wheels)}; name one as {name}=WHEEL")
    return _in_wheel(name, wheels[0], stack) if wheels else None


def _in_site(name: str, site: Path, origin: Path | None = None) -> Library | None:
    if not (site / name / "__init__.py").is_file():
        return None
    metadata = sorted(site.glob("*.dist-info"), key=lambda each: not each.name.lower().startswith(name.lower()))
    distributions = map(importlib.metadata.Distribution.at, metadata)
    owners = (each for each in distributions if f"\n{name}/__init__.py," in f"\n{each.read_text('RECORD')}")
    return Library(name, site, origin or site, next(owners, None))


def _in_wheel(name: str, wheel: Path, stack: contextlib.ExitStack) -> Library | None:
    try:
        with zipfile.ZipFile(wheel) as archive:
            if f"{name}/__init__.py" not in archive.namelist():
                return None
            site = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mstorch-")))
            archive.extractall(site)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise UsageError(f"{wheel} is not a whole wheel ({error}); unpack a source archive, and name that") from None
    return _in_site(name, site, wheel)


def graft(tree: Tree, library: Library, exclude: Sequence[str]) -> list[PurePosixPath]:
    """Add the library's files to the tree. Gives those beside its package that yield to the project's own."""
    leaves = {*tree.files, *tree.links}
    taken = {*leaves, *tree.folders}
    if not taken.isdisjoint([PurePosixPath(library.name), PurePosixPath(f"{library.name}.py")]):
        raise UsageError(f"the source has its own {library.name}; drop --with-library, or --exclude that one")
    own_names = {path.stem for path in taken if len(path.parts) == 1}
    # A project's pattern such as `data` does not mean the library's subpackage.
    patterns = [pattern for pattern in exclude if pattern.removeprefix("./").startswith(f"{library.name}/")]
    folders, yielded = set(tree.folders), []
    for path in sorted(library.files()):
        parents = path.parents[:-1]
        if not (library.site / path).is_file() or any(is_excluded(each, patterns) for each in (path, *parents)):
            continue
        joins_package = is_module(path) and PurePosixPath(path.parts[0]).stem in own_names
        if path in taken or joins_package or not leaves.isdisjoint(parents):
            yielded.append(path)
            continue
        fresh = [folder for folder in reversed(parents) if folder not in folders]
        folders.update(fresh)
        tree.folders += fresh
        tree.files.append(path)
        tree.grafts |= dict.fromkeys([*fresh, path], library.site)
    return yielded
