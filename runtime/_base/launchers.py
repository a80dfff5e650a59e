"""This process's place among the ranks, as the launcher's environment gives it."""

from __future__ import annotations

import os
from dataclasses import dataclass

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Launch:
    launcher: str | None = None
    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int | None = 1  # None where the launcher does not say
    device_id: int | None = None  # the card that a rank-table script chose
    address: str | None = None
    port: int | None = None
    unset: tuple[str, ...] = ()  # the variables without which several ranks cannot meet
    is_scheduler: bool = False  # msrun starts the script once more, and that process is no rank
    knows_rank: bool = True


@dataclass(frozen=True)
class _Launcher:
    """The names of a launcher's variables. It has started this process if `size` and `sign` are set."""

    name: str
    rank: str
    size: str
    local_rank: str
    local_size: str = ""
    sign: str = ""
    device_id: str = ""
    address: str = "MASTER_ADDR"
    port: str = "MASTER_PORT"

    def is_present(self) -> bool:
        return all(os.environ.get(name) for name in (self.size, self.sign) if name)


TORCHRUN = "torchrun"
# Innermost first: each may run under those below it, and inherits their variables.
_PROGRAMS = (
    _Launcher(TORCHRUN, "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", sign="TORCHELASTIC_RUN_ID"),
    _Launcher(
        "msrun", "MS_NODE_ID", "MS_WORKER_NUM", "DEVICE_ID",
        sign="MS_ROLE", address="MS_SCHED_HOST", port="MS_SCHED_PORT",
    ),
    _Launcher(
        "Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
        "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE",
    ),
    _Launcher("MPICH", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", sign="MPI_LOCALRANKID"),
)  # fmt: skip
# A batch script has SLURM_NTASKS too, however few processes it starts. Only srun sets the size of a step.
_SLURM = _Launcher("Slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID")
_SCRIPTS = (
    _Launcher("a script that sets WORLD_SIZE", "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"),
    _Launcher("a script that sets RANK_SIZE", "RANK_ID", "RANK_SIZE", "DEVICE_ID", device_id="DEVICE_ID"),
)


def current_launch() -> Launch:
    """One process that no launcher started is rank 0 of 1."""
    for launcher in _PROGRAMS:
        if launcher.is_present():
            return _read(launcher)
    # A script that srun starts may start more ranks. One that calls srun only passes its own variables down.
    found = [_read(launcher) for launcher in (_SLURM, *_SCRIPTS) if launcher.is_present()]
    return max(found, key=lambda launch: launch.size, default=Launch(local_rank=_number("LOCAL_RANK") or 0))


def _number(name: str) -> int | None:
    text = os.environ.get(name, "").strip()
    return int(text) if text.isdecimal() else None


def _read(launcher: _Launcher) -> Launch:
    rank, size = _number(launcher.rank), _number(launcher.size) or 1
    address, port = os.environ.get(launcher.address) or None, _number(launcher.port)
    needed = {launcher.rank: rank, launcher.address: address, launcher.port: port}
    local_rank, local_size = _number(launcher.local_rank), _number(launcher.local_size)
    if local_size is None and (size == 1 or address in _LOOPBACK):
        local_rank, local_size = rank, size
    return Launch(
        launcher=launcher.name,
        rank=rank or 0,
        size=size,
        local_rank=min(local_rank or 0, rank or 0),  # a script's DEVICE_ID need not start at 0
        local_size=local_size,
        device_id=_number(launcher.device_id),
        address=address,
        port=port,
        unset=tuple(name for name, value in needed.items() if value is None and size > 1),
        knows_rank=rank is not None,
        is_scheduler=launcher.sign == "MS_ROLE" and os.environ["MS_ROLE"] == "MS_SCHED",
    )
