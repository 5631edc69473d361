"""Works out the usage of each call, from the recorded run and what an arm has taken out of it."""

from bisect import bisect_left
from itertools import accumulate
from operator import add

from tokenthrift.core.usage import Usage
from tokenthrift.replay.caches import NOTHING, BreakpointCache, PrefixCache, Served, SizeOf
from tokenthrift.replay.calls import ModelCall
from tokenthrift.replay.sizes import Request, Sizes


class Meter:
    def __init__(self, sizes: Sizes, positions: list[int], is_cached: bool) -> None:
        self._sizes, self._positions, self._is_cached = sizes, positions, is_cached
        parts = len(sizes.scales)
        self._cut = [0.0] * parts  # the tokens taken out of each part's text
        self._unthought = [0.0] * parts
        self._saved_before = [0.0]  # for each prefix
        self._first_edit = parts  # since the last call
        self._last = Request(0, 0, 0, 0)
        self._last_end = self._written = 0
        self._caches: dict[str, BreakpointCache | PrefixCache] = {}  # by model
        self._logs_writes = False

    def cut(self, index: int, tokens: float) -> None:
        self._cut[index] = tokens
        self._first_edit = min(self._first_edit, index)

    def drop_thinking(self, index: int) -> None:
        self._unthought[index] = self._sizes.thinking[index]
        self._first_edit = min(self._first_edit, index)

    def usage(
        self, call: ModelCall, request: Request, anchor: int | None, holds_back: bool
    ) -> Usage:
        """`anchor` is the prefix that has our breakpoint. If it holds back, none comes later."""
        first_edit, last_end = self._first_edit, self._last_end
        self._add_up(call.end, request)
        tokens = max(round(request.tokens - self._saved_before[call.end]), 0)
        if not self._is_cached:
            return Usage(tokens, request.output)

        def size_of(prefix: int) -> float:
            return 0 if prefix == NOTHING else max(tokens - self._between(prefix, call.end), 0)

        logged = call.usage if call.follows_log else None
        unread = logged.input - logged.cache_read if logged else 0
        before = self._sizes.before
        # As far as the log shows a hit. An entry beyond it would have been lost to any arm.
        hit = bisect_left(before, before[call.end] - unread - 1, hi=call.end)
        if min(first_edit, hit) < last_end:
            for cache in self._caches.values():
                cache.forget_beyond(min(first_edit, hit))
        breakpoints = [
            0,
            *([] if anchor is None else [anchor]),
            *([] if holds_back else [call.end]),
        ]
        served = self._cache(call).serve(call, breakpoints, size_of)
        is_intact = first_edit >= last_end and self._written >= last_end
        self._written = served.written if holds_back else call.end
        if not logged:
            return _simulated(call, tokens, request.output, served, size_of)

        read = tokens - unread + self._saved_before[call.end] - self._saved_before[hit]
        if not is_intact:
            read = min(read, size_of(max(served.read, 0)))
        read = max(read, min(logged.cache_read, self._sizes.preamble))
        return self._like(logged, call, Usage(tokens, request.output, min(round(read), tokens)))

    def _add_up(self, end: int, request: Request) -> None:
        """Nothing is saved on what the agent has itself stopped sending."""
        start = min(self._first_edit, self._last_end)
        if request.results_from > self._last.results_from:
            start = min(start, self._last.results_from)
        if request.thinking_from > self._last.thinking_from:
            start = min(start, self._last.thinking_from)
        cut, unthought = self._cut[start:end], self._unthought[start:end]
        for saved, sent_from in ((cut, request.results_from), (unthought, request.thinking_from)):
            if sent_from > start:
                saved[: sent_from - start] = [0] * (sent_from - start)
        both = map(add, cut, unthought)
        self._saved_before[start:] = accumulate(both, initial=self._saved_before[start])
        self._first_edit, self._last, self._last_end = len(self._cut), request, end

    def _between(self, start: int, end: int) -> float:
        before, saved = self._sizes.before, self._saved_before
        return before[end] - before[start] - (saved[end] - saved[start])

    def _cache(self, call: ModelCall) -> BreakpointCache | PrefixCache:
        if call.name not in self._caches:
            has_markers = call.model.cache == "breakpoints"
            cache = BreakpointCache(self._positions) if has_markers else PrefixCache(call.name)
            self._caches[call.name] = cache
        return self._caches[call.name]

    def _like(self, logged: Usage, call: ModelCall, usage: Usage) -> Usage:
        """Splits what was not read as the log does: a tail that is not cached, and writes."""
        self._logs_writes |= bool(logged.written)
        tail = logged.input - logged.cache_read - logged.written
        written = max(usage.input - usage.cache_read - tail, 0) * self._logs_writes
        for_an_hour = written * (call.ttl == "1h")
        if logged.written:
            for_an_hour = round(written * logged.cache_write_1h / logged.written)
        return Usage(*usage[:3], written - for_an_hour, for_an_hour)


def _simulated(call: ModelCall, tokens: int, output: int, served: Served, size_of: SizeOf) -> Usage:
    read = round(size_of(served.read))
    written = max(round(size_of(served.written)) - read, 0)
    if call.ttl == "1h" and call.model.cache == "breakpoints":
        return Usage(tokens, output, read, 0, written)
    return Usage(tokens, output, read, written)
