"""Judge one seed: its program with whole weights, and with split ones."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import running
from .comparison import compare
from .features import drawn_features, generate, mutated

MODES = ("whole", "split")


@dataclass
class Verdict:
    seed: int
    mode: str
    features: tuple[str, ...]
    deviation: float = 0.0
    failure: str | None = None
    kept: Path | None = None


class _Runs:
    """The two modes often have the same source, which is then converted once."""

    def __init__(self, folder, options):
        self.folder, self.options = folder, options
        self.scripts, self.expected = {}, {}

    def script(self, source, folder):
        if source in self.scripts:
            shutil.copytree(self.scripts[source].parents[1], folder)
            return folder / "torch" / "main.py"
        self.scripts[source] = running.convert(source, folder)
        return self.scripts[source]

    def run(self, program, mode):
        folder, seconds = self.folder / mode, self.options.timeout
        reference = self.script(program.one_process, folder / "one_process")
        if program.one_process not in self.expected:
            self.expected[program.one_process] = running.run_alone(reference, folder, seconds)
        source = mutated(program.two_ranks) if self.options.mutate else program.two_ranks
        script = self.script(source, folder / "two_ranks")
        actual = running.run_on_two_ranks(script, folder, program.environment, mode == "split", seconds)
        results = [compare(*notes) for notes in zip(actual, self.expected[program.one_process], strict=True)]
        failures = [f"rank {rank}: {failure}" for rank, (_, failure) in enumerate(results) if failure]
        return max(deviation for deviation, _ in results), next(iter(failures), None)


def program_for(seed, mode, options):
    features = drawn_features(seed) if options.features is None else options.features
    return generate(seed, set(features) - set(options.without), mode == "split")


def judge(seed, options):
    verdicts = []
    with tempfile.TemporaryDirectory() as folder:
        runs = _Runs(Path(folder), options)
        for mode in options.modes:
            program = program_for(seed, mode, options)
            verdict = Verdict(seed, mode, program.features)
            try:
                verdict.deviation, verdict.failure = runs.run(program, mode)
            except running.RunFailed as error:
                verdict.failure = str(error)
            if verdict.failure or options.keep:
                verdict.kept = _keep(runs.folder / mode, f"{seed}-{mode}", options.keep)
            verdicts.append(verdict)
    return verdicts


def _keep(folder, name, parent):
    target = parent / name if parent else Path(tempfile.mkdtemp(prefix=f"generated-ranks-{name}-"))
    shutil.rmtree(target, ignore_errors=True)
    return shutil.copytree(folder, target)
