"""The metrics of the runs that a middleware has served. No decision depends on them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from threading import RLock
from typing import Any
from uuid import uuid4

from langgraph.store.base import BaseStore, PutOp

from tokenthrift.models import Prices
from tokenthrift.monitors.wording import one_line
from tokenthrift.steering.api import ReasonBlocksAPI
from tokenthrift.steering.distill import Lesson
from tokenthrift.steering.experiments import Assignment
from tokenthrift.steering.redact import redacted
from tokenthrift.steering.storage import FORMAT, ROOT, is_readable, label, scope
from tokenthrift.token_saving.terms import cache_tokens

MAX_RUNS = 2048
MAX_LESSONS = 3
_MAX_LABELS = 32
_RECENT_LOCK = RLock()


@dataclass
class Totals:
    steps: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    input_cost: float = 0  # in uncached input tokens
    unmetered_steps: int = 0  # replies that reported no usage

    def add(self, usage: Mapping[str, Any] | None, prices: Prices) -> None:
        self.steps += 1
        # A reply from LangChain's cache has a usage with no counts.
        if not usage or "input_tokens" not in usage:
            self.unmetered_steps += 1
            return
        read, written = cache_tokens(usage)
        lasting = (usage.get("input_token_details") or {}).get("ephemeral_1h_input_tokens") or 0
        self.input_tokens += usage["input_tokens"]
        self.output_tokens += usage.get("output_tokens", 0)
        self.cache_read_tokens += read
        self.cache_write_tokens += written
        self.input_cost += usage["input_tokens"] - read - written + read * prices.read
        self.input_cost += (written - lasting) * prices.write + lasting * prices.write_1h


@dataclass
class Run:
    key: str
    names: Sequence[str]  # it answers to each, and is stored under the first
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
    stands_for: dict[str, str] = field(default_factory=dict)  # a run that another process stored

    def note(self, lessons: Sequence[Lesson], still_failing: tuple[str, str] | None) -> None:
        """Earlier lessons outlast a shortened history, but not the return of their error."""
        outdated = {lesson[2] for lesson in lessons} | set(still_failing or ())
        earlier = [lesson for lesson in self.lessons if lesson[2] not in outdated]
        self.lessons = [*lessons, *earlier][:MAX_LESSONS]


class Ledger:
    def __init__(
        self,
        api: ReasonBlocksAPI,
        customer: str | None,
        assignment: Assignment | None,
        labels: Mapping[str, Any] | None,  # None: store no text at all
    ) -> None:
        self._api, self._customer, self._assignment, self._labels = (
            api,
            customer,
            assignment,
            labels,
        )
        experiment = assignment.experiment_id if assignment else ""
        self._namespace = (ROOT, "runs", label(experiment), scope(customer))
        self._unit = label(assignment.unit_id) if assignment else ""
        self._runs: dict[str, Run] = {}
        self._lock = RLock()

    def is_decided(self) -> bool:
        """Whether the latest run has an outcome."""
        with self._lock:
            return bool(self._runs) and next(reversed(self._runs.values())).outcome != "unknown"

    def key_of(self, recorded: str, call: str, previous: str | None, current: str | None) -> str:
        """The key of the run that a call is in. Where no reply records it, the run is followed
        from call to call by the ids of the messages that they came after."""
        if recorded:
            return recorded
        keys = self._api.run_keys
        with _RECENT_LOCK:
            key = keys.get(previous or "") or label(call)
            if current:
                keys[current] = key
            if len(keys) > 8 * MAX_RUNS:
                del keys[next(iter(keys))]
        return key

    def run(
        self,
        key: str,
        names: Sequence[str],
        earlier: Sequence[Mapping[str, Any]],
        prices: Prices,
        began: float | None = None,
    ) -> Run:
        """The run with this key. One that is resumed here starts from its `earlier` usage."""
        with self._lock:
            run = self._runs.pop(key, None)
            if run is None:
                run = Run(key, names, self._unit)
                run.began = began or (0 if earlier else run.started)
                for usage in earlier:
                    run.totals.add(usage, prices)
                self._share(run)
            self._runs[run.key] = run
            if len(self._runs) > MAX_RUNS:
                self.save(self._runs.pop(next(iter(self._runs))))
            return run

    def _share(self, run: Run) -> None:
        """Lets other handles find the run. One that served it before has nothing more to say."""
        recent = self._api.recent_runs
        with _RECENT_LOCK:
            if before := recent.pop((self._namespace, run.key), None):
                before.is_saved, run.started, run.learned = True, before.started, before.learned
            recent[self._namespace, run.key] = run
            if len(recent) > MAX_RUNS:
                del recent[next(iter(recent))]

    def elsewhere(self, name: str, default_name: str) -> Run:
        """This unit's run of this name, which another handle served.

        If this process knows none, a run with no steps stands in for it.
        """
        with _RECENT_LOCK:
            recent = [run for at, run in self._api.recent_runs.items() if at[0] == self._namespace]
        found = [run for run in recent if run.models and run.unit == self._unit]
        if name:
            found = [run for run in found if name in run.names]
        else:  # a unit may have many runs, and those with an outcome are over
            found = [run for run in found if run.unit and run.outcome == "unknown"]
        if not found:
            run = self.run(uuid4().hex, list(filter(None, [name or default_name])), (), Prices())
            if self._unit:
                run.stands_for = {"unit": self._unit}
            if name:
                run.stands_for["name"] = label(name)
            return run
        run = max(found, key=lambda run: run.started)
        with self._lock:
            self._runs[run.key] = run
        return run

    def find(self, run_id: str | None, *, all_are_one: bool) -> list[Run]:
        """The runs served here that an outcome is for."""
        with self._lock:
            runs = [run for run in self._runs.values() if run_id in (None, run.key, *run.names)]
        undecided = [run for run in runs if run.outcome == "unknown"]
        if run_id is None and len(undecided) > 1 and not all_are_one:
            raise ValueError(f"{len(undecided)} runs have no outcome; say which with run_id=")
        return (undecided if all_are_one else undecided[-1:]) or runs[-1:]

    def save_all(self) -> None:
        with self._lock:
            for run in list(self._runs.values()):
                self.save(run)

    def save(self, run: Run) -> None:
        """Queues what is worth keeping: lessons, and metrics if something will compare them."""
        with self._lock:
            if run.is_saved:
                return
            lessons, run.lessons, run.is_saved = run.lessons, [], True
            for lesson in lessons:
                if lesson[2] not in run.learned:
                    run.learned.add(lesson[2])
                    self._api.library.learn(self._customer, lesson)
            if self._assignment or run.outcome != "unknown":
                put = PutOp(self._namespace, run.key, self._record(run), False)
                wanted = run.stands_for
                self._api.background.write(
                    partial(_conclude_stored, wanted, put) if wanted else put
                )

    def _record(self, run: Run) -> dict[str, Any]:
        name = run.names[0] if run.names else run.key
        record = {
            "v": FORMAT,
            "run_id": one_line(name, 200),
            "name": label(name),
            "started": run.started,
        }
        record |= {"outcome": run.outcome, "models": sorted(run.models), **vars(run.totals)}
        if assignment := self._assignment:
            record |= {
                "arm": assignment.arm,
                "on_fraction": assignment.on_fraction,
                "unit": run.unit,
            }
        if self._labels is not None:
            labels = [*self._labels.items()][:_MAX_LABELS] + [("reason", run.reason)] * bool(
                run.reason
            )
            record["labels"] = dict(map(_stored_label, labels))
        return record


def _conclude_stored(wanted: dict[str, str], put: PutOp, store: BaseStore) -> None:
    """Gives the outcome to the latest such run. With none, it ended before its first model call."""
    if "name" not in wanted:
        wanted = {**wanted, "outcome": "unknown"}
    found = store.search(put.namespace, filter=wanted, limit=MAX_RUNS, refresh_ttl=False)
    if (ours := put.value) and (runs := list(filter(is_readable, found))):
        stored = max(runs, key=lambda run: run.value["started"])
        if ours["outcome"] == "unknown":
            return
        value = {**stored.value, "outcome": ours["outcome"]}
        if "labels" in ours:
            value["labels"] = {**value.get("labels", {}), **ours["labels"]}
        put = put._replace(key=stored.key, value=value)
    store.batch([put])


def _stored_label(item: tuple[object, object]) -> tuple[str, str]:
    # Redacted together, since a name such as "api_key" is what gives a secret away.
    name = one_line(str(item[0]), 60)
    return name, redacted(f"{name}={item[1]}", 260).removeprefix(f"{name}=")
