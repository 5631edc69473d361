"""How much each detector counts towards steering."""

import sys
from collections.abc import Mapping

from tokenthrift.core import checks
from tokenthrift.core.log import logger

_PUBLISHED = {
    "claim_contradiction": (0.30, 0.20, 0.40),
    "semantic_loop": (0.25, 0.30, 0.15),
    "verification_skip": (0.15, 0.10, 0.05),
    "cyclic_compression": (0.10, 0.15, 0.05),
    "late_sprawl": (0.10, 0.15, 0.10),
    "silent_topic_drift": (0.10, 0.10, 0.25),
    "streak": (0, 0, 0),
    "hedge": (0, 0, 0),
    "diversity": (0, 0, 0),
}
PROFILES = {
    profile: {name: float(row[column]) for name, row in _PUBLISHED.items()}
    for column, profile in enumerate(("coding", "pr_review", "qa"))
}
WEIGHED_AS = {"repeated_attempts": "semantic_loop", "error_without_diagnosis": "semantic_loop"}


def checked_weights(given: Mapping[str, float] | None) -> dict[str, float]:
    if not isinstance(given, Mapping | None):
        raise TypeError(f"monitor_weights must map a monitor's name to a number, not {given!r:.80}")
    largest = sys.float_info.max
    return {
        name: max(0, checks.number(f"monitor_weights[{name!r}]", w, least=-largest, most=largest))
        for name, w in (given or {}).items()
    }


def weights_for(profile: str, given: Mapping[str, float] | None) -> dict[str, float]:
    weights = dict(PROFILES[checks.one_of("monitor_task_profile", profile, PROFILES)])
    for name, weight in checked_weights(given).items():
        if name in weights:
            weights[name] = weight
        else:
            logger.warning(
                "monitor_weights: dropped %r; the names are %s", name, ", ".join(weights)
            )
    return weights
