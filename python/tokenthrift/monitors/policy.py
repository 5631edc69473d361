"""The general monitor as a policy of the pipeline."""

from dataclasses import dataclass, field

from tokenthrift.core.policy import Decision, Reading
from tokenthrift.core.prompt import Entry
from tokenthrift.core.stats import Stats
from tokenthrift.core.usage import Usage
from tokenthrift.monitors.rules import Rules
from tokenthrift.monitors.watcher import Watcher


@dataclass
class GeneralMonitorStats(Stats):
    firings: int = 0
    by_rule: dict[str, int] = field(default_factory=dict)
    opportunities: int = 0
    """Model calls that were looked at."""


class Monitor:
    def __init__(self, rules: Rules, stats: GeneralMonitorStats) -> None:
        self._rules, self._stats = rules, stats

    def new_state(self) -> Watcher:
        return self._rules.new_watcher()

    def read(self, watcher: Watcher, entries: list[Entry]) -> None:
        watcher.read(entries)

    def bytes_held(self, watcher: Watcher) -> int:
        return watcher.bytes

    def decide(self, watcher: Watcher, reading: Reading, decision: Decision) -> None:
        hint = self._rules.hint(watcher)
        if hint and hint.rule == "verification_skip":
            watcher.trajectory.offer(reading.prompt.tool_names)
            hint = self._rules.hint(watcher)
        decision.record.tool_calls = watcher.trajectory.tool_calls
        if hint and reading.takes_hint:
            decision.record.hints.append(hint)
        decision.on_reply.append(self._count)

    def _count(self, decision: Decision, usage: Usage | None) -> None:
        self._stats.add(opportunities=1, firings=len(decision.record.hints))
        for hint in decision.record.hints:
            self._stats.tally(self._stats.by_rule, hint.rule)
