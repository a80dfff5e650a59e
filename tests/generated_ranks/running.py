"""Convert a program, and run it in processes that are forked from this warm one."""

import contextlib
import datetime
import faulthandler
import gc
import importlib
import io
import json
import multiprocessing
import multiprocessing.connection
import os
import runpy
import sys
import tempfile
import time
import traceback
from pathlib import Path
from unittest import mock

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor

from mstorch.transpiler.rewriting.convert import Options
from mstorch.transpiler.writing.tree import convert_path

FORK = multiprocessing.get_context("fork")
_GRACE_SECONDS = 0.5  # for the other rank to report an error of its own


class RunFailed(Exception):
    pass


def convert(source, folder):
    """Write `folder/mindspore` and its conversion `folder/torch`, as `mstorch convert` does."""
    (folder / "mindspore").mkdir(parents=True)
    (folder / "mindspore" / "main.py").write_text(source)
    report = convert_path(folder / "mindspore", folder / "torch", Options(), mock.Mock())
    if report.needs_hand:
        _, finding = report.with_severity("error", "todo")[0]
        raise RunFailed(f"{folder.name}/mindspore/main.py:{finding.line} does not convert: {finding.message}")
    return folder / "torch" / "main.py"


def warm_up(source):
    """Do once what each forked process would repeat."""
    torch.set_num_threads(1)
    for name in ("torch._dynamo", "torch.distributed.fsdp", "mstorch.runtime.nn", "mstorch.runtime.communication"):
        importlib.import_module(name)
    with tempfile.TemporaryDirectory() as folder:
        convert(source, Path(folder))
    gc.freeze()


def _run_script(script):
    sys.path.insert(0, str(script.parent))
    sys.argv = [str(script)]
    with contextlib.redirect_stdout(io.StringIO()):  # the notes, which would bury a traceback in the log
        return runpy.run_path(str(script), run_name="__main__")


def _alone(script):
    notes = _run_script(script)["notes"]
    assert not dist.is_initialized(), "the one-process form must not communicate"
    return notes


def _as_rank(script, rank, store, environment, is_split, seconds):
    os.environ.update(environment, LOCAL_RANK=str(rank), GLOO_SOCKET_IFNAME="lo")
    timeout = datetime.timedelta(seconds=2 * seconds)
    dist.init_process_group("gloo", store=dist.FileStore(str(store), 2), rank=rank, world_size=2, timeout=timeout)
    names = _run_script(script)
    if is_split:
        assert any(isinstance(p, DTensor) for p in names["trained"].parameters()), "no weight was split"
    dist.barrier()
    return names["notes"]


def _child(log, seconds, work, *arguments):
    with log.open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    os.environ.pop("MSTORCH_SHARD_WEIGHTS", None)
    os.environ["MSTORCH_DEVICE"] = "cpu"
    faulthandler.enable(file=2)  # gloo aborts the process if the ranks' collectives differ in size
    faulthandler.dump_traceback_later(seconds, file=2)
    try:
        log.with_suffix(".json").write_text(json.dumps(work(*arguments)))
    except Exception as error:
        log.with_suffix(".error").write_text(_in_short(error))
        traceback.print_exc()
        sys.exit(1)


def _in_short(error):
    """The message, the program's own line and the innermost one."""
    frames = traceback.extract_tb(error.__traceback__)
    shown = [*[frame for frame in frames if frame.filename.endswith("main.py")][-1:], frames[-1]]
    places = dict.fromkeys(f"at {Path(frame.filename).name}:{frame.lineno}: {frame.line}" for frame in shown)
    return "\n".join([f"{type(error).__name__}: {str(error).strip()[:400]}", *places])


def _run_together(jobs, seconds):
    """`jobs` has a function and its arguments for each log file. Returns their results."""
    processes = [FORK.Process(target=_child, args=(log, seconds, *job)) for log, job in jobs.items()]
    deadline = time.monotonic() + seconds + 1
    try:
        for process in processes:
            process.start()
        while (running := [each.sentinel for each in processes if each.is_alive()]) and time.monotonic() < deadline:
            if any(each.exitcode for each in processes):
                deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
            multiprocessing.connection.wait(running, deadline - time.monotonic())
        statuses = [process.exitcode for process in processes]
    finally:
        for process in processes:
            if process.is_alive():
                process.kill()
                process.join()
    _raise_first_cause(dict(zip(jobs, statuses, strict=True)), seconds)
    return [json.loads(log.with_suffix(".json").read_text()) for log in jobs]


def _raise_first_cause(statuses, seconds):
    """When one rank fails, the other only loses its connection."""
    errors = [log.with_suffix(".error") for log in statuses if log.with_suffix(".error").exists()]
    for log, status in statuses.items():
        if status and log.with_suffix(".error") not in errors:
            raise RunFailed(f"{log.stem} died with the status {status}: {log.read_text().strip()[:300]}")
    if errors:
        earliest = min(errors, key=os.path.getmtime)
        raise RunFailed(f"{earliest.stem} raised {earliest.read_text()}")
    if None in statuses.values():
        raise RunFailed(f"did not end in {seconds:g} s; the logs show where each process was")


def run_alone(script, folder, seconds):
    return _run_together({folder / "one_process.log": (_alone, script)}, seconds)[0]


def run_on_two_ranks(script, folder, environment, is_split, seconds):
    jobs = {
        folder / f"rank_{rank}.log": (_as_rank, script, rank, folder / "store", environment, is_split, seconds)
        for rank in (0, 1)
    }
    return _run_together(jobs, seconds)
