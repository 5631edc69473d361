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

    __slots__ = ("counted", "fed", "nudged", "quiet_until", "replies", "watcher")

    def __init__(self) -> None:
        self.quiet_until = 0  # no nudge is possible with fewer entries
        self.counted = 0
        self.fed = 0
        self.replies: list[int] = []  # where each model call of this turn is among the entries
        self.nudged = False
        self.watcher: Watcher | None = None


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
        if len(entries) < state.quiet_until:
            return None
        self._count(state, entries)
        if (missing := self.min_call_index - len(state.replies)) > 0:
            # Each call but the last needs a reply and something after it.
            state.quiet_until = len(entries) + 2 * missing - 1
            return None
        if state.nudged or not state.replies or entries[-1].role == HINT:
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
            if entry.role == USER:
                state.replies, state.nudged, state.watcher = [], False, None
            elif entry.role == REPLY:
                if not entry.continues:
                    state.replies.append(index)
                if entry.record and "hints" in entry.record:
                    state.nudged |= any(
                        hint.source == "early_exit" for hint in recorded_hints(entry.record)
                    )
        state.counted = len(entries)

    def _signals(self, state: ExitState, entries: list[Entry]) -> Mapping[str, float]:
        if self.signals_fn is not None:
            return _checked_signals(self.signals_fn(build_steps(entries[state.replies[0] :])))
        if state.watcher is None:
            state.watcher = Watcher()
            state.fed = state.replies[max(0, self.min_call_index - _LEAD_IN_CALLS)]
        trajectory = state.watcher.trajectory
        for entry in entries[state.fed :]:
            trajectory.read(entry)
        state.fed = len(entries)
        return {found[0]: found[1] for found in trajectory.findings(0.5)}


def _checked_signals(signals: object) -> dict[str, float]:
    if not isinstance(signals, Mapping):
        raise TypeError(f"signals_fn must return a dict of scores, not {signals!r:.80}")
    return {name: float(signals.get(name, 0)) for name in SIGNAL_THRESHOLDS}
