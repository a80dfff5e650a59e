"""Record the modules and names that MindSpore has, for import probes and the rules on removed APIs: `make oracle`."""

import contextlib
import importlib
import pkgutil
import sys
import types
from pathlib import Path

import mindspore

TARGET = Path(__file__).resolve().parents[1] / "rules" / "checks" / "mindspore_names.txt"
# Programs and build scripts, which are listed but not imported.
TOOLS = tuple(
    f"mindspore.{name}." for name in ("lib", "ops_generate", "parallel.cluster", "profiler", "run_check", "tools")
)
# Private packages of kernels and of the compiler, with thousands of names that no program imports.
OPAQUE = {"_akg", "_extends", "_grad_experimental", "_op_impl", "_profiler", "_vmap"}
HEADER = f"""\
# Recorded from MindSpore {mindspore.__version__} by scripts/record_names.py. Each line is a module, then its names.
# `name=path` is a module under another name, and `*` means that the names are unknown.
"""


def is_public(path):
    return not any(part.startswith("_") for part in path.split("."))


def is_opaque(path):
    return not OPAQUE.isdisjoint(path.split("."))


def modules_on_disk(folder, package):
    """Folders without `__init__.py` count too."""
    names = {each.name for each in pkgutil.iter_modules([str(folder)]) if not each.name.startswith("lib")}
    names |= {each.name for each in folder.iterdir() if each.name.isidentifier() and any(each.glob("**/*.py"))}
    for name in sorted(names):
        yield f"{package}.{name}"
        if not is_opaque(name) and (folder / name).is_dir():
            yield from modules_on_disk(folder / name, f"{package}.{name}")


def forwarded(path, module):
    """What a module that has moved still hands on from its namesake."""
    tail = "." + path.rpartition(".")[2]
    namesakes = [
        each for name, each in list(sys.modules.items()) if name.startswith("mindspore") and name.endswith(tail)
    ]
    names = {name for each in namesakes if each is not module for name in vars(each)}
    return {name: getattr(module, name) for name in names if hasattr(module, name)}


def names_of(path):
    module = sys.modules.get(path)
    if module is None or is_opaque(path):
        return ["*"]
    members = dict(vars(module))
    if "__getattr__" in members or hasattr(type(module), "__getattr__"):
        members |= forwarded(path, module) or {"*": None}
    words = []
    for name, value in sorted(members.items()):
        target = value.__name__ if isinstance(value, types.ModuleType) else ""
        if target != f"{path}.{name}" and not name.endswith("__"):
            words.append(f"{name}={target}" if target.partition(".")[0] == "mindspore" else name)
    return words


def main():
    paths = {"mindspore", *modules_on_disk(Path(mindspore.__file__).parent, "mindspore")}
    for path in sorted(path for path in paths if is_public(path) and not path.startswith(TOOLS)):
        with contextlib.suppress(ImportError):
            importlib.import_module(path)
    paths |= {path for path in sys.modules if path.startswith("mindspore.") and not is_opaque(path.rpartition(".")[0])}
    TARGET.write_text(HEADER + "".join(" ".join([path, *names_of(path)]) + "\n" for path in sorted(paths)))


if __name__ == "__main__":
    main()
