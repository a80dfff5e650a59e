"""`ModelCheckpoint`: save during a run, under MindSpore's file names."""

from __future__ import annotations

import dataclasses
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from .._base.unsupported import reject
from .._checkpoint import save_checkpoint
from .._checkpoint.redundancy import own_share
from ._callback import Callback, RunContext, step_in_epoch
from ._kept_files import CheckpointManager

__all__ = ["CheckpointConfig", "ModelCheckpoint"]

_COUNTERS = ("epoch_num", "step_num")
_BREAKPOINT = "_breakpoint.ckpt"


@dataclasses.dataclass
class CheckpointConfig:
    """Steps win over seconds, and a count of files to keep over minutes."""

    save_checkpoint_steps: int | None = 1
    save_checkpoint_seconds: int | None = 0
    keep_checkpoint_max: int | None = 5
    keep_checkpoint_per_n_minutes: int | None = 0
    integrated_save: bool = True
    async_save: bool | str = False
    saved_network: torch.nn.Module | None = None
    append_info: list[Any] | None = None
    enc_key: bytes | None = None
    enc_mode: str = "AES-GCM"
    exception_save: bool = False
    crc_check: bool = False
    remove_redundancy: bool = False
    format: str = "ckpt"

    def __post_init__(self) -> None:
        # Refused here, rather than after the hours that lead to the first save.
        if self.enc_key is not None:
            reject("CheckpointConfig with `enc_key`")
        limits = [value for key, value in self.get_checkpoint_policy().items() if key != "saved_network"]
        if not any(limits) or any(limit and limit < 0 for limit in limits):
            raise ValueError("CheckpointConfig needs a positive interval or number of files, and no negative one")
        if self.save_checkpoint_steps:
            self.save_checkpoint_seconds = None
        if self.keep_checkpoint_max:
            self.keep_checkpoint_per_n_minutes = None
        elif not self.keep_checkpoint_per_n_minutes:
            self.keep_checkpoint_max = 1
        self.append_dict: dict[str, Any] = {name: 0 for name in _COUNTERS if name in (self.append_info or ())}
        for item in self.append_info or ():
            if isinstance(item, dict):
                self.append_dict |= item
            elif item not in _COUNTERS:
                raise ValueError(f"`append_info` holds 'epoch_num', 'step_num' or a dict, not {item!r}")

    def get_checkpoint_policy(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key.startswith(("save", "keep"))}


def _unused_prefix(directory: Path, prefix: str, of_breakpoints: bool = False) -> str:
    """`prefix`, or `prefix_N` where earlier runs have left their files."""
    pattern = re.compile(rf"{re.escape(prefix)}(?:[\W_](\d+))?-.*\.(?:ckpt|safetensors)")
    names = (path.name for path in directory.iterdir() if path.name.endswith(_BREAKPOINT) == of_breakpoints)
    runs = [int(found[1] or 0) for name in names if (found := pattern.fullmatch(name))]
    return f"{prefix}_{max(runs) + 1}" if runs else prefix


def _made(directory: str | os.PathLike[str]) -> Path:
    path = Path(directory).resolve()
    path.mkdir(parents=True, exist_ok=True)
    return path


