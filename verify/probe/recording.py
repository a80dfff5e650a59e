"""What MindSpore did, as a file: a zip archive of `manifest.json` and plain `.npy` arrays, with no pickle."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import json
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .request import Request, VerifyError

FORMAT_VERSION = 1
_MANIFEST = "manifest.json"

Array = np.ndarray[Any, Any]


class Value(NamedTuple):
    """A tensor in the archive. NumPy has no bfloat16, so that is stored as float32."""

    member: str
    dtype: str


@dataclass
class Module:
    type: str
    location: str | None
    settings: dict[str, float]


@dataclass
class Weight:
    module: str
    name: str  # as in a checkpoint
    trainable: bool
    value: Value
    load_fault: str | None = None
    after_forward: Value | None = None  # if the forward pass changed it
    gradient: Value | None = None
    after_steps: Value | None = None


@dataclass
class Call:
    module: str
    caller: str | None
    site: str | None
    start: int  # on a clock that ticks as each call starts or ends
    end: int = 0
    inputs: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    # By "input N" or "output N"; one that is absent is zero. None if they could not be observed.
    gradients: dict[str, Value] | None = None


@dataclass
class Manifest:
    request: Request
    framework: str
    modules: dict[str, Module] = field(default_factory=dict)
    weights: dict[str, Weight] = field(default_factory=dict)
    inputs: list[Value] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)  # as they start, so the model's own is first
    input_gradients: dict[str, Value] = field(default_factory=dict)
    learning_rate: float = 0.0
    step_outputs: list[list[Value]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Archive:
    def __init__(self, archive: zipfile.ZipFile, path: Path) -> None:
        self._zip, self._path = archive, path
        self._members = set(archive.namelist())

    def add(self, array: Array, dtype: str) -> Value:
        """One module's output is the next one's input, so equal arrays are stored once."""
        array = np.asarray(array, order="C")
        digest = hashlib.sha1(f"{array.dtype}{array.shape}".encode(), usedforsecurity=False)
        digest.update(array.data)
        member = f"{digest.hexdigest()[:20]}.npy"
        if member not in self._members:
            self._members.add(member)
            with self._zip.open(zipfile.ZipInfo(member), "w", force_zip64=array.nbytes > 1 << 30) as file:
                np.save(file, array, allow_pickle=False)
        return Value(member, dtype)

    def array(self, value: Value) -> Array:
        with _reading(self._path), self._zip.open(value.member) as file:
            array: Array = np.lib.format.read_array(file, allow_pickle=False)
            if array.dtype.kind not in "biufc":
                raise ValueError(f"{value.member} does not hold numbers")
            return array

    def write_manifest(self, manifest: Manifest) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION, **dataclasses.asdict(manifest)})
        self._zip.writestr(zipfile.ZipInfo(_MANIFEST), text, zipfile.ZIP_DEFLATED)

    def read_manifest(self) -> Manifest:
        with _reading(self._path):
            fields = json.loads(self._zip.read(_MANIFEST))
            if (version := fields.pop("format_version")) != FORMAT_VERSION:
                raise VerifyError(
                    f"{self._path} has format version {version}, and this mstorch reads version {FORMAT_VERSION}. "
                    "Use the same release on both machines."
                )
            return _manifest(fields)


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except VerifyError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy have a dozen kinds between them
        raise VerifyError(f"{path} is damaged, or is not a recording of `mstorch verify`: {error}") from None


@contextlib.contextmanager
def create(path: Path) -> Iterator[Archive]:
    with zipfile.ZipFile(path, "w") as archive:
        yield Archive(archive, path)


@contextlib.contextmanager
def read(path: Path) -> Iterator[Archive]:
    with _reading(path):
        archive = zipfile.ZipFile(path)
    with archive:
        yield Archive(archive, path)


def _manifest(fields: dict[str, Any]) -> Manifest:
    def values(items: list[Any]) -> list[Value]:
        return [Value(*item) for item in items]

    def table(items: dict[str, Any]) -> dict[str, Value]:
        return {key: Value(*item) for key, item in items.items()}

    manifest = Manifest(**fields)
    manifest.request = Request(**fields["request"])
    manifest.modules = {path: Module(**module) for path, module in fields["modules"].items()}
    for key, weight in list(fields["weights"].items()):
        tensors = table({name: item for name, item in weight.items() if isinstance(item, list)})
        manifest.weights[key] = Weight(**{**weight, **tensors})
    manifest.inputs, manifest.input_gradients = values(fields["inputs"]), table(fields["input_gradients"])
    manifest.step_outputs = [values(outputs) for outputs in fields["step_outputs"]]
    manifest.calls = [Call(**call) for call in fields["calls"]]
    for call in manifest.calls:
        call.inputs, call.outputs = values(call.inputs), values(call.outputs)
        call.gradients = call.gradients and table(call.gradients)
    if not manifest.calls[0].outputs or any(call.module not in manifest.modules for call in manifest.calls):
        raise ValueError("its calls do not fit its modules")
    return manifest
