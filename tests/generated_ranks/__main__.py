"""Run generated programs on two ranks, with whole and with split weights, and compare each with one process."""

import argparse
import functools
import os
import sys
import textwrap
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from . import running
from .comparison import TOLERANCE
from .features import FEATURES, generate
from .judge import MODES, judge, program_for

FORMS = ("two_ranks", "one_process")


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.generated_ranks", description=__doc__)
    names = {"nargs": "*", "choices": FEATURES, "metavar": "NAME"}
    parser.add_argument("--count", type=int, default=10, help="how many seeds")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seed", type=int, help="only this seed, with each process's traceback if it fails")
    parser.add_argument("--print", choices=FORMS, nargs="?", const=FORMS[0], help="show the MindSpore source, and stop")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep all programs here, not only those that fail")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--features", **names, help=f"use these, not the drawn ones: {', '.join(FEATURES)}")
    parser.add_argument("--without", **names, default=[], help="leave these features out, to narrow a failure down")
    parser.add_argument("--mutate", action="store_true", help="put an error into one rank's gradients: all must fail")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count(), 8), help="seeds at a time")
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help="for each run")
    return parser.parse_args()


def print_sources(seeds, options):
    for seed in seeds:
        for mode in options.modes:
            program = program_for(seed, mode, options)
            variables = "".join(f", {name}={value}" for name, value in program.environment.items())
            print(f"# Seed {seed}, {mode} weights{variables}: {' '.join(program.features)}")
            print(getattr(program, options.print))


def print_failure(verdict, with_logs):
    details = f"{verdict.failure}\nfeatures: {' '.join(verdict.features) or 'none'}\nkept in {verdict.kept}"
    if with_logs:
        details += "".join(f"\n--- {log.name}\n{log.read_text()}" for log in sorted(verdict.kept.glob("*.log")))
    print(f"FAILED seed {verdict.seed}, {verdict.mode} weights\n{textwrap.indent(details, '    ')}", flush=True)


def print_summary(verdicts, modes, seconds):
    for mode in modes:
        runs = [each for each in verdicts if each.mode == mode]
        passed = [each.deviation for each in runs if not each.failure]
        closeness = f", within {max(passed):.1e} (the limit is {TOLERANCE:.0e})" if passed else ""
        print(f"{mode} weights: {len(passed)} of {len(runs)} equal one process{closeness}")
    used = Counter(name for each in verdicts for name in each.features)
    failed = Counter(name for each in verdicts if each.failure for name in each.features)
    if failed:
        worst = sorted(failed, key=lambda name: -failed[name] / (used[name] + 1))[:8]
        print("features that fail most:", ", ".join(f"{name} {failed[name]}/{used[name]}" for name in worst))
    print(f"{len(used)} of {len(FEATURES)} features, {seconds:.0f} s")


def main():
    options, start, verdicts = parse_options(), time.monotonic(), []
    seeds = range(options.first, options.first + options.count) if options.seed is None else [options.seed]
    if options.print:
        print_sources(seeds, options)
        return 0
    running.warm_up(generate(0, ["step_cell"], is_split=False).two_ranks)
    with ProcessPoolExecutor(min(options.jobs, len(seeds)), running.FORK) as pool:
        for found in pool.map(functools.partial(judge, options=options), seeds):
            verdicts += found
            for verdict in found:
                if verdict.failure:
                    print_failure(verdict, with_logs=options.seed is not None)
    print_summary(verdicts, options.modes, time.monotonic() - start)
    return int(any(verdict.failure for verdict in verdicts))


if __name__ == "__main__":
    sys.exit(main())
