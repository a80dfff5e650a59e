"""Stand-ins for the tools around MindSpore: its profiler, and the libraries of Huawei's cloud."""

from __future__ import annotations

import importlib
import os
from pathlib import Path
from typing import Any

import torch

from .._base.devices import local_rank, notice
from .._base.unsupported import unsupported

__all__ = ["Profiler", "import_if_present", "run_check"]


def import_if_present(name: str) -> Any:
    """The module, or where it is not installed a stand-in that fails once it is used."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name.partition(".")[0]:
            raise
        return unsupported(name)


def run_check() -> None:
    square = torch.tensor(3.0) ** 2
    print(f"PyTorch {torch.__version__} works on {square.device}: 3 x 3 = {square.item():g}")


class Profiler:
    """Records with `torch.profiler`. Each span from `start` to `stop` becomes one Chrome trace in `output_path`."""

    def __init__(
        self, output_path: str | os.PathLike[str] = "./data", start_profile: bool = True, **detail: Any
    ) -> None:
        self._folder = Path(output_path)
        self._running: torch.profiler.profile | None = None
        self._spans = 0
        if start_profile:
            self.start()

    def start(self) -> None:
        if self._running is None:
            self._running = torch.profiler.profile()
            self._running.start()

    def step(self) -> None:
        if self._running is not None:
            self._running.step()

    def stop(self) -> None:
        if self._running is None:
            return
        finished, self._running, self._spans = self._running, None, self._spans + 1
        finished.stop()
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / f"rank{local_rank()}.{self._spans}.pt.trace.json"
        finished.export_chrome_trace(str(path))
        notice(f"wrote the profile {path}")

    def analyse(self, **detail: Any) -> None:
        self.stop()
