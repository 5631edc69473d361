"""Each model call of a run: what its log says of it, and what is assumed where it says nothing."""

from functools import cache
from typing import NamedTuple

from tokenthrift.core.models import Model
from tokenthrift.core.prompt import REPLY
from tokenthrift.core.usage import Usage
from tokenthrift.replay.logs.draft import Reply
from tokenthrift.replay.logs.run import Run
from tokenthrift.replay.parts import Part
from tokenthrift.replay.settings import DEFAULT_MODEL, Settings

SECONDS_BETWEEN_CALLS = 15
_USUAL_THINKING = 75  # tokens, the mean in Claude Code's logs


class ModelCall(NamedTuple):
    end: int  # how many parts its request has, which is also the index of its reply
    at: float
    name: str
    model: Model
    ttl: str
    follows_pause: bool  # one that outlasts the cache
    thinking: int  # an estimate, in tokens
    usage: Usage | None
    follows_log: bool  # whether its use of the cache is the logged one, and not simulated
    is_partial: bool  # its logged output is too low
    is_billed: bool

    @property
    def cache_seconds(self) -> int:
        return self.model.cache_life(self.ttl)


def ran_without_cache(run: Run) -> bool:
    counted = [reply for reply in run.replies if reply.usage and reply.shows_cache]
    return bool(counted) and not any(map(_used_cache, counted))


def calls_of(run: Run, parts: list[Part], settings: Settings) -> list[ModelCall]:
    ends = (index for index, part in enumerate(parts) if part.role == REPLY)
    logged_name = next((reply.model for reply in run.replies if reply.model), DEFAULT_MODEL)
    given_ttl = settings.options.get("prompt_caching_ttl")
    ttl = next(filter(None, map(_logged_ttl, run.replies)), given_ttl or "5m")
    first_time = next((reply.at for reply in run.replies if reply.at is not None), 0)
    had_cache = not ran_without_cache(run)
    is_silent_on_thinking = not any(reply.thinking or reply.usage for reply in run.replies)
    has_markers = any(map(_logged_ttl, run.replies))

    @cache
    def facts(name: str) -> Model:
        model = settings.facts(name)
        if model.cache == "unknown":
            return model._replace(cache="breakpoints" if has_markers else "automatic")
        return model

    calls: list[ModelCall] = []
    for end, reply in zip(ends, run.replies, strict=True):
        logged_name, ttl = reply.model or logged_name, _logged_ttl(reply) or ttl
        name = settings.model or logged_name
        model = facts(name)
        # Another kind of cache, or another lifetime, would have had other hits.
        is_same_cache = (given_ttl or ttl) == ttl and (
            name == logged_name or model.cache == facts(logged_name).cache
        )
        last = calls[-1] if calls else None
        at = first_time
        if last:
            at = last.at + SECONDS_BETWEEN_CALLS if reply.at is None else max(reply.at, last.at)
        always_thinks = is_silent_on_thinking and model.thinking == "bound"
        call = ModelCall(
            end=end,
            at=at,
            name=name,
            model=model,
            ttl=given_ttl or ttl,
            follows_pause=last is not None and at - last.at >= last.cache_seconds,
            thinking=_USUAL_THINKING if always_thinks else reply.thinking,
            usage=reply.usage,
            follows_log=bool(reply.usage) and reply.shows_cache and had_cache and is_same_cache,
            is_partial=reply.is_partial,
            is_billed=not reply.is_repeat,
        )
        calls.append(call)
    return calls


def _used_cache(reply: Reply) -> bool:
    return bool(reply.usage and reply.usage.cache_read + reply.usage.written)


def _logged_ttl(reply: Reply) -> str | None:
    if reply.usage and reply.usage.written:
        return "1h" if reply.usage.cache_write_1h > reply.usage.cache_write else "5m"
    return None
