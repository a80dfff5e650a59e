"""Run the GPU tests, rank programs and benchmarks, the riskiest first, within ten minutes: `make gpu`.

It installs nothing. The Python that runs it needs torch, pytest and mstorch's dependencies, but not mstorch.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import torch

ROOT = Path(__file__).parents[1]
PACKAGES = ("transpiler", "rules", "runtime", "verify")
TOTAL_SECONDS = 590


class Step(NamedTuple):
    title: str
    seconds: int  # at most, so that one which hangs leaves time for the rest
    arguments: list[str]


def steps(device: str, cards: int) -> list[Step]:
    on_cuda = device == "cuda"

    def tests(on_gpu: str, on_cpu: str) -> list[str]:
        return ["-m", "pytest", "-q", "-p", "no:cacheprovider", *(f"-m gpu {on_gpu}" if on_cuda else on_cpu).split()]

    def ranks(*programs: str) -> list[str]:
        test = "tests/runtime/sharded/test_strategies.py::test_matches_one_process"
        return [*tests(f"{test}_on_cuda", test), "-k", " or ".join(f"[{program}" for program in programs)]

    names = ("sharded/test_strategies", "base/test_second_device", "base/test_devices", "fsdp/test_data_parallel")
    first = [f"tests/runtime/{name}.py" for name in names]
    demo = f"{first[3]}::test_the_demo_on_two_ranks_gives_mindspores_losses"
    size = [] if on_cuda else ["--size=small", "--turns=3"]
    launch = ["-m", "mstorch", "run", f"--device={device}", f"--nproc={cards}"]
    together = [
        Step("The demo on two devices", 60, tests(first[3], demo)),
        Step("Data-parallel step time", 120, [*launch, "benchmarks/parallel_step_time.py", "--turns=10", *size]),
        Step("Tensor-parallel step time", 90, [*launch, "benchmarks/sharded_step_time.py", "--turns=5", *size]),
    ]
    others = " ".join(f"--ignore={path}" for path in first)
    timing = [f"--device={device}", "--seconds=0.2"]
    every_row = [*timing, "--bf16", "--compile", *([] if on_cuda else ["--backend=aot_eager", "--small"])]
    return [
        Step("Data parallelism on two ranks", 120, ranks("whole_weights", "split_weights")),
        Step("Threads and the backward pass", 120, tests(f"{first[1]} {first[2]}", f"{first[2]}")),
        Step("Deferred weights and language models", 150, ranks("construction", "language_models")),
        Step("Pipelines and recomputed shards", 120, ranks("pipelines", "recomputed_shards")),
        *(together if cards > 1 else []),
        Step("Shard strategies", 150, ranks("networks", "plans", "torch_functions", "strategies")),
        Step("The other GPU tests", 200, tests(others, "tests/test_programs.py::test_one_process -k demo")),
        Step("Three kinds of parallelism on eight ranks", 90, ranks("three_axes")),
        Step("Optimizer time", 60, ["benchmarks/optimizer_time.py", *timing]),
        Step("Fused attention at 1,024 tokens", 240, ["benchmarks/fused_step_time.py", *every_row]),
        Step("Step time", 200, ["benchmarks/step_time.py", *every_row]),
    ]


def importable(folder: Path) -> dict[str, str]:
    """An environment in which `mstorch` is this checkout, laid out with links as an installation would."""
    (package := folder / "mstorch").mkdir()
    for path in (*ROOT.glob("cli/[!_]*"), *ROOT.glob("cli/__*.py"), *(ROOT / name for name in PACKAGES)):
        (package / path.name).symlink_to(path)
    paths = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return {**os.environ, "PYTHONPATH": paths, "MSTORCH_TIMEOUT": "60"}


def run(step: Step, seconds: float, environment: dict[str, str]) -> str:
    print(f"\n=== {step.title}", flush=True)
    process = subprocess.Popen([sys.executable, *step.arguments], cwd=ROOT, env=environment, start_new_session=True)
    try:
        return "FAILED" if process.wait(seconds) else "passed"
    except subprocess.TimeoutExpired:
        return "OUT OF TIME"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # its ranks too


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu tries the steps without a GPU")
    parser.add_argument("--only", metavar="WORD", default="", help="the steps whose titles have this word")
    options = parser.parse_args()
    cards = torch.cuda.device_count() if options.device == "cuda" else 2
    if not cards:
        parser.error(f"torch {torch.__version__} sees no CUDA device; `make gpu-on-cpu` needs none")
    end, lines = time.monotonic() + TOTAL_SECONDS, []
    with tempfile.TemporaryDirectory() as folder:
        environment = importable(Path(folder))
        for step in steps(options.device, cards):
            if options.only.lower() in step.title.lower():
                start = time.monotonic()
                verdict = run(step, min(step.seconds, end - start), environment) if start < end else "NOT RUN"
                lines.append(f"{verdict:12}{time.monotonic() - start:5.0f} s  {step.title}")
    where = f"{cards} x {torch.cuda.get_device_name()}" if options.device == "cuda" else "the CPU"
    print(f"\n=== torch {torch.__version__} on {where}", *lines, sep="\n")
    return int(not lines or not all(line.startswith("passed") for line in lines))


if __name__ == "__main__":
    sys.exit(main())
