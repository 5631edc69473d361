"""The metrics of the runs that a middleware has served. No decision depends on them."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from threading import RLock
from typing import Any
from uuid import uuid4

from langgraph.store.base import PutOp

from tokenthrift.models import Prices
from tokenthrift.monitors.wording import one_line
from tokenthrift.steering.api import ReasonBlocksAPI
from tokenthrift.steering.distill import Lesson
from tokenthrift.steering.experiments import Assignment
from tokenthrift.steering.redact import redacted
from tokenthrift.steering.storage import FORMAT, ROOT, label, scope
from tokenthrift.token_saving.terms import cache_tokens

MAX_RUNS = 2048
_MAX_LABELS = 32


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
        if not usage:
            self.unmetered_steps += 1
            return
        read, written = cache_tokens(usage)
        lasting = (usage.get("input_token_details") or {}).get("ephemeral_1h_input_tokens") or 0
        self.input_tokens += usage["input_tokens"]
        self.output_tokens += usage["output_tokens"]
        self.cache_read_tokens += read
        self.cache_write_tokens += written
        self.input_cost += usage["input_tokens"] - read - written + read * prices.read
        self.input_cost += (written - lasting) * prices.write + lasting * prices.write_1h


@dataclass
class Run:
    key: str
    name: str
    started: float = field(default_factory=time.time)
    totals: Totals = field(default_factory=Totals)
    models: set[str] = field(default_factory=set)
    lessons: list[Lesson] = field(default_factory=list)
    outcome: str = "unknown"
    reason: str = ""
    is_saved: bool = False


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
        self._runs: dict[str, Run] = {}
        self._lock = RLock()

    def is_decided(self) -> bool:
        """Whether the latest run has an outcome."""
        with self._lock:
            return bool(self._runs) and next(reversed(self._runs.values())).outcome != "unknown"

    def run(self, key: str, name: str, earlier: Iterable[Mapping[str, Any]], prices: Prices) -> Run:
        """The run with this key. One that is resumed here starts from its `earlier` usage."""
        with self._lock:
            run = self._runs.pop(key, None)
            if run is None:
                run = Run(key, name)
                for usage in earlier:
                    run.totals.add(usage, prices)
            self._runs[run.key] = run
            if len(self._runs) > MAX_RUNS:
                self.save(self._runs.pop(next(iter(self._runs))))
            return run

    def find(self, run_id: str | None, *, all_are_one: bool, default_name: str) -> list[Run]:
        """The runs that an outcome is for."""
        with self._lock:
            runs = [run for run in self._runs.values() if run_id in (None, run.key, run.name)]
            if not runs:  # it ended before its first model call, and still counts
                return [self.run(uuid4().hex, run_id or default_name, (), Prices())]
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
                self._api.library.learn(self._customer, lesson)
            if self._assignment or run.outcome != "unknown":
                experiment = self._assignment.experiment_id if self._assignment else ""
                namespace = (ROOT, "runs", label(experiment), scope(self._customer))
                self._api.background.write(PutOp(namespace, run.key, self._record(run), False))

    def _record(self, run: Run) -> dict[str, Any]:
        record = {"v": FORMAT, "run_id": one_line(run.name or run.key, 200), "started": run.started}
        record |= {"outcome": run.outcome, "models": sorted(run.models), **vars(run.totals)}
        if assignment := self._assignment:
            record |= {"arm": assignment.arm, "on_fraction": assignment.on_fraction}
            record["unit"] = label(assignment.unit_id)
        if self._labels is not None:
            labels = [*self._labels.items()][:_MAX_LABELS] + [("reason", run.reason)] * bool(
                run.reason
            )
            record["labels"] = dict(map(_stored_label, labels))
        return record


def _stored_label(item: tuple[object, object]) -> tuple[str, str]:
    # Redacted together, since a name such as "api_key" is what gives a secret away.
    name = one_line(str(item[0]), 60)
    return name, redacted(f"{name}={item[1]}", 260).removeprefix(f"{name}=")
