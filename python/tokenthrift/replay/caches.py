"""Simulated prompt caches. Each says how many of a request's tokens it reads and writes."""

from collections.abc import Iterable

from tokenthrift.replay.prompt import Prefix

MIN_TOKENS = 1024
LOOK_BACK_STEPS = 20
# Logs seldom have times, so a call is taken to come every 15 seconds.
LIFE_IN_CALLS = {"5m": 20, "1h": 240}


class BreakpointCache:
    """Anthropic's: it stores a prefix only at a breakpoint, and finds one only just before one."""

    def __init__(self, life: int) -> None:
        self._life = life
        self._call = 0
        self._expiry: dict[int, int] = {}

    def serve(self, prefixes: list[Prefix], breakpoints: Iterable[int]) -> tuple[int, int]:
        self._call += 1
        ends = sorted(end for end in breakpoints if prefixes[end].tokens >= MIN_TOKENS)
        if not ends:
            return 0, 0
        # No breakpoint finds a longer entry than a later breakpoint does.
        found = next(filter(None, (self._look_back(prefixes, end) for end in reversed(ends))), 0)
        for end in (found, *ends):
            self._expiry[prefixes[end].key] = self._call + self._life
        return prefixes[found].tokens, prefixes[ends[-1]].tokens - prefixes[found].tokens

    def _look_back(self, prefixes: list[Prefix], end: int) -> int:
        for index in range(end, 0, -1):
            if prefixes[end].step - prefixes[index].step >= LOOK_BACK_STEPS:
                break
            if self._expiry.get(prefixes[index].key, 0) > self._call:
                return index
        return 0


class PrefixCache:
    """OpenAI's and Gemini's: it serves what a request shares with the one before it."""

    def __init__(self, min_tokens: int) -> None:
        self._min_tokens = min_tokens
        self._previous: list[Prefix] = []

    def serve(self, prefixes: list[Prefix], breakpoints: Iterable[int]) -> tuple[int, int]:
        previous, self._previous = self._previous, prefixes[:]
        shared = range(min(len(previous), len(prefixes)) - 1, 0, -1)
        read = next((prefixes[at].tokens for at in shared if prefixes[at] == previous[at]), 0)
        if prefixes[-1].tokens < self._min_tokens:
            return 0, 0
        read = read if read >= self._min_tokens else 0
        return read, prefixes[-1].tokens - read
