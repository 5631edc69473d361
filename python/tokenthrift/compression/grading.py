"""Gets a classifier's opinion of texts, as one digit a word: 0 drops it, 2 is kept before 1.

An empty mask stands for a failure, and leaves the text to the built-in scorer.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from tokenthrift._core import HeuristicClassifier
from tokenthrift.core import checks
from tokenthrift.core.log import logger
from tokenthrift.core.options import WordClassifier

Window = list[str]
DIGITS_TO_GRADES = bytes.maketrans(b"012", bytes([0, 1, 2]))


@runtime_checkable
class BatchClassifier(Protocol):
    def grade(
        self, windows: Sequence[Window], ratios: tuple[float, float], counts: Counter[str]
    ) -> list[str | None]:
        """A mask for each window, or None where it failed. It adds its own use to `counts`."""


def make_heuristic_classifier(target_keep_ratio: float | None = None) -> WordClassifier:
    """The built-in scorer. It keeps negations, error names, numbers, paths and identifiers first.

    With no ratio it keeps what the tier or the caller asks for, and otherwise half.
    """
    if target_keep_ratio is not None:
        checks.number("target_keep_ratio", target_keep_ratio, most=1)
    return HeuristicClassifier(target_keep_ratio)


def grade_texts(
    texts: Sequence[str], classifier: WordClassifier, window_words: int, ratios: tuple[float, float]
) -> tuple[list[str], Counter[str]]:
    """A mask for each text, and the counts for the stats."""
    counts: Counter[str] = Counter()
    by_text = [
        [words[start : start + window_words] for start in range(0, len(words), window_words)]
        for words in map(str.split, texts)
    ]
    if isinstance(classifier, BatchClassifier):
        flat = iter(classifier.grade([one for some in by_text for one in some], ratios, counts))
        answers = [[next(flat) for _ in windows] for windows in by_text]
        masks = ["" if None in parts else "".join(filter(None, parts)) for parts in answers]
    else:
        masks = [_ask(classifier, windows) for windows in by_text]
    counts["classifier_fallbacks"] = masks.count("")
    return masks, counts


def _ask(classifier: WordClassifier, windows: list[Window]) -> str:
    try:
        return "".join(
            "1" if keep else "0"
            for window in windows
            for _, keep in zip(window, classifier(list(window)), strict=True)
        )
    except Exception:  # noqa: BLE001 (the user's own code may raise anything)
        logger.warning("perplexity_classifier failed; using the built-in scorer", exc_info=True)
        return ""
