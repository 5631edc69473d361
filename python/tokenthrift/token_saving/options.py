"""The compression options that `Compressor` and `TokenSavingMiddleware` share."""

from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any, Literal, TypedDict

from tokenthrift import checks
from tokenthrift.models import Prices, checked_prices

WordClassifier = Callable[[list[str]], list[bool]]
STRATEGIES = ("head_tail", "digest")


class CompressionOptions(TypedDict, total=False):
    """docs/options.md explains each one."""

    strategy: Literal["head_tail", "digest"]
    enable_compression: bool
    compress_threshold_chars: int
    head_keep_chars: int
    tail_keep_chars: int
    keep_recent_tool_messages: int
    exclude_tools: Iterable[str]
    max_tool_result_chars: int
    digest_strength: float
    enable_perplexity_compression: bool
    perplexity_classifier: WordClassifier | None
    perplexity_recent_cutoff: int
    perplexity_mid_cutoff: int
    perplexity_keep_ratio_mid: float
    perplexity_keep_ratio_old: float
    perplexity_window_words: int
    perplexity_min_content_words: int
    enable_prompt_caching: bool
    prompt_caching_ttl: Literal["5m", "1h"]
    force_compression_on_auto_cache: bool
    prices: Mapping[str, Prices] | None
    context_window: int | None


def _positive(name: str, value: object) -> int:
    return checks.whole_number(name, value, least=1)


def _ratio(name: str, value: object) -> float:
    return checks.number(name, value, most=1)


_Check = Callable[[str, Any], object]
_OPTIONS: dict[str, tuple[Any, _Check]] = {
    "strategy": ("head_tail", lambda name, value: checks.one_of(name, value, STRATEGIES)),
    "enable_compression": (True, checks.flag),
    "compress_threshold_chars": (1800, checks.whole_number),
    "head_keep_chars": (900, checks.whole_number),
    "tail_keep_chars": (700, checks.whole_number),
    "keep_recent_tool_messages": (2, checks.whole_number),
    "exclude_tools": ((), checks.names),
    "max_tool_result_chars": (400_000, _positive),
    "digest_strength": (0.5, _ratio),
    "enable_perplexity_compression": (False, checks.flag),
    "perplexity_classifier": (None, checks.callable_or_none),
    "perplexity_recent_cutoff": (3, checks.whole_number),
    "perplexity_mid_cutoff": (10, checks.whole_number),
    "perplexity_keep_ratio_mid": (0.55, _ratio),
    "perplexity_keep_ratio_old": (0.30, _ratio),
    "perplexity_window_words": (50, _positive),
    "perplexity_min_content_words": (30, checks.whole_number),
    "enable_prompt_caching": (False, checks.flag),
    "prompt_caching_ttl": ("5m", lambda name, value: checks.one_of(name, value, ("5m", "1h"))),
    "force_compression_on_auto_cache": (False, checks.flag),
    "prices": (None, checked_prices),
    "context_window": (None, lambda name, value: None if value is None else _positive(name, value)),
}
DEFAULTS = {name: default for name, (default, _) in _OPTIONS.items()}


def checked_options(given: Mapping[str, Any]) -> SimpleNamespace:
    """Every option as an attribute, with the defaults filled in."""
    for name in given.keys() - _OPTIONS.keys():
        raise TypeError(f"unknown option {name!r}; the options are {', '.join(_OPTIONS)}")
    values = {name: check(name, given.get(name, base)) for name, (base, check) in _OPTIONS.items()}
    options = SimpleNamespace(**values)
    for lower, upper in (
        ("perplexity_recent_cutoff", "perplexity_mid_cutoff"),
        ("perplexity_keep_ratio_old", "perplexity_keep_ratio_mid"),
    ):
        low, high = getattr(options, lower), getattr(options, upper)
        if lower in given and upper in given and low > high:
            raise ValueError(f"{lower} must be at most {upper} ({high}), not {low}")
    return options
