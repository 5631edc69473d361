"""Trains the digest's scorer on what agents went on to use.

python -m training.train RUNS.jsonl.gz ...
"""

import argparse
import json
import math
import re
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np

from tokenthrift._core import Digester
from training.examples import FORESTS, Examples, Rows, examples
from training.runs import load

MODEL_PATH = Path(__file__).parent.parent / "rust" / "digest" / "scorer.json"
DEPTH = 3
STEPS_PER_DOUBLING = 128
TREES = 64
# Scales the unused rows' weight, so that the two classes are of like size.
BALANCE = 1 / 500
# What we know beforehand, by the words in a feature's name. It keeps the trees from fitting noise.
RAISES_USE = r"heat|user|queried|_taken|taken_up|quot|earlier|results|^count|mentions|is_defined"
LOWERS_USE = r"^age|idle_turns|later|result_size|result_facts|edits_so_far|^turn$|^alike"
PARAMETERS = {
    "objective": "binary",
    "max_depth": DEPTH,
    "num_leaves": 2**DEPTH,
    "learning_rate": 0.2,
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


def train(runs: list[Examples]) -> str:
    """The model file's text."""
    forests = {kind: _forest([rows for run in runs for rows in run[kind]]) for kind in FORESTS}
    return json.dumps(forests, separators=(",", ":")).replace("[[[", "\n[[[") + "\n"


def _forest(parts: list[Rows]) -> dict[str, Any]:
    used = np.concatenate([rows.used for rows in parts])
    weights = np.concatenate([rows.weights for rows in parts]) * np.where(used, 1, BALANCE)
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
