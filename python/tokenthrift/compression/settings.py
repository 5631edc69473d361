"""The options in the form that Rust reads."""

import sys
from typing import NamedTuple

from tokenthrift._core import HeuristicClassifier
from tokenthrift.core.log import logger
from tokenthrift.core.options import Options


class TierSettings(NamedTuple):
    ages: tuple[int, int]  # at which the mid and the old tier start
    ratios: tuple[float, float]
    min_words: int
    is_graded: bool  # a classifier is asked; otherwise the built-in scorer works alone


class Settings(NamedTuple):
    is_on: bool
    digest_strength: float | None  # None for head_tail
    threshold_chars: int
    head_chars: int
    tail_chars: int
    max_result_chars: int
    keep_recent: int
    tiers: TierSettings | None


def settings_of(options: Options) -> Settings:
    return Settings(
        is_on=options.enable_compression,
        digest_strength=options.digest_strength if options.strategy == "digest" else None,
        threshold_chars=_size(options.compress_threshold_chars),
        head_chars=_size(options.head_keep_chars),
        tail_chars=_size(options.tail_keep_chars),
        max_result_chars=_size(options.max_tool_result_chars),
        keep_recent=_size(options.keep_recent_tool_messages),
        tiers=_tiers(options) if options.enable_perplexity_compression else None,
    )


def _tiers(options: Options) -> TierSettings | None:
    classifier = options.perplexity_classifier
    if classifier is None:
        logger.warning(
            "enable_perplexity_compression has no effect without a perplexity_classifier; "
            "make_heuristic_classifier() is free and local"
        )
        return None
    is_built_in = isinstance(classifier, HeuristicClassifier)
    ratio = classifier.ratio if isinstance(classifier, HeuristicClassifier) else None
    most = 1.0 if ratio is None else ratio
    return TierSettings(
        (_size(options.perplexity_recent_cutoff), _size(options.perplexity_mid_cutoff)),
        (
            min(options.perplexity_keep_ratio_mid, most),
            min(options.perplexity_keep_ratio_old, most),
        ),
        _size(options.perplexity_min_content_words),
        is_graded=not is_built_in,
    )


def _size(number: int) -> int:
    """A larger number means the same as the largest that fits."""
    return min(number, sys.maxsize)
