"""Run programs in forks of one warm process: `python server.py MODULE...`, then a folder on each line of input."""

import importlib
import json
import os
import runpy
import signal
import sys
import traceback
from pathlib import Path

import notes

SECONDS = 60


def run(folder):
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    with open("log", "w") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    signal.alarm(SECONDS)
    error = None
    try:
        runpy.run_path(str(folder / "main.py"), run_name="__main__")
    except Exception as raised:
        lines = [each.line for each in traceback.extract_tb(raised.__traceback__) if str(folder) in each.filename]
        error = f"{type(raised).__name__}: {str(raised).strip()[:200]} (at `{lines[-1] if lines else ''}`)"
    Path("outcome.json").write_text(json.dumps({"notes": notes.taken, "error": error}))


def main():
    sys.dont_write_bytecode = True
    for name in sys.argv[1:]:
        importlib.import_module(name)
    for line in sys.stdin:
        if not os.fork():
            try:
                run(Path(line.rstrip("\n")))
            finally:
                os._exit(0)
        os.wait()
        print("done", flush=True)


if __name__ == "__main__":
    main()
