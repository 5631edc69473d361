"""Every option, with its default and its check. docs/options.md explains each one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Concatenate, Literal, NamedTuple, ParamSpec, Self, TypeVar

from tokenthrift.core import checks
from tokenthrift.core.prices import Prices, checked_prices

Args = ParamSpec("Args")
Value = TypeVar("Value")

STRATEGIES = ("head_tail", "digest")
AUTOMATED = "[Automated note, not from the user]"
DEFAULT_EARLY_EXIT_TEXT = (
    f"{AUTOMATED} This task has run long and your recent steps are not making progress. "
    "Stop exploring, submit the best answer that you have, and say what is still unresolved."
)


class ToolResult(NamedTuple):
    """What `keep_result` is asked about."""

    tool: str
    args: Any
    text: str


WordClassifier = Callable[[list[str]], list[bool]]
SignalsFn = Callable[[list[dict[str, Any]]], Mapping[str, float]]


def _option(default: Value, check: Callable[[str, Any], object]) -> Value:
    """`check` returns the value to keep. None passes where it is the default."""
    return field(default=default, metadata={"check": check})


_count, _flag, _callable = checks.whole_number, checks.flag, checks.callable_or_none
_positive = partial(checks.whole_number, least=1)
_ratio = partial(checks.number, most=1)
_strategy = partial(checks.one_of, choices=STRATEGIES)
_ttl = partial(checks.one_of, choices=("5m", "1h"))


@dataclass(frozen=True, kw_only=True)
class Options:
    """Those of every way in. A bad one raises here, when it is given."""

    strategy: Literal["head_tail", "digest"] = _option("head_tail", _strategy)
    enable_compression: bool = _option(True, _flag)
    compress_threshold_chars: int = _option(1800, _count)
    head_keep_chars: int = _option(900, _count)
    tail_keep_chars: int = _option(700, _count)
    keep_recent_tool_messages: int = _option(2, _count)
    exclude_tools: Iterable[str] = _option((), checks.names)
    keep_result: Callable[[ToolResult], bool] | None = _option(None, _callable)
    is_tool_output: Callable[[str], bool] | None = _option(None, _callable)
    max_tool_result_chars: int = _option(400_000, _positive)
    digest_strength: float = _option(0.5, _ratio)
    enable_perplexity_compression: bool = _option(False, _flag)
    perplexity_classifier: WordClassifier | None = _option(None, _callable)
    perplexity_recent_cutoff: int = _option(3, _count)
    perplexity_mid_cutoff: int = _option(10, _count)
    perplexity_keep_ratio_mid: float = _option(0.55, _ratio)
    perplexity_keep_ratio_old: float = _option(0.30, _ratio)
    perplexity_window_words: int = _option(50, _positive)
    perplexity_min_content_words: int = _option(30, _count)
    enable_prompt_caching: bool = _option(False, _flag)
    prompt_caching_ttl: Literal["5m", "1h"] = _option("5m", _ttl)
    force_compression_on_auto_cache: bool = _option(False, _flag)
    prices: Mapping[str, Prices] | None = _option(None, checked_prices)
    context_window: int | None = _option(None, _positive)

    def __post_init__(self) -> None:
        for option in fields(self):
            if (value := getattr(self, option.name)) is not option.default:
                object.__setattr__(self, option.name, option.metadata["check"](option.name, value))
        for lower, upper in (
            ("perplexity_recent_cutoff", "perplexity_mid_cutoff"),
            ("perplexity_keep_ratio_old", "perplexity_keep_ratio_mid"),
        ):
            low, high = getattr(self, lower), getattr(self, upper)
            if low > high and low != getattr(Options, lower) and high != getattr(Options, upper):
                raise ValueError(f"{lower} must be at most {upper} ({high}), not {low}")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """As the constructor, with an error that lists the options."""
        names = [option.name for option in fields(cls)]
        for name in given.keys() - names:
            raise TypeError(f"unknown option {name!r}; the options are {', '.join(names)}")
        return cls(**given)


@dataclass(frozen=True, kw_only=True)
class CompressorOptions(Options):
    model: str | None = _option(None, checks.text)
    cache: bool | None = _option(None, _flag)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cache is False and self.enable_prompt_caching:
            raise ValueError("enable_prompt_caching must be False when cache is False")


@dataclass(frozen=True, kw_only=True)
class EarlyExitOptions(Options):
    enable_early_exit: bool = _option(True, _flag)
    early_exit_min_call_index: int = _option(40, _count)
    early_exit_text: str = _option(DEFAULT_EARLY_EXIT_TEXT, checks.text)
    signals_fn: SignalsFn | None = _option(None, _callable)


@dataclass(frozen=True, kw_only=True)
class MiddlewareOptions(EarlyExitOptions):
    recall_tool: bool = _option(False, _flag)


@dataclass(frozen=True, kw_only=True)
class HttpOptions(EarlyExitOptions):
    strategy: Literal["head_tail", "digest"] = _option("digest", _strategy)
    enable_early_exit: bool = _option(False, _flag)
    store: Any = _option(None, lambda _, place: place)  # a `store.Location`, checked when opened


def takes(
    options: Callable[Args, Options],
) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, Args], None]]:
    """Shows type checkers that a constructor's keywords are those of `options`."""
    return lambda constructor: constructor
