"""Tells an agent that is stuck late in a turn to hand in what it has."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tokenthrift.core.options import EarlyExitOptions
from tokenthrift.core.policy import Decision, Reading
from tokenthrift.core.prompt import REPLY, USER, Entry
from tokenthrift.core.record import Hint
from tokenthrift.core.stats import Stats
from tokenthrift.monitors.steps import build_steps
from tokenthrift.monitors.watcher import Watcher

SIGNAL_THRESHOLDS = {"streak": 0.7, "hedge": 0.6, "diversity": 0.5}
# The signals describe the latest steps, so reading starts this many model calls before they count.
_LEAD_IN_CALLS = 12


@dataclass(slots=True)
class Turn:
    """The user's latest turn, as far as it has been read."""

    calls: int = 0  # model calls, with those that a summary replaced
    replies: list[int] = field(default_factory=list)  # the positions of the others
    nudged: bool = False
    watcher: Watcher | None = None


class EarlyExit:
    """A policy. It counts its nudges as `early_exits`."""

    def __init__(self, options: EarlyExitOptions, stats: Stats | None = None) -> None:
        self._min_call_index, self._signals_fn = (
            options.early_exit_min_call_index,
            options.signals_fn,
        )
        self._hint = Hint("early_exit", "early_exit", options.early_exit_text)
        self._stats = stats

    def new_state(self) -> Turn:
        return Turn()

    def bytes_held(self, turn: Turn) -> int:
        return turn.watcher.bytes if turn.watcher else 0

    def read(self, turn: Turn, entries: list[Entry]) -> None:
        for entry in entries:
            if entry.role == USER and not entry.continues:
                turn.calls, turn.replies, turn.nudged, turn.watcher = 0, [], False, None
            elif entry.role == REPLY:
                if record := entry.record:
                    turn.calls = turn.calls if record.calls is None else record.calls
                    turn.nudged |= record.nudged
                    turn.nudged |= any(hint.source == "early_exit" for hint in record.hints)
                if not entry.continues:
                    turn.replies.append(entry.position)
                    turn.calls += 1
            if turn.watcher and not turn.nudged:
                turn.watcher.read((entry,))

    def decide(self, turn: Turn, reading: Reading, decision: Decision) -> None:
        # So that the count outlasts the replies before this one.
        decision.record.calls, decision.record.nudged = turn.calls, turn.nudged
        if reading.takes_hint and (hint := self.nudge(turn, reading.entries_from)):
            decision.record.hints.append(hint)
            if stats := self._stats:
                decision.on_reply.append(lambda *_: stats.add(early_exits=1))

    def nudge(self, turn: Turn, entries_from: Callable[[int], list[Entry]]) -> Hint | None:
        """The nudge, if it is due before the next model call."""
        if turn.calls < self._min_call_index or turn.nudged or not turn.replies:
            return None
        signals = self._signals(turn, entries_from)
        streak, hedge, diversity = (
            signals.get(name, 0) > threshold for name, threshold in SIGNAL_THRESHOLDS.items()
        )
        return self._hint if streak or (hedge and diversity) else None

    def _signals(
        self, turn: Turn, entries_from: Callable[[int], list[Entry]]
    ) -> Mapping[str, float]:
        if self._signals_fn is not None:
            return _checked_signals(self._signals_fn(build_steps(entries_from(turn.replies[0]))))
        if turn.watcher is None:
            turn.watcher = Watcher()
            wanted = turn.calls - self._min_call_index + _LEAD_IN_CALLS
            turn.watcher.read(entries_from(turn.replies[max(0, len(turn.replies) - wanted)]))
        return {finding.rule: finding.score for finding in turn.watcher.findings(0.5)}


def _checked_signals(signals: object) -> dict[str, float]:
    if not isinstance(signals, Mapping):
        raise TypeError(f"signals_fn must return a dict of scores, not {signals!r:.80}")
    return {name: float(signals.get(name, 0)) for name in SIGNAL_THRESHOLDS}
