"""Worker processes change how long a conversion takes, and nothing else."""

import functools
import multiprocessing
import os
import shutil
import signal
import time

import pytest

from mstorch.transpiler.rewriting import convert as converter
from mstorch.transpiler.workers import CAN_FORK, Task, run_forked
from mstorch.transpiler.writing import batches

from ..convert_support import AFTER, BEFORE, contents, convert, reported
from ..support import FIXTURES, write_tree

pytestmark = [
    pytest.mark.skipif(not CAN_FORK, reason="workers are forked"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),  # pytest's threads, not the command's
]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_output_is_the_same_whatever_the_number_of_workers(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES / "programs/demo", "src/demo")  # one project, which is cut into shares
    write_tree(tmp_path / "src", {"a.py": BEFORE, "b.py": BEFORE + "ops.no_such_api()\n", "bad.py": "("})

    def run(jobs):
        result = convert("src", "-o", "out", "--force", "--diff", "--report", "report.json", "-j", jobs)
        return result.stderr, contents("out"), (tmp_path / "report.json").read_text(), result.stdout

    unforked = run(1)
    monkeypatch.setattr(batches, "_BATCH", 100)
    one, three = run(1), run(3)
    assert one == three
    assert one[:3] == unforked[:3]


def test_a_worker_that_dies_costs_its_own_files(tmp_path, monkeypatch):
    def walk(ctx, tree, *others, original=converter.Walk):
        return os.kill(os.getpid(), signal.SIGKILL) if len(tree.body) > 2 else original(ctx, tree, *others)

    monkeypatch.setattr(batches, "_BATCH", len(BEFORE))
    monkeypatch.setattr(converter, "Walk", walk)
    write_tree(tmp_path / "src", {"a.py": BEFORE + "x = 1\n", "b.py": BEFORE})
    (finding,) = reported()["findings"]
    assert (finding["path"], finding["code"], "status -9" in finding["message"]) == ("a.py", "MST002", True)
    assert contents("out") == {"a.py": f"{BEFORE}x = 1\n".encode(), "b.py": AFTER.encode()}


def test_tasks_run_at_once_and_results_keep_their_order():
    second_ran = multiprocessing.get_context("fork").Event()
    tasks = [Task(functools.partial(second_ran.wait, 60), str), Task(second_ran.set, str), Task(lambda: 3, str)]
    assert list(run_forked(tasks, 2)) == [True, None, 3]


def test_workers_leave_ctrl_c_to_the_parent_which_ends_them():
    others = set(multiprocessing.active_children())
    tasks = [Task(lambda: os.kill(os.getpid(), signal.SIGINT), str), Task(lambda: time.sleep(600), str)]
    results = run_forked(tasks, 2)
    assert next(results) is None
    assert set(multiprocessing.active_children()) - others
    results.close()
    assert not set(multiprocessing.active_children()) - others
