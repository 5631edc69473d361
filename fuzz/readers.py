"""Fuzzes the log readers: any bytes give well-formed runs or a `LogError`, and nothing else.

Random bytes seldom parse, so most mutations change one value inside a valid log. What this finds
goes into tests/replay/logs/test_damage.py.
"""

import io
import json
import random
import sys

import atheris

with atheris.instrument_imports(include=["tokenthrift"]):
    from tokenthrift.replay.logs.faults import LogError
    from tokenthrift.replay.logs.recognise import read_runs
    from tokenthrift.replay.logs.repeats import counted_once, joined_requests

from tests.replay.logs.mutations import SEEDS, assert_well_formed, mutate


def read(data: bytes) -> None:
    try:
        runs = read_runs(io.BytesIO(data), "log", lambda line, cause: None)
        for run in counted_once(joined_requests(runs)):
            assert_well_formed(run)
    except LogError as error:
        if not (error.line >= 1 and error.cause):
            raise


def next_input(data: bytes, max_size: int, seed: int) -> bytes:
    chance = random.Random(seed)
    if chance.random() < 0.2:
        return atheris.Mutate(data, max_size)
    try:
        values = [json.loads(line) for line in data.splitlines()]
    except (ValueError, RecursionError):
        values = []
    if not values or chance.random() < 0.05:
        values = chance.choice(SEEDS)
    return "\n".join(map(json.dumps, mutate(values, chance))).encode()[:max_size]


if __name__ == "__main__":
    atheris.Setup([*sys.argv, "-max_len=16384"], read, custom_mutator=next_input)
    atheris.Fuzz()
