"""Simulated prompt caches. A prefix of a request is known by its number of parts."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from tokenthrift.core.prompt import RESULT
from tokenthrift.replay.calls import ModelCall
from tokenthrift.replay.parts import Part

NOTHING = -1  # not even the preamble, which is the prefix of no parts
_MIN_TOKENS, _GEMINI_MIN_TOKENS = 1024, 4096
_LOOK_BACK_POSITIONS = 20

SizeOf = Callable[[int], float]


class Served(NamedTuple):
    """The prefix that was read, and the one up to which the rest was written."""

    read: int
    written: int


def positions(parts: list[Part], calls: list[ModelCall]) -> list[int]:
    """For each prefix, its blocks as Anthropic counts them: parallel calls or results are one."""
    thinks = {call.end for call in calls if call.thinking}
    blocks = (
        last.role != RESULT
        if part.role == RESULT
        else bool(part.text) + bool(part.calls) + (index in thinks)
        for index, (last, part) in enumerate(pairwise([parts[0], *parts]))
    )
    return list(accumulate(blocks, initial=0))


class BreakpointCache:
    """Anthropic's: it stores a prefix only at a breakpoint, and finds one only just before one."""

    def __init__(self, positions: list[int]) -> None:
        self._positions = positions
        self._expiry: dict[int, float] = {}
        self._longest = NOTHING

    def forget_beyond(self, prefix: int) -> None:
        for longer in range(prefix + 1, self._longest + 1):
            self._expiry.pop(longer, None)
        self._longest = min(self._longest, prefix)

    def serve(self, call: ModelCall, breakpoints: Sequence[int], size_of: SizeOf) -> Served:
        ends = [end for end in breakpoints if size_of(end) >= _MIN_TOKENS]
        if not ends:
            return Served(NOTHING, NOTHING)
        found = max(self._look_back(end, call.at) for end in ends)
        for end in (found, *ends):
            self._expiry[end] = call.at + call.cache_seconds
        self._longest = max(self._longest, *ends)
        return Served(found, max(ends))

    def _look_back(self, end: int, now: float) -> int:
        for prefix in range(end, -1, -1):
            if self._positions[end] - self._positions[prefix] >= _LOOK_BACK_POSITIONS:
                break
            if self._expiry.get(prefix, now) > now:
                return prefix
        return NOTHING


class PrefixCache:
    """OpenAI's and Gemini's: it serves what a request shares with the one before it."""

    def __init__(self, model: str) -> None:
        self._min_tokens = _GEMINI_MIN_TOKENS if "gemini" in model.lower() else _MIN_TOKENS
        self._held, self._expiry = NOTHING, 0.0

    def forget_beyond(self, prefix: int) -> None:
        self._held = min(self._held, prefix)

    def serve(self, call: ModelCall, breakpoints: Sequence[int], size_of: SizeOf) -> Served:
        is_found = call.at < self._expiry and size_of(self._held) >= self._min_tokens
        read = self._held if is_found else NOTHING
        self._held, self._expiry = call.end, call.at + call.cache_seconds
        return Served(read, call.end if size_of(call.end) >= self._min_tokens else NOTHING)
