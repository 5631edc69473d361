"""What an edit costs on one call, from its model, its markers and the replies so far."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from tokenthrift._core import hash_text
from tokenthrift.formats.read import fields
from tokenthrift.models import Model

MAX_BREAKPOINTS = 4
_CHARS_PER_TOKEN = 3.7
_TOKENS_PER_PARAMETER = 25
# For how many calls an unused entry is relied on, at about 20 seconds a call.
_LIFE_IN_CALLS = {"5m": 15, "1h": 180}


class Call(NamedTuple):
    """What a request says of itself, apart from its messages."""

    name: str
    model: Model
    cache: Literal["observe", "assume", "none", "remote"]
    takes_markers: bool = False  # whether we may add one
    head_markers: tuple[str, ...] = ()  # the lifetimes of those on the tools and the system prompt
    last_marker: str | None = None  # that of the top-level one, which follows the messages
    unseen_markers: int = 0  # how many more may be added after us
    own_ttl: str | None = None  # set if we are to place them all
    steady_ttl: str | None = None  # set if the terms must not follow the markers; see `terms_of`


class Terms(NamedTuple):
    """The form that the planner reads."""

    cache: str
    read: float
    write: float
    life: int
    thinking: str
    window: float


@lru_cache(maxsize=256)
def terms_of(
    call: Call, markers: tuple[str, ...], reported: str | None, learned: str | None
) -> tuple[Terms, bool]:
    """The terms, and whether there is room for our breakpoint.

    `markers` are those in the messages. `reported` is what the last reply's usage showed: a
    lifetime, "" for a cache of unknown lifetime, or None. `learned` is what this model's refusals
    have shown of its thinking.
    """
    model, own = call.model, call.own_ttl
    visible = (*call.head_markers, *markers, *filter(None, [call.last_marker]))
    ttl = visible[-1] if visible else reported or own or reported
    has_room = (
        bool(ttl) and call.takes_markers and len(visible) + call.unseen_markers < MAX_BREAKPOINTS
    )
    if call.cache in ("none", "remote"):
        cache: str = call.cache
    elif model.cache == "automatic":
        cache = "prefix"
    elif call.steady_ttl:
        # With no record, new terms would move past batches, and void the thinking made since.
        cache, ttl = "one breakpoint", call.steady_ttl
    elif has_room:
        cache = "all breakpoints" if own else "one breakpoint"
    elif ttl is None and call.cache == "observe":
        cache = "none"
    elif ttl is None:
        # Only a gateway could be caching, unless there are markers that we cannot see.
        cache = "prefix" if call.takes_markers else "no breakpoint"
    else:
        cache = "no breakpoint" if visible or model.cache == "breakpoints" else "prefix"

    thinking = learned or ("free" if model.thinking == "unknown" else model.thinking)
    write = model.prices.write_for(ttl)
    life = _LIFE_IN_CALLS["1h" if ttl == "1h" else "5m"]
    return Terms(cache, model.prices.read, write, life, thinking, model.window), has_room


def marker_lifetime(
    call: Call, earlier: Sequence[str], later: Sequence[str], reported: str | None
) -> str | None:
    """A lifetime that keeps all 1h markers before all 5m ones; None if no choice is sure to."""
    if call.own_ttl:  # caching middleware after us overwrites our other markers with its own
        return reported or call.own_ttl
    earlier = (*call.head_markers, *earlier)
    if call.last_marker:
        later = (*later, call.last_marker)
    elif reported:  # it tells of the marker that is added after us
        later = (*later, reported)
    if "1h" in later:
        return None if "5m" in earlier else "1h"
    return "5m" if later or "5m" in earlier else "1h"


def reported_cache(usage: Any, before: str | None) -> str | None:
    """What a reply's `usage_metadata` shows of the cache, in the form that `terms_of` takes."""
    details = usage.get("input_token_details") or {}
    if details.get("ephemeral_5m_input_tokens"):
        return "5m"
    if details.get("ephemeral_1h_input_tokens"):
        return "1h"
    if details.get("cache_creation"):
        return before or "5m"
    return (before or "") if details.get("cache_read") else None


def cache_tokens(usage: Any) -> tuple[int, int]:
    """The tokens read from the cache and written to it, by a reply's `usage_metadata`."""
    get = (usage.get("input_token_details") or {}).get
    writes = ("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")
    return get("cache_read") or 0, sum([get(key) or 0 for key in writes])


def head_of(system: Iterable[str], tools: Iterable[Any]) -> tuple[int, float]:
    """A hash and a token estimate of the system prompt and the tools.

    Of a schema only the parameters' names count, since writing it out would cost more than all
    our other work. A change that this misses is met by the recovery from a refusal.
    """
    texts, parameters = list(system), 0
    for tool in map(fields, tools):
        tool = fields(tool.get("function") or tool)
        schema = tool.get("args_schema") or tool.get("input_schema") or tool.get("parameters")
        names = (
            getattr(schema, "__pydantic_fields__", None) or fields(schema).get("properties") or ()
        )
        texts += (str(tool.get("name") or tool.get("type")), str(tool.get("description")), *names)
        parameters += len(names)
    text = "\n".join(texts)
    return hash_text(text), len(text) / _CHARS_PER_TOKEN + parameters * _TOKENS_PER_PARAMETER
