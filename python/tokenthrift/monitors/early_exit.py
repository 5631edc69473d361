"""Tells an agent that is stuck late in a turn to hand in what it has."""

from collections.abc import Callable, Mapping

from tokenthrift import checks
from tokenthrift.formats.view import HINT, REPLY, USER, Entry
from tokenthrift.hints import Hint, recorded_hints
from tokenthrift.monitors.steps import Step, build_steps
from tokenthrift.monitors.watcher import Watcher
from tokenthrift.monitors.wording import PREFIX

SignalsFn = Callable[[list[Step]], Mapping[str, float]]

DEFAULT_EARLY_EXIT_TEXT = (
    f"{PREFIX} This task has run long and your recent steps are not making progress. "
    "Stop exploring, submit the best answer that you have, and say what is still unresolved."
)
SIGNAL_THRESHOLDS = {"streak": 0.7, "hedge": 0.6, "diversity": 0.5}
# The signals describe the latest steps, so reading starts this many model calls before they count.
_LEAD_IN_CALLS = 12


class ExitState:
    """How far one conversation has been read. All of it follows from the entries."""

    __slots__ = ("calls", "counted", "fed", "nudged", "replies", "watcher")

    def __init__(self) -> None:
        self.counted = 0
        self.fed = 0
        self.calls = 0  # model calls of this turn, with those that a summary replaced
        self.replies: list[int] = []  # where the others are among the entries
        self.nudged = False
        self.watcher: Watcher | None = None

    def record(self) -> dict[str, int]:
        """What the next reply carries, so that the count outlasts the replies before it."""
        return {"calls": self.calls, "nudged": True} if self.nudged else {"calls": self.calls}


class EarlyExit:
    def __init__(
        self,
        *,
        min_call_index: int = 40,
        text: str = DEFAULT_EARLY_EXIT_TEXT,
        signals_fn: SignalsFn | None = None,
    ) -> None:
        self.min_call_index = checks.whole_number("early_exit_min_call_index", min_call_index)
        self.hint = Hint("early_exit", "early_exit", checks.text("early_exit_text", text))
        self.signals_fn = checks.callable_or_none("signals_fn", signals_fn)

    def new_state(self) -> ExitState:
        return ExitState()

    def nudge(self, state: ExitState, entries: list[Entry]) -> Hint | None:
        """The nudge, if it is due before the next model call. `entries` may only grow."""
        self._count(state, entries)
        if state.calls < self.min_call_index or state.nudged:
            return None
        if not state.replies or entries[-1].role == HINT:
            return None
        signals = self._signals(state, entries)
        if not signals:
            return None
        streak, hedge, diversity = (
            signals.get(name, 0) > threshold for name, threshold in SIGNAL_THRESHOLDS.items()
        )
        return self.hint if streak or (hedge and diversity) else None

    def _count(self, state: ExitState, entries: list[Entry]) -> None:
        for index in range(state.counted, len(entries)):
            entry = entries[index]
            if entry.role == USER and not entry.continues:
                state.calls, state.replies, state.nudged, state.watcher = 0, [], False, None
            elif entry.role == REPLY:
                if record := entry.record:
                    state.calls = record.get("calls", state.calls)
                    state.nudged |= "nudged" in record
                    if "hints" in record:
                        state.nudged |= any(
                            hint.source == "early_exit" for hint in recorded_hints(record)
                        )
                if not entry.continues:
                    state.replies.append(index)
                    state.calls += 1
        state.counted = len(entries)

    def _signals(self, state: ExitState, entries: list[Entry]) -> Mapping[str, float]:
        if self.signals_fn is not None:
            return _checked_signals(self.signals_fn(build_steps(entries[state.replies[0] :])))
        if state.watcher is None:
            state.watcher = Watcher()
            wanted = state.calls - self.min_call_index + _LEAD_IN_CALLS
            state.fed = state.replies[max(0, len(state.replies) - wanted)]
        trajectory = state.watcher.trajectory
        for entry in entries[state.fed :]:
            trajectory.read(entry)
        state.fed = len(entries)
        return {found[0]: found[1] for found in trajectory.findings(0.5)}


def _checked_signals(signals: object) -> dict[str, float]:
    if not isinstance(signals, Mapping):
        raise TypeError(f"signals_fn must return a dict of scores, not {signals!r:.80}")
    return {name: float(signals.get(name, 0)) for name in SIGNAL_THRESHOLDS}
