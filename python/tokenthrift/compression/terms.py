"""What an edit costs on one call, and how large its request may be."""

from math import ceil, inf
from typing import NamedTuple

from tokenthrift._core import count_tokens, estimate_tokens
from tokenthrift.compression.breakpoints import Breakpoints
from tokenthrift.compression.provider import Provider
from tokenthrift.core.models import Model
from tokenthrift.core.options import Options
from tokenthrift.core.prompt import Preamble, Prompt

# Under other terms a history is read afresh, so a date in the system prompt must not move them.
_PREAMBLE_STEP = 64
_MOST_PREAMBLES = 1024
# The most of the model's own window that is left free for its reply.
_OUTPUT_SHARE = 0.1

_preamble_tokens: dict[object, int] = {}


class Terms(NamedTuple):
    """`Terms` in rust/history/input.rs says what each means."""

    cache: str
    read: float
    write: float
    life: float
    thinking: str
    preamble_tokens: float
    window: float
    price_tier: float
    counts_exactly: bool
    token_ratio: float


class Outlook(NamedTuple):
    """What an adapter lets us know."""

    sees_replies: bool = True
    has_cache: bool | None = None  # None: the markers and the usage tell


def terms_of(
    options: Options,
    outlook: Outlook,
    model: Model,
    prompt: Prompt,
    breakpoints: Breakpoints,
    provider: Provider,
    limit: int | None,
) -> Terms:
    """`limit` is what a refusal has shown of the window."""
    cache = _cache(outlook, model, prompt, breakpoints)
    thinking = provider.thinking.get(prompt.model) or _thinking(outlook, model, prompt, provider)
    if (
        options.force_compression_on_auto_cache
        and cache != "remote"
        and model.cache != "breakpoints"
    ):
        cache, thinking = "none", "free"
    ttl = "1h" if breakpoints.ttl == "1h" else "5m"
    window = options.context_window or _own_window(model, prompt)
    # A window that the user or a refusal gives is likely to be reached, so it gets the true count.
    counts_exactly = bool(options.context_window or limit)
    return Terms(
        cache=cache,
        read=model.prices.read,
        write=model.prices.write_for(ttl),
        life=model.cache_life(ttl),
        thinking=thinking,
        preamble_tokens=_tokens_of(prompt.preamble, counts_exactly),
        window=min(window, limit or inf),
        price_tier=model.tiers[1].start if len(model.tiers) > 1 else inf,
        counts_exactly=counts_exactly,
        token_ratio=model.token_ratio,
    )


def _cache(outlook: Outlook, model: Model, prompt: Prompt, breakpoints: Breakpoints) -> str:
    if prompt.is_remote:
        return "remote"
    if outlook.has_cache is False:
        return "none"
    if model.cache == "automatic":
        return "prefix"
    if breakpoints.has_room:
        return "all breakpoints" if breakpoints.own_ttl else "one breakpoint"
    if breakpoints.ttl is None and outlook.has_cache is None:
        return "none"
    if breakpoints.ttl is None:
        # Only a gateway could be caching, unless there are markers that we cannot see.
        return "prefix" if prompt.markers.are_allowed else "no breakpoint"
    return "no breakpoint" if breakpoints.count or model.cache == "breakpoints" else "prefix"


def _thinking(outlook: Outlook, model: Model, prompt: Prompt, provider: Provider) -> str:
    if outlook.sees_replies:  # a refusal will correct a wrong guess
        return "free" if model.thinking == "unknown" else model.thinking
    if model.thinking == "unknown":
        return "unknown" if provider.has_signed_thinking else "free"
    return (
        "strict" if model.thinking == "bound" and not prompt.can_drop_thinking else model.thinking
    )


def _own_window(model: Model, prompt: Prompt) -> float:
    window = prompt.window or model.window
    return window - min(prompt.max_output, _OUTPUT_SHARE * window) if window else inf


def _tokens_of(preamble: Preamble, exactly: bool) -> int:
    key = (preamble.key, preamble.content, exactly)
    if (tokens := _preamble_tokens.get(key)) is None:
        if len(_preamble_tokens) >= _MOST_PREAMBLES:
            _preamble_tokens.clear()
        counted = (count_tokens if exactly else estimate_tokens)(preamble.written_out())
        tokens = _preamble_tokens[key] = ceil(counted / _PREAMBLE_STEP) * _PREAMBLE_STEP
    return tokens
