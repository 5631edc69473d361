"""What steering knows of a conversation. All of it follows from the transcript."""

from collections.abc import Callable, Iterable, Mapping

from tokenthrift.core import checks
from tokenthrift.core.prompt import REPLY, USER, Entry
from tokenthrift.core.record import Record
from tokenthrift.core.usage import Usage
from tokenthrift.fsm import DifficultyFSM, FSMState
from tokenthrift.monitors.watcher import Finding, Watcher
from tokenthrift.steering.patterns import Query
from tokenthrift.steering.weights import WEIGHED_AS

RECENT_STEPS = 3


class Progress:
    def __init__(
        self,
        new_watcher: Callable[[], Watcher],
        score_fn: Callable[[str], float],
        fsm: DifficultyFSM,
        weights: Mapping[str, float],
    ) -> None:
        self.watcher = new_watcher()
        self._score_fn, self._fsm, self._weights = score_fn, fsm, weights
        self._start_run()

    def _start_run(self) -> None:
        self.run_key = ""  # empty until a reply has recorded one
        self.began: float | None = None  # when its first call was made, if that was recorded
        self.was_served = False  # whether steering made its latest call
        self.steered = 0  # hints about problems, with those that a summary replaced
        self.state = FSMState.INIT
        self.scores: list[float] = []
        self.usages: list[Usage | None] = []
        self._thoughts: list[str] = []
        self._last_alarm: int | None = None

    def read(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.role == USER and not entry.continues:
                self._start_run()
            elif entry.role == REPLY:
                if any(self._weight(finding) for finding in self.watcher.findings(1)):
                    self._last_alarm = self.watcher.calls
                self._read_reply(entry)
            self.watcher.read((entry,))

    def _read_reply(self, entry: Entry) -> None:
        thought = entry.text
        score = checks.number("the result of score_fn", self._score_fn(thought), most=1)
        self.scores.append(score)
        self.state = self._fsm.transition(self.state, score, self.scores)
        self._thoughts = [*self._thoughts[1 - RECENT_STEPS :], thought]
        self.usages.append(entry.usage)
        record = entry.record or Record()
        self.run_key = record.run or self.run_key
        self.began = self.began if record.began is None else record.began
        self.was_served = record.run is not None
        self.steered = record.steered or self.steered

    def _weight(self, finding: Finding) -> float:
        return self._weights.get(WEIGHED_AS.get(finding.rule, finding.rule), 0)

    def weighed(self) -> tuple[float, list[Finding]]:
        """The composite score, and the findings behind it: those that fire, then the weightiest."""
        findings = [finding for finding in self.watcher.findings(0.01) if self._weight(finding)]
        findings.sort(key=lambda f: (f.score >= 1, f.score * self._weight(f)), reverse=True)
        # The forms of a loop share one weight, so the strongest stands for them all.
        parts = {WEIGHED_AS.get(f.rule, f.rule): f.score * self._weight(f) for f in findings[::-1]}
        return sum(parts.values()), findings

    def was_alarmed(self) -> bool:
        last = self._last_alarm
        return last is not None and self.watcher.calls - last < RECENT_STEPS

    def query(self) -> Query:
        """What the run is going through: its last failure and its last thoughts."""
        call, error = self.watcher.trajectory.last_failure(2 * RECENT_STEPS) or ("", "")
        return Query(call, error, tuple(self._thoughts))
