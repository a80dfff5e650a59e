"""Run generated programs under real MindSpore and converted, and show the smallest form of each that differs."""

import argparse
import functools
import json
import multiprocessing
import os
import sys
import textwrap
from collections import Counter
from pathlib import Path

from .idioms import IDIOMS, generate
from .judge import DIFFERS, SAME, STOPS, UNUSABLE, judge_with

MOST_STOPS = 0.02


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument("python", type=os.path.abspath, help="an interpreter that has MindSpore")
    parser.add_argument("--count", type=int, default=200, help="how many seeds")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--idioms", nargs="+", choices=IDIOMS, default=list(IDIOMS), metavar="NAME")
    parser.add_argument("--no-shrink", action="store_true", help="show programs as they were drawn")
    parser.add_argument("--record", type=Path, metavar="FILE", help="store the programs with MindSpore's answers")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count(), 8))
    return parser.parse_args()


def examine(seed, options):
    judge = judge_with(options.python)
    verdict = judge.verdict(generate(seed, options.idioms))
    return judge.shrunk(verdict) if verdict.kind in (DIFFERS, STOPS) and not options.no_shrink else verdict


def show(seed, verdict):
    files = [f"# {name}\n{text.strip()}" for name, text in verdict.program.sources().items() if text.strip()]
    idioms = " ".join(step.idiom for step in verdict.program.steps)
    print(f"Seed {seed} {verdict.kind}: {idioms}\n{verdict.details}")
    print(textwrap.indent("\n".join(files), "    "), flush=True)


def main():
    options, verdicts = parse_options(), []
    seeds = range(options.first, options.first + options.count)
    with multiprocessing.Pool(options.jobs) as pool:
        for seed, verdict in zip(seeds, pool.imap(functools.partial(examine, options=options), seeds), strict=True):
            verdicts.append(verdict)
            if verdict.kind in (DIFFERS, STOPS):
                show(seed, verdict)
    usable = [each for each in verdicts if each.kind != UNUSABLE]
    if options.record:
        rows = [json.dumps({"sources": each.program.sources(), "notes": each.expected}) for each in usable]
        options.record.write_text("".join(f"{row}\n" for row in rows))
    counts = Counter(each.kind for each in verdicts)
    print(", ".join(f"{counts[kind]} {kind}" for kind in (SAME, STOPS, DIFFERS, UNUSABLE)))
    return int(counts[DIFFERS] > 0 or counts[STOPS] > MOST_STOPS * len(usable))


if __name__ == "__main__":
    sys.exit(main())