class ModelCheckpoint(Callback):
    """Writes `PREFIX-EPOCH_STEP.ckpt`. An old file goes only once the new one is complete."""

    def __init__(
        self,
        prefix: str | Callable[[Any], str] = "CKP",
        directory: str | os.PathLike[str] | Callable[[Any], str] | None = None,
        config: CheckpointConfig | None = None,
    ) -> None:
        if not callable(prefix) and "/" in prefix:
            raise ValueError(f"`prefix` is part of a file name, and cannot hold a slash: {prefix!r}")
        self._config = config or CheckpointConfig()
        self._given_prefix = prefix
        self._directory_func = directory if callable(directory) else None
        self._directory = str(_made("." if directory is None or callable(directory) else directory))
        self._prefix = "" if callable(prefix) else prefix
        if not callable(prefix) and not callable(directory):
            self._prefix = _unused_prefix(Path(self._directory), prefix)
        self._latest_ckpt_file_name = ""
        self._last_triggered_step = 0
        self._manager = CheckpointManager(self._config.format)
        # Subclasses build their own saving from these.
        self._init_time = self._last_time = self._last_time_for_keep = time.time()
        self._append_dict = dict(self._config.append_dict)
        self._append_epoch_num, self._append_step_num = (self._append_dict.get(name, 0) for name in _COUNTERS)
        self._prefix_func = prefix if callable(prefix) else None
        self._graph_saved = self._need_flush_from_cache = False

    @property
    def latest_ckpt_file_name(self) -> str:
        return self._latest_ckpt_file_name

    def step_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        if callable(self._given_prefix):
            self._prefix = self._given_prefix(state)
        if self._directory_func:
            self._directory = str(_made(self._directory_func(state)))
        self._save_ckpt(state)

    def end(self, run_context: RunContext) -> None:
        self._save_ckpt(run_context.original_args(), True)

    def _check_save_ckpt(self, cb_params: Any, force_to_save: bool) -> bool:
        if steps := self._config.save_checkpoint_steps:
            return bool(force_to_save or cb_params.cur_step_num >= self._last_triggered_step + steps)
        seconds = self._config.save_checkpoint_seconds
        if is_due := bool(seconds and (force_to_save or time.time() - self._last_time > seconds)):
            self._last_time = time.time()
        return is_due

    def _save_ckpt(self, cb_params: Any, force_to_save: bool = False) -> None:
        if cb_params.cur_step_num == self._last_triggered_step or not self._check_save_ckpt(cb_params, force_to_save):
            return
        place = "" if callable(self._given_prefix) else f"-{cb_params.cur_epoch_num}_{step_in_epoch(cb_params)}"
        path = Path(self._directory, f"{self._prefix}{place}.{self._config.format}")
        outdated = self._outdated_files()
        saved = self._config.saved_network
        self._write(cb_params.train_network if saved is None else saved, path, cb_params, cb_params.cur_step_num)
        for old in set(outdated) - {str(path)}:
            self._manager.remove_ckpoint_file(old)
        self._last_triggered_step = cb_params.cur_step_num
        self._latest_ckpt_file_name = str(path)

    def _write(self, network: torch.nn.Module, path: Path, state: Any, step: int) -> None:
        config = self._config
        self._append_dict_content(state.cur_epoch_num, step)
        options: dict[str, Any] = {"crc_check": config.crc_check, "format": config.format}
        if config.remove_redundancy:
            options["choice_func"] = own_share(network)
        options["remove_redundancy"] = config.remove_redundancy
        is_whole = config.integrated_save and not config.remove_redundancy
        save_checkpoint(network, str(path), is_whole, config.async_save, self._append_dict, **options)

    def _append_dict_content(self, epoch_num: int, step_num: int) -> None:
        counts = {"epoch_num": self._append_epoch_num + epoch_num, "step_num": self._append_step_num + step_num}
        self._append_dict.update({name: count for name, count in counts.items() if name in self._append_dict})

    def _outdated_files(self) -> list[str]:
        """What the next file replaces: the oldest one, or all but the first of the last minutes."""
        self._manager.update_ckpoint_filelist(self._directory, self._prefix)
        if most := self._config.keep_checkpoint_max:
            return self._manager.ckpoint_filelist[:1] if self._manager.ckpoint_num >= most else []
        return self._manager.since(time.time() - 60 * (self._config.keep_checkpoint_per_n_minutes or 0))[1:]

    def _save_after_failure(self, state: Any) -> None:
        if not (self._config.exception_save and state.cur_step_num):
            return
        given = self._prefix if callable(self._given_prefix) else self._given_prefix
        prefix, step = _unused_prefix(Path(self._directory), given, of_breakpoints=True), step_in_epoch(state)
        path = Path(self._directory, f"{prefix}-{state.cur_epoch_num}_{step}{_BREAKPOINT}")
        self._write(state.train_network, path, state, step)
