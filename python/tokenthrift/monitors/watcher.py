"""One conversation as the detectors see it, and the hints that it has had."""

import sys
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tokenthrift._core import Trajectory
from tokenthrift.core.prompt import REPLY, USER, Entry
from tokenthrift.core.record import Hint

DEFAULT_MAX_TOOL_CALLS = 30
_BYTES_PER_CALL = 2000
MAX_LIMIT = 40  # the detectors look back no further than about twice this


class Finding(NamedTuple):
    """A detector's score and its evidence."""

    rule: str
    score: float  # from 0 to 1; a rule fires at 1
    times: int  # how often the behaviour was seen
    call: str  # the latest call behind it, and that call's error
    error: str
    keys: list[int]  # fingerprints of the steps behind it

    @property
    def evidence(self) -> str:
        """Words that another finding shares if it is about the same problem."""
        return " ".join(f"{key:08x}" for key in self.keys) or self.rule


def default_limits(max_tool_calls: int) -> dict[str, int]:
    def scaled(least: int, one_in: int) -> int:
        return min(max(least, max_tool_calls // one_in), MAX_LIMIT)

    return {
        "repeated_attempts": 4,
        "semantic_loop": 4,
        "cyclic_compression": 5,
        "error_without_diagnosis": 4,
        "idle_response": scaled(4, 50),
        "low_novelty_tail": scaled(6, 40),
        "late_sprawl": scaled(6, 10),
        "silent_topic_drift": 12,
    }


class Watcher:
    """All that it holds is derived from the entries it has read, and their records."""

    __slots__ = ("calls", "given", "last_fired", "spent", "trajectory", "turn_start")

    def __init__(
        self,
        max_tool_calls: int = DEFAULT_MAX_TOOL_CALLS,
        limits: Mapping[str, int] | None = None,
        verify_tools: list[str] | None = None,
        submit_tools: list[str] | None = None,
    ) -> None:
        budget, limits = min(max_tool_calls, sys.maxsize), limits or default_limits(max_tool_calls)
        self.trajectory = Trajectory(budget, limits, verify_tools, submit_tools)
        self.calls = 0  # model calls so far
        self.turn_start = 0  # model calls before the last user turn
        self.given: list[tuple[int, Hint]] = []  # each hint, with the call that it came before
        self.last_fired: dict[str, int] = {}
        self.spent: set[str] = set()

    @property
    def bytes(self) -> int:
        """About how much memory it keeps in use."""
        return _BYTES_PER_CALL * (self.calls - self.turn_start)

    def read(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.trajectory.read(entry)
            if entry.role == REPLY:
                # The turn's first reply knows of the tool calls that a summary has replaced.
                if self.calls == self.turn_start and entry.record:
                    self.trajectory.tool_calls = entry.record.tool_calls or 0
                for hint in entry.record.hints if entry.record else ():
                    self.note(hint)
                self.calls += not entry.continues
            elif entry.role == USER and not entry.continues:
                self.turn_start = self.calls
                self.spent.clear()

    def note(self, hint: Hint) -> None:
        self.given.append((self.calls, hint))
        self.last_fired[hint.rule] = self.calls
        self.spent.update(hint.evidence.split())

    def findings(self, least: float) -> list[Finding]:
        """The rules and signals that score at least `least`, the most specific first."""
        return list(map(Finding._make, self.trajectory.findings(least)))

    def is_new(self, finding: Finding) -> bool:
        """Whether no hint of this turn, from any middleware, was about the same problem."""
        return self.spent.isdisjoint(finding.evidence.split())
