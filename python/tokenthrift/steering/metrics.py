"""The metrics of the runs that a middleware has served. No decision depends on them."""

import os
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any
from uuid import uuid4

from tokenthrift.core.locks import ProcessLock
from tokenthrift.core.prices import Prices
from tokenthrift.core.usage import Usage
from tokenthrift.monitors.wording import one_line
from tokenthrift.steering.api import ReasonBlocksAPI
from tokenthrift.steering.experiments import Assignment
from tokenthrift.steering.outlines import is_known_name, outline_text
from tokenthrift.steering.records import FORMAT, is_readable, save_from_run, scope
from tokenthrift.steering.runs import MAX_RUNS, Run
from tokenthrift.store import Connection, Record, digest

_MAX_LABELS = 32
_MAX_LABEL_CHARS = 200
_PROGRAM_LABELS = ("agent_name", "framework", "model")  # they name the program, not the run


class RunMetrics:
    def __init__(
        self,
        api: ReasonBlocksAPI,
        customer: str | None,
        assignment: Assignment | None,
        labels: Mapping[str, Any] | None,  # None: store no text at all
    ) -> None:
        self._api, self._customer, self._assignment = api, customer, assignment
        self._labels = None if labels is None else _stored_labels(labels)
        experiment = assignment.experiment_id if assignment else ""
        self._namespace = ("runs", digest(experiment), scope(customer))
        self._unit = digest(assignment.unit_id) if assignment else ""
        self._made = time.time()
        self._runs: dict[str, Run] = {}
        self._lock = ProcessLock()

    def __getstate__(self) -> dict[str, Any]:
        """The runs stay with the original, so that each is written once."""
        return {**vars(self), "_runs": {}, "_lock": ProcessLock()}

    def is_decided(self) -> bool:
        """Whether the latest run has an outcome."""
        with self._lock:
            return bool(self._runs) and next(reversed(self._runs.values())).outcome != "unknown"

    def key_of(self, recorded: str, call: str, previous: str | None, current: str | None) -> str:
        """The key of the run that a call is in. Where no reply records it, the run is followed
        from call to call by the ids of the messages that they came after."""
        return recorded or self._api.recent_runs.follow(previous, current, digest(call))

    def run(
        self,
        key: str,
        names: Sequence[str],
        earlier: Sequence[Usage | None],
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
                self._api.recent_runs.add(self._namespace, run)
            self._runs[run.key], run.process = run, os.getpid()
            if len(self._runs) > MAX_RUNS:
                self._save_own(self._runs.pop(next(iter(self._runs))))
            return run

    def elsewhere(self, name: str, default_name: str) -> Run:
        """This unit's run of this name, which another handle served.

        If this process knows none, a run with no steps stands in for it.
        """
        recent = self._api.recent_runs.under(self._namespace)
        found = [run for run in recent if run.models and run.unit == self._unit]
        if name:
            found = [run for run in found if name in run.names]
        else:  # a unit may have many runs, and those with an outcome are over
            found = [run for run in found if run.unit and run.outcome == "unknown"]
        if not found:
            names = list(filter(None, [name or default_name]))
            run = self.run(uuid4().hex, names, (), Prices(), self._made)
            if self._unit:
                run.stands_for = {"unit": self._unit}
            if name:
                run.stands_for["name"] = digest(name)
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
                self._save_own(run)

    def _save_own(self, run: Run) -> None:
        """A forked child leaves its parent's runs to the parent, which may know more by now."""
        if run.process == os.getpid():
            self.save(run)

    def save(self, run: Run) -> None:
        """Queues what is worth keeping: lessons, and metrics if something will compare them."""
        with self._lock:
            if run.is_saved:
                return
            lessons, run.lessons, run.is_saved = run.lessons, [], True
            for lesson in lessons:
                if self._customer is not None and lesson[2] not in run.learned:
                    run.learned.add(lesson[2])
                    self._api.library.learn(self._customer, lesson, run.began)
            if self._assignment or run.outcome != "unknown":
                self._write(run)

    def _write(self, run: Run) -> None:
        record = Record(self._namespace, run.key, self._metrics(run))
        if self._customer is None and not run.stands_for:
            self._api.background.write(record)
        else:
            make = partial(_record_to_save, record, run.stands_for)
            self._api.background.write(partial(save_from_run, self._customer, run.began, make))

    def _metrics(self, run: Run) -> dict[str, Any]:
        name = digest(run.names[0] if run.names else run.key)
        metrics = {"v": FORMAT, "run_id": run.key, "name": name, "started": run.started}
        metrics |= {"outcome": run.outcome, "models": sorted(run.models), **vars(run.totals)}
        if assignment := self._assignment:
            metrics |= {"arm": assignment.arm, "on_fraction": assignment.on_fraction}
            metrics["unit"] = run.unit
        if self._labels is not None:
            reason = _stored_labels({"reason": run.reason} if run.reason else {})
            metrics["labels"] = self._labels | reason
        return metrics


def _record_to_save(ours: Record, wanted: dict[str, str], connection: Connection) -> Record | None:
    """A stand-in gives its outcome to the latest run that has the `wanted` fields. With none, the
    run ended before its first model call."""
    if not wanted:
        return ours
    if "name" not in wanted:
        wanted = {**wanted, "outcome": "unknown"}
    runs = list(filter(is_readable, connection.under(*ours.namespace, where=wanted)))
    if not runs:
        return ours
    if ours.value["outcome"] == "unknown":
        return None
    stored = max(runs, key=lambda run: run.value["started"])
    value = {**stored.value, "outcome": ours.value["outcome"]}
    if "labels" in ours.value:
        value["labels"] = {**value.get("labels", {}), **ours.value["labels"]}
    return stored._replace(value=value)


def _stored_labels(labels: Mapping[str, Any]) -> dict[str, str]:
    stored = {}
    for key, value in list(labels.items())[:_MAX_LABELS]:
        name, text = str(key), one_line(str(value), _MAX_LABEL_CHARS)
        if name in _PROGRAM_LABELS:
            stored[name] = text
        elif is_known_name(name):
            stored[name] = outline_text(text, under=name)
    return stored
