"""Which file an import statement means. One tree can hold hundreds of packages named `src`."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

Parts = tuple[str, ...]

# Libraries that never hand out a MindSpore value of their own. Any other unresolved import might.
FOREIGN_LIBRARIES = sys.stdlib_module_names | {
    "PIL", "albumentations", "cv2", "easydict", "h5py", "imageio", "jieba", "librosa", "lmdb", "matplotlib", "moxing",
    "networkx", "nibabel", "nltk", "numpy", "onnx", "onnxruntime", "pandas", "pycocotools", "pytest", "regex",
    "requests", "scipy", "sentencepiece", "shapely", "six", "skimage", "sklearn", "soundfile", "tensorflow", "tqdm",
    "yaml",
}  # fmt: skip
TORCH_LIBRARIES = frozenset({"deepspeed", "mstorch", "timm", "torch", "torchvision"})


def readable_name(path: PurePosixPath) -> str:
    """The path as it reads in UTF-8, if the locale could not decode it."""
    return str(path).encode(errors="surrogateescape").decode(errors="surrogateescape")


def module_key(path: PurePosixPath) -> Parts:
    """`a/b.py` and `a/b/__init__.py` are both `("a", "b")`."""
    path = _as_imported(path)
    return path.parent.parts if path.stem == "__init__" else (*path.parent.parts, path.stem)


def _as_imported(path: PurePosixPath) -> PurePosixPath:
    return path if str(path).isascii() else PurePosixPath(readable_name(path))


class Layout:
    def __init__(self, paths: Iterable[PurePosixPath], root_name: str = "") -> None:
        self.root_name = root_name
        self.files: dict[Parts, PurePosixPath] = {}
        for path in sorted(paths, key=lambda path: path.stem == "__init__"):
            self.files[module_key(path)] = path
        self.keys = {key[:end] for key in self.files for end in range(len(key) + 1)}
        self._by_last_part: defaultdict[str, list[Parts]] = defaultdict(list)
        for key in sorted(self.keys - {()}):
            self._by_last_part[key[-1]].append(key)

    def find(self, importer: PurePosixPath, module: str, level: int = 0) -> Parts | None:
        """The module or folder that `from <dots><module> import ...` names, if it is in the tree."""
        folder = _as_imported(importer).parent.parts
        parts = tuple(filter(None, module.split(".")))
        if level:
            key = folder[: len(folder) - level + 1] + parts
            return key if level - 1 <= len(folder) and key in self.keys else None
        if parts[0] == "mindspore":
            return None
        is_library = parts[0] in FOREIGN_LIBRARIES or parts[0] in TORCH_LIBRARIES
        for end in range(len(folder), -1, -1):
            # Only a script's own folder comes before the installed libraries.
            shadows = end == len(folder) and not self._is_package(folder) and (*folder, *parts) in self.files
            key = folder[:end] + parts
            if key in self.keys and key != module_key(importer) and (shadows or not is_library):
                return key
        if parts[0] == self.root_name and parts[1:] in self.keys:
            return parts[1:]
        return None if is_library else self._nearest(folder, parts)

    def holds(self, importer: PurePosixPath, module: str) -> bool:
        """Whether the module's library is in the tree, rather than a script or a plain folder that has its name."""
        top = self.find(importer, module.partition(".")[0])
        return (top is not None and self._is_package(top)) or ("." in module and bool(self.find(importer, module)))

    def _is_package(self, key: Parts) -> bool:
        return key in self.files and self.files[key].stem == "__init__"

    def _nearest(self, folder: Parts, parts: Parts) -> Parts | None:
        """Scripts often extend `sys.path`. Take the closest match, if there is just one."""

        def shared(key: Parts) -> int:
            return next(
                (i for i, (a, b) in enumerate(zip(key, folder, strict=False)) if a != b), min(len(key), len(folder))
            )

        matches = [key for key in self._by_last_part.get(parts[-1], ()) if key[-len(parts) :] == parts]
        closest = max(map(shared, matches), default=0)
        best = [key for key in matches if shared(key) == closest]
        return best[0] if len(best) == 1 else None
