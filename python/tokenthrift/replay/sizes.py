"""The size of each part of a run, in its model's own tokens.

A log shows less than was sent, and we count in another vocabulary than the model's. Its usage makes
up for both: the first request gives the preamble, and each later one what its step has added.
"""

from bisect import bisect_left
from itertools import accumulate, pairwise
from typing import NamedTuple

from tokenthrift.core.prompt import RESULT, USER
from tokenthrift.replay.calls import ModelCall
from tokenthrift.replay.parts import Part

_TELLING_STEP = 200  # tokens; in a smaller step, framing hides the ratio
_RATIOS = (0.7, 2.5)
_NOISE_SHARE, _NOISE_TOKENS = 0.25, 200  # by how much a step's size may be misjudged
_CACHE_GRAIN = 1024  # some caches leave this much of a prefix unread


class Request(NamedTuple):
    tokens: int
    output: int
    # The agent itself no longer sends the results, or the thinking, before these indices.
    results_from: int
    thinking_from: int


class Sizes:
    def __init__(self, parts: list[Part], calls: list[ModelCall], preamble: int) -> None:
        """`preamble` is for a run with no usage."""
        self.ratio = _ratio(parts, calls)
        self.preamble = float(preamble)
        self.scales = [self.ratio] * len(parts)  # for each part, its tokens for one of o200k
        self.thinking = [0.0] * len(parts)
        self.requests: list[Request] = []
        self._parts, self._calls = parts, calls
        self._unlogged = [0.0] * len(parts)  # such as reminders that the agent adds to a step
        self._results_from = self._thinking_from = 0
        self._measure()
        self.before = list(accumulate(map(self._size, range(len(parts))), initial=self.preamble))

    def _size(self, index: int) -> float:
        text = self._parts[index].tokens * self.scales[index]
        return text + self.thinking[index] + self._unlogged[index]

    def _measure(self) -> None:
        calls = self._calls
        first_counted = next((number for number, call in enumerate(calls) if call.usage), None)
        for call in calls:
            is_resent = call.model.thinking == "bound"
            self.thinking[call.end] = call.thinking * is_resent
        if first_counted is not None:
            self._fit_first(calls[first_counted])
        total, start = self.preamble, 0
        for number, call in enumerate(calls):
            if call.usage and first_counted is not None and number > first_counted:
                self._fit_step(calls[number - 1], call, total)
            total = call.usage.input if call.usage else total + self._sum(start, call.end)
            kept_from = self._results_from, self._thinking_from
            self.requests.append(Request(round(total), self._output(call), *kept_from))
            start = call.end

    def _sum(self, start: int, end: int) -> float:
        return sum(map(self._size, range(start, end)))

    def _output(self, call: ModelCall) -> int:
        if call.usage and not call.is_partial:
            return call.usage.output
        estimate = round(self._parts[call.end].tokens * self.ratio) + call.thinking
        return max(estimate, call.usage.output if call.usage else 0)

    def _fit_first(self, call: ModelCall) -> None:
        assert call.usage
        shown = self._sum(0, call.end)
        self.preamble = max(call.usage.input - shown, 0)
        if shown > call.usage.input:
            self._shrink(0, call.end, call.usage.input)

    def _fit_step(self, last: ModelCall, call: ModelCall, last_total: float) -> None:
        assert call.usage
        start, growth = last.end, call.usage.input - last_total
        self.thinking[start] = 0
        shown = self._sum(start, call.end)
        surplus = growth - shown
        is_rewritten = growth < 0
        if call.usage.cache_read + call.usage.written:
            is_rewritten = call.usage.cache_read < last_total - _CACHE_GRAIN or is_rewritten
        if surplus >= 0:
            self.thinking[start] = min(surplus, _most_thinking(last, self._parts, self.ratio))
            self._unlogged[call.end - 1] = surplus - self.thinking[start]
        elif is_rewritten and -surplus > _NOISE_SHARE * shown + _NOISE_TOKENS:
            self._explain_loss(start, call.end, -surplus)
        else:  # the agent may log a result whole, and send it cut
            self._shrink(start, call.end, max(growth, 0))

    def _shrink(self, start: int, end: int, tokens: float) -> None:
        share = tokens / (self._sum(start, end) or 1)
        for sizes in (self.scales, self.thinking):
            sizes[start:end] = [size * share for size in sizes[start:end]]

    def _explain_loss(self, start: int, end: int, lost: float) -> None:
        """In doubt the agent has cleared its oldest results, as that leaves us least to save."""
        thinking = sum(self.thinking[self._thinking_from : start])
        starts_turn = any(part.role == USER for part in self._parts[start:end])
        if starts_turn and lost <= (1 + _NOISE_SHARE) * thinking + _NOISE_TOKENS:
            self._thinking_from = end
            return
        # A call that ran a tool on the server counts its input more than once.
        lost -= self._unlogged[start - 1]
        while lost > _NOISE_TOKENS and self._results_from < start:
            if self._parts[self._results_from].role == RESULT:
                lost -= self._parts[self._results_from].tokens * self.scales[self._results_from]
            self._results_from += 1


def _most_thinking(call: ModelCall, parts: list[Part], ratio: float) -> float:
    """By its estimate, and by the part of the output that the reply does not account for."""
    most = (1 + _NOISE_SHARE) * call.thinking * ratio
    if call.usage and not call.is_partial:
        return min(most, max(call.usage.output - parts[call.end].tokens * ratio, 0))
    return most


def _ratio(parts: list[Part], calls: list[ModelCall]) -> float:
    """The model's tokens for one of o200k: the median over the steps, weighted by their size."""
    steps = []
    for last, call in pairwise(calls):
        added = parts[last.end : call.end]
        tokens = sum(part.tokens for part in added) + last.thinking
        is_estimated = last.thinking > _NOISE_SHARE * tokens or any(part.images for part in added)
        if last.usage and call.usage and tokens >= _TELLING_STEP and not is_estimated:
            ratio = (call.usage.input - last.usage.input) / tokens
            if _RATIOS[0] <= ratio <= _RATIOS[1]:
                steps.append((ratio, tokens))
    if not steps:
        return 1
    steps.sort()
    weights = list(accumulate(tokens for _, tokens in steps))
    return steps[bisect_left(weights, weights[-1] / 2)][0]
