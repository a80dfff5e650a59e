"""Damage the fixture checkpoints and strategy files at random: python -m tests.fuzz_checkpoints SECONDS [SEED].

A reader may accept a damaged file or raise `CheckpointError`. Anything else is a fault, printed with its seed.
"""

import io
import itertools
import json
import logging
import random
import re
import sys
import time
from collections import Counter

from mstorch.runtime._checkpoint.disk import read_contents
from mstorch.runtime._checkpoint.placement import placements
from mstorch.runtime._checkpoint.ranks import rearranged
from mstorch.runtime._checkpoint.stored import CheckpointError, Source
from mstorch.runtime._checkpoint.strategy_file import read_layouts

from .support import FIXTURES

FILES = FIXTURES / "checkpoints"
NUMBERS = [
    b"0",
    b"1",
    b"2",
    b"-1",
    b"-2",
    b"65536",
    b"1e9",
    b"9" * 19,
    b"9" * 5000,
    b"null",
    b"[]",
    b"[0,1]",
    b'"\\ud800"',
]
VARINTS = [b"\0", b"\xff" * 9 + b"\x01", b"\xff" * 4 + b"\x0f", b"\x80" * 11]
LAYOUT = {"dev_matrix": [2, 2], "tensor_map": [0, -1], "field": 0, "opt_weight_shard_step": 0}
JSON_LAYOUTS = {
    "a": {**LAYOUT, "param_split_shape": [2, 2]},
    "b": {**LAYOUT, "opt_weight_shard_step": 2, "opt_weight_shard_size": 2},
    "1-c": {**LAYOUT, "tensor_map": [[1, 0], -1], "field": 2},
}


def contents_of(data):
    return read_contents(Source(io.BytesIO(data), "file"), lambda name: True, check_crc=len(data) % 2 == 0)


def read_all(contents):
    for value in contents.values():
        assert isinstance(value, str) or value.read().shape == value.shape


def read_checkpoint(data):
    read_all(contents_of(data))


def read_strategy(data):
    strategy = placements(read_layouts(Source(io.BytesIO(data), "file")), "file")
    read_all(rearranged(RANKS, strategy))
    read_all(rearranged(WHOLE, None, strategy, 1))


RANKS = {rank: contents_of((FILES / "ranks" / f"rank_{rank}" / f"net{rank}.ckpt").read_bytes()) for rank in range(8)}
WHOLE = {0: contents_of((FILES / "ranks" / "whole.ckpt").read_bytes())}
SAMPLES = [
    *((read_checkpoint, path.read_bytes()) for path in sorted(FILES.glob("*.*"))),
    (read_strategy, (FILES / "ranks" / "strategy.ckpt").read_bytes()),
    (read_strategy, json.dumps({"parallel_layout_item": JSON_LAYOUTS}).encode()),
]


def damaged(rng, data):
    start = rng.randrange(len(data))
    stop = start + rng.choice([0, 1, 1, 1, 2, 8, 40, len(data)])
    if (numbers := list(re.finditer(rb"(?<=[\[,: ])-?\d+", data))) and rng.random() < 0.6:
        (start, stop), new = rng.choice(numbers).span(), rng.choice(NUMBERS)
    else:
        other = rng.randrange(len(data))
        new = rng.choice([b"", rng.randbytes(1), bytes([rng.randrange(5)]), rng.choice(VARINTS), data[other:][:30]])
    header = int.from_bytes(data[:8], "little")
    if start >= 8 and stop <= 8 + header <= len(data):  # keep a safetensors header's length true, to get past it
        data = (header + len(new) - (stop - start)).to_bytes(8, "little") + data[8:]
    return data[:start] + new + data[stop:] or b"\n"


def is_accepted(seed):
    rng = random.Random(seed)
    read, data = rng.choice(SAMPLES)
    for _ in range(rng.choice([1, 1, 2, 4])):
        data = damaged(rng, data)
    try:
        read(data)
    except CheckpointError:
        return False
    return True


def main(seconds, first_seed=0):
    logging.disable()
    outcomes, end = Counter(), time.monotonic() + seconds
    for seed in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(first_seed)):
        try:
            outcomes["accepted" if is_accepted(seed) else "refused"] += 1
        except Exception as error:
            outcomes["faults"] += 1
            print(f"seed {seed}: {error!r:.200}", flush=True)
    print(dict(outcomes))
    return 1 if outcomes["faults"] else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
