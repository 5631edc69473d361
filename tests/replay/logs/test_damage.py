import io
import random

import pytest

from tests.replay.logs.mutations import SEEDS, assert_well_formed, mutate
from tests.replay.sample_logs import lines
from tokenthrift.replay.figures import measure
from tokenthrift.replay.logs.faults import LogError
from tokenthrift.replay.logs.recognise import read_runs
from tokenthrift.replay.settings import Settings


@pytest.mark.parametrize("seed", range(len(SEEDS)))
def test_a_damaged_log_is_replayed_or_refused(seed):
    chance, refusals, replayed = random.Random(seed), [], 0
    for _ in range(100):
        text = lines(mutate(mutate(SEEDS[seed], chance) or SEEDS[seed], chance))
        try:
            for run in read_runs(io.BytesIO(text.encode()), "log", lambda line, cause: None):
                assert_well_formed(run)
                replayed += measure(run, Settings(max_tool_calls=30)).calls > 0
        except LogError as error:
            refusals.append(1 <= error.line <= max(text.count("\n"), 1))
    assert replayed
    assert refusals
    assert all(refusals)
