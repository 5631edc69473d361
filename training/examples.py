"""The rows that the scorer learns from: a unit or a fact, and how much it was used afterwards."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from tokenthrift._core import Digester
from training.runs import Run
from training.uses import Use, bare

FORESTS = ("units", "facts")
# A digest is judged by the calls for which it is likely to stand.
SHORTEST_WINDOW = 16
# What a use is worth, against a name in a tool call.
WORTH = {"names": 1.0, "numbers": 1.0, "lines": 1.5, "edits": 0.5}
PROSE_WORTH = {"names": 0.3, "numbers": 1.0, "lines": 0.15}
# A use counts for little if the agent had read the text again by then.
REREAD_WEIGHT = 0.25
# Uses in one call beyond this many count for less: copying a file is not hundreds of lessons.
FULL_WEIGHT_USES = 12
UNUSED_SAMPLE = 0.25
# A unit's rate of use is learned for each this many bytes.
UNIT_BYTES = 256


@dataclass
class Rows:
    features: NDArray[np.uint8]
    used: NDArray[np.bool_]
    weights: NDArray[np.float64]  # of the uses, or of the calls that went by


Examples = dict[str, list[Rows]]
# The turn of each use, its weight, and the unit's index or the fact's spelling.
Events = list[tuple[int, float, int | str]]


def examples(run: Run) -> Examples:
    """Uses are weighed against calls waited, so the odds that are learned are a rate of use."""
    digester, random = Digester(0.5), np.random.default_rng(len(run.messages))
    found: Examples = {forest: [] for forest in FORESTS}
    taken, events = _weighted_uses(run), dict[int, Events]()
    for turn, results in run.feed(digester):
        for index, result in enumerate(results):
            age = turn - 1 - result.turn
            if age not in Digester.STAGE_AGES:
                continue
            window = min(max(2 * age, SHORTEST_WINDOW), run.turns - turn + 1)
            (units, unit_rows), (facts, fact_rows) = digester.examples(index)
            if index not in events:
                events[index] = _events(taken[index], units)
            worth = defaultdict[int | str, float](float)
            for when, weight, what in events[index]:
                worth[what] += weight * (turn <= when < turn + window)
            sizes = np.array([len(unit.encode()) / UNIT_BYTES for unit in units])
            for forest, raw, keys, exposure in (
                ("units", unit_rows, range(len(units)), sizes * window),
                ("facts", fact_rows, facts, np.full(len(facts), window)),
            ):
                rows = np.frombuffer(raw, np.uint8).reshape(-1, len(Digester.FEATURES))
                uses = np.array([worth.get(key, 0) for key in keys], float)
                used, sampled = uses > 0, random.random(len(uses)) < UNUSED_SAMPLE
                waited = exposure[sampled] / UNUSED_SAMPLE
                found[forest].append(Rows(rows[used], np.ones(used.sum(), bool), uses[used]))
                found[forest].append(Rows(rows[sampled], np.zeros(len(waited), bool), waited))
    return found


def _weighted_uses(run: Run) -> dict[int, list[tuple[Use, float]]]:
    """For each result, what was taken from it."""
    together = Counter((use.turn, use.kind) for use in run.sources)
    taken = defaultdict(list)
    for use, holders in run.sources.items():
        weight = (WORTH if use.in_call else PROSE_WORTH)[use.kind]
        weight *= min(1, math.sqrt(FULL_WEIGHT_USES / together[use.turn, use.kind]))
        for index in holders:
            share = 1 if index == holders[-1] else REREAD_WEIGHT / (len(holders) - 1)
            taken[index].append((use, weight * share))
    return taken


def _events(taken: list[tuple[Use, float]], units: list[str]) -> Events:
    """A passage is shown only if each of its units is, so each gets more than an even share."""
    texts = [text + "\n" if (text := bare(unit)) else "" for unit in units]
    whole, ends = "".join(texts), list(accumulate(map(len, texts)))
    events: Events = []
    for use, weight in taken:
        if use.kind in ("names", "numbers"):
            events.append((use.turn, weight, use.text))
            continue
        starts = _places(use.text, whole)
        for start in starts:
            first, last = np.searchsorted(ends, [start, start + len(use.text) - 1], "right")
            share = weight / len(starts) / math.sqrt(last - first + 1)
            events += [(use.turn, share, unit) for unit in range(first, last + 1)]
    return events


def _places(part: str, whole: str) -> list[int]:
    pieces = whole.split(part)[:-1]
    return [end - len(part) for end in accumulate(len(piece) + len(part) for piece in pieces)]
