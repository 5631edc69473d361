"""A run's metrics, and the runs that this process has seen lately."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from tokenthrift.core.locks import ProcessLock
from tokenthrift.core.prices import Prices
from tokenthrift.core.usage import Usage
from tokenthrift.steering.distill import Lesson

MAX_RUNS = 2048
MAX_LESSONS = 3
_MAX_CALLS = 8 * MAX_RUNS


@dataclass
class Totals:
    steps: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    input_cost: float = 0  # in uncached input tokens
    unmetered_steps: int = 0  # replies that reported no usage

    def add(self, usage: Usage | None, prices: Prices) -> None:
        self.steps += 1
        if usage is None:
            self.unmetered_steps += 1
            return
        self.input_tokens += usage.input
        self.output_tokens += usage.output
        self.cache_read_tokens += usage.cache_read
        self.cache_write_tokens += usage.written
        self.input_cost += prices.input_cost(usage)


@dataclass
class Run:
    key: str
    names: Sequence[str]  # it answers to each, and is stored under a digest of the first
    unit: str = ""
    started: float = field(default_factory=time.time)
    began: float = 0  # when its first call was made, in any process; 0 if that is not known
    totals: Totals = field(default_factory=Totals)
    models: set[str] = field(default_factory=set)
    lessons: list[Lesson] = field(default_factory=list)
    learned: set[str] = field(default_factory=set)  # the errors of the lessons already stored
    outcome: str = "unknown"
    reason: str = ""
    is_saved: bool = False
    process: int = field(default_factory=os.getpid)  # the one that last served or concluded it
    stands_for: dict[str, str] = field(default_factory=dict)  # a run that another process stored

    def note(self, lessons: Sequence[Lesson], still_failing: tuple[str, str] | None) -> None:
        """Earlier lessons outlast a shortened history, but not the return of their error."""
        outdated = {lesson[2] for lesson in lessons} | set(still_failing or ())
        earlier = [lesson for lesson in self.lessons if lesson[2] not in outdated]
        self.lessons = [*lessons, *earlier][:MAX_LESSONS]


class RecentRuns:
    """Lets one handle find a run that another served."""

    def __init__(self) -> None:
        self._runs: dict[tuple[tuple[str, ...], str], Run] = {}  # by namespace and key
        self._keys: dict[str, str] = {}  # by the id of the message that a call came after
        self._lock = ProcessLock()

    def add(self, namespace: tuple[str, ...], run: Run) -> None:
        """A handle that served the run before has nothing more to say of it."""
        with self._lock:
            if before := self._runs.pop((namespace, run.key), None):
                before.is_saved = True
                run.started, run.began, run.learned = before.started, before.began, before.learned
            self._runs[namespace, run.key] = run
            if len(self._runs) > MAX_RUNS:
                del self._runs[next(iter(self._runs))]

    def under(self, namespace: tuple[str, ...]) -> list[Run]:
        with self._lock:
            return [run for (where, _), run in self._runs.items() if where == namespace]

    def follow(self, previous: str | None, current: str | None, new_key: str) -> str:
        """The key of the run whose last call came after the message `previous`, or `new_key`."""
        with self._lock:
            key = self._keys.get(previous or "", new_key)
            if current:
                self._keys[current] = key
            if len(self._keys) > _MAX_CALLS:
                del self._keys[next(iter(self._keys))]
        return key
