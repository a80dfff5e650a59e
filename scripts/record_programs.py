"""Record what real MindSpore prints for the fixture programs. Run it with MindSpore's interpreter.

A program is fixtures/programs/NAME.py, or a folder NAME/ with a main.py. Its last line of output is one JSON value,
which is stored as NAME.json. A program with a `# ranks: N` line is started on N local ranks, and rank 0 answers.
MindSpore has no global modes on a CPU, so with `# ranks: N, recorded on one device` it runs alone.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parents[1] / "fixtures" / "programs"
TIMEOUT_SECONDS = 300


def rank_environments(ranks):
    """The workers' settings, then their scheduler's. All of them talk over loopback."""
    if ranks == 1:
        return [{}]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    common = {"MS_SCHED_HOST": "127.0.0.1", "MS_WORKER_IP": "127.0.0.1", "MS_SCHED_PORT": str(port)}
    common |= {"MS_WORKER_NUM": str(ranks), "RANK_SIZE": str(ranks)}
    workers = [
        {**common, "MS_ROLE": "MS_WORKER", "MS_NODE_ID": str(rank), "RANK_ID": str(rank)} for rank in range(ranks)
    ]
    return [*workers, {**common, "MS_ROLE": "MS_SCHED"}]


def run(script, folder):
    ranks = re.search(r"^# ranks: (\d+)$", script.read_text(encoding="utf-8"), re.M)
    processes = []
    try:
        for index, settings in enumerate(rank_environments(int(ranks[1]) if ranks else 1)):
            environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", "PYTHONFAULTHANDLER": "1", **settings}
            with (folder / f"{index}.out").open("w") as out, (folder / f"{index}.err").open("w") as err:
                processes.append(
                    subprocess.Popen([sys.executable, script], cwd=folder, env=environment, stdout=out, stderr=err)
                )
        status = processes[0].wait(TIMEOUT_SECONDS)
        # A rank sometimes dies of a signal while the cluster shuts down, after it has answered.
        if status > 0 or (status < 0 and not (ranks and (folder / "0.out").read_text().endswith("}\n"))):
            sys.exit(f"{script} failed:\n{(folder / '0.err').read_text()[-6000:]}")
    finally:
        for process in processes:
            process.kill()
            process.wait()
    return json.loads((folder / "0.out").read_text().strip().splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the programs to record; all by default")
    names = parser.parse_args().names
    for path in sorted(PROGRAMS.iterdir()):
        script = path / "main.py" if path.is_dir() else path
        if script.suffix == ".py" and script.exists() and path.stem in (names or [path.stem]):
            with tempfile.TemporaryDirectory() as folder:
                answer = run(script, Path(folder))
            path.with_suffix(".json").write_text(json.dumps(answer) + "\n", encoding="utf-8")
            print("recorded", path.stem, flush=True)


if __name__ == "__main__":
    main()
