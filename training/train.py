"""Trains the digest's scorer on what agents went on to use.

python -m training.train RUNS.jsonl.gz ...
"""

import argparse
import json
import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from tokenthrift._core import Digester
from training.runs import Run, load

MODEL_PATH = Path(__file__).parent.parent / "rust" / "digest" / "scorer.json"
KINDS = ("lines", "names")
DEPTH = 3
STEPS_PER_DOUBLING = 128
TREES = 200
# A digest is judged by the calls for which it is likely to stand.
SHORTEST_WINDOW = 6
# A use counts for less if the agent had read the text again by then.
REREAD_WEIGHT = 0.4
UNUSED_SAMPLE = 0.25
# Scales the unused rows' weight, so that the two classes are of like size.
BALANCE = 1 / 500
# Uses in one call beyond this many count for less: copying a file is not hundreds of lessons.
FULL_WEIGHT_USES = 30
# What we know beforehand, by the words in a feature's name. It keeps the trees from fitting noise.
RAISES_USE = r"heat|user|asked|taken_up|quoted|reread|results|count|mentions|is_defined|known"
LOWERS_USE = r"^age|idle_turns|preamble|result_lines|new_names|edits_so_far"
PARAMETERS = {
    "objective": "binary",
    "max_depth": DEPTH,
    "num_leaves": 2**DEPTH,
    "learning_rate": 0.1,
    "feature_fraction": 0.3,
    "min_sum_hessian_in_leaf": 10,
    "lambda_l2": 30,
    "monotone_constraints": [
        1 if re.search(RAISES_USE, name) else -1 if re.search(LOWERS_USE, name) else 0
        for name in Digester.FEATURES
    ],
    "boost_from_average": False,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass
class Rows:
    features: NDArray[np.uint8]
    used: NDArray[np.bool_]
    weights: NDArray[np.float64]


Examples = dict[str, list[Rows]]


def examples(run: Run) -> Examples:
    """Uses are weighed against calls waited, so the odds that are learned are a rate of use."""
    digester, random = Digester(0.5), np.random.default_rng(len(run.messages))
    found: Examples = {kind: [] for kind in KINDS}
    texts = [(result.turn, result.shown) for result in list(run.feed(Digester(0.0)))[-1][1]]
    for turn, results in run.feed(digester):
        for index, result in enumerate(results):
            age = turn - 1 - result.turn
            if age not in Digester.STAGE_AGES:
                continue
            window = min(max(2 * age, SHORTEST_WINDOW), run.turns - turn + 1)
            for kind, (items, raw) in zip(KINDS, digester.examples(index), strict=True):
                rows = np.frombuffer(raw, np.uint8).reshape(-1, len(Digester.FEATURES))
                uses = _use_weights(run, items, range(turn, turn + window), texts[len(results) :])
                used, sampled = uses > 0, random.random(len(items)) < UNUSED_SAMPLE
                waited = np.full(sampled.sum(), window * BALANCE / UNUSED_SAMPLE)
                found[kind].append(Rows(rows[used], np.ones(used.sum(), bool), uses[used]))
                found[kind].append(Rows(rows[sampled], np.zeros(len(waited), bool), waited))
    return found


def _use_weights(
    run: Run, items: list[str], window: range, later: list[tuple[int, str]]
) -> NDArray[np.float64]:
    weights = np.zeros(len(items))
    turns = {
        at: turn for at, item in enumerate(items) if (turn := run.first_used.get(item, 0)) in window
    }
    together = Counter(turns.values())
    for at, turn in turns.items():
        reread = any(items[at] in text for asked, text in later if asked < turn)
        share = min(1, math.sqrt(FULL_WEIGHT_USES / together[turn]))
        weights[at] = share * (REREAD_WEIGHT if reread else 1)
    return weights


def train(runs: list[Examples]) -> str:
    """The model file's text."""
    forests = {kind: _forest([rows for run in runs for rows in run[kind]]) for kind in KINDS}
    return json.dumps(forests, separators=(",", ":")).replace("[[[", "\n[[[") + "\n"


def _forest(parts: list[Rows]) -> dict[str, Any]:
    used = np.concatenate([rows.used for rows in parts])
    weights = np.concatenate([rows.weights for rows in parts])
    prior = math.log(weights[used].sum() / weights[~used].sum())
    features = np.concatenate([rows.features for rows in parts])
    data = lightgbm.Dataset(features, used, weight=weights, init_score=np.full(len(used), prior))
    trees = lightgbm.train(PARAMETERS, data, TREES).dump_model()["tree_info"]
    return {
        "bias": _steps(prior + math.log(BALANCE)),
        "trees": [_complete(tree["tree_structure"]) for tree in trees],
    }


def _complete(root: dict[str, Any]) -> list[Any]:
    """A tree's splits in level order and its leaves, with early leaves pushed to the full depth."""
    splits, level = [], [root]
    for _ in range(DEPTH):
        for node in level:
            feature = Digester.FEATURES[node.get("split_feature", 0)]
            splits.append([feature, int(node.get("threshold", 255))])
        level = [node.get(side, node) for node in level for side in ("left_child", "right_child")]
    return [splits, [max(-128, min(127, _steps(leaf["leaf_value"]))) for leaf in level]]


def _steps(log_odds: float) -> int:
    return round(log_odds / math.log(2) * STEPS_PER_DOUBLING)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    MODEL_PATH.write_text(train([examples(run) for run in load(parser.parse_args().runs)]))
