"""Compare the CPU time of two Python commands, as whole processes that take turns."""

import os
import shutil
import statistics
import subprocess
import sys

COPIES = 10


def installed_environment(scratch):
    """Both sides start from compiled bytecode, as installed packages do, once each has run."""
    return {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{scratch}/bytecode"}


def copied(tree, folder):
    """`folder`, with copies of the tree under the names 0 to 9."""
    for number in range(COPIES):
        shutil.copytree(tree, folder / str(number), symlinks=True)
    return folder


def measure(arguments, environment):
    """CPU seconds, those of worker processes included, and the peak memory of the largest process in MB."""
    arguments = [each() if callable(each) else each for each in arguments]  # such as a new folder for each run
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{arguments} exited with {process.returncode}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def compare(title, subject, floor, target, rounds, environment):
    runs = [(measure(subject, environment), measure(floor, environment)) for _ in range(rounds)]
    ratio = statistics.median(ours[0] / theirs[0] for ours, theirs in runs)
    seconds = [statistics.median(run[side][0] for run in runs) for side in (0, 1)]
    memory = max(ours[1] for ours, _ in runs)
    verdict = "holds" if ratio <= target else "MISSED"
    print(
        f"{title}: {seconds[0]:.2f} s / {seconds[1]:.2f} s = {ratio:.2f} (target {target}, {verdict}), {memory:.0f} MB"
    )
