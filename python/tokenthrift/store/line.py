"""One connection that stays open, for work that every request waits on."""

import atexit
import os
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any, NamedTuple, TypeVar
from weakref import WeakSet

from tokenthrift.core.log import logger
from tokenthrift.store.connection import Connection
from tokenthrift.store.store import Store, StoreError

Answer = TypeVar("Answer")

DEADLINE_SECONDS = 1.0
REST_SECONDS = 5.0
_IDLE_SECONDS = 60
_HUNG_SECONDS = 30


class _Job(NamedTuple):
    work: Callable[[Connection], Any]
    answers: SimpleQueue[Any]


class Line:
    """A thread holds the connection, so that a caller can give up on a store that hangs.

    Once the store has failed, nobody waits for it until it has done a job in good time.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._has_driver = False
        self._rests_until: float | None = None
        self._start_empty()
        _instances.add(self)

    def _start_empty(self) -> None:
        self._lock = Lock()
        self._worker: Thread | None = None
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._last_progress = 0.0

    def ask(self, work: Callable[[Connection], Answer]) -> Answer | None:
        """The work's answer, or None if the store is failing or slow."""
        if (rests_until := self._rests_until) is not None:
            if time.monotonic() >= rests_until:
                self._rests_until = time.monotonic() + REST_SECONDS
                self.start(work)
            return None
        try:
            return self.start(work).get(timeout=DEADLINE_SECONDS)
        except Empty:
            self._rest(f"the store did not answer in {DEADLINE_SECONDS:g} s")
            return None

    def start(self, work: Callable[[Connection], Answer]) -> SimpleQueue[Answer | None]:
        """Does not wait for the answer."""
        if not self._has_driver:
            self._store.load_driver()
            self._has_driver = True
        job = _Job(work, SimpleQueue())
        with self._lock:
            is_hung = self._rests_until and time.monotonic() > self._last_progress + _HUNG_SECONDS
            if self._worker is None or is_hung:
                self._jobs.put(None)
                self._jobs, self._last_progress = SimpleQueue(), time.monotonic()
                worker = Thread(target=self._serve, args=(self._jobs,), daemon=True)
                worker.start()
                self._worker = worker
            self._jobs.put(job)
        return job.answers

    def close(self) -> None:
        """The next job opens it again."""
        with self._lock:
            worker, self._worker = self._worker, None
            self._jobs.put(None)
        if worker:
            worker.join(DEADLINE_SECONDS)

    def _serve(self, jobs: SimpleQueue[_Job | None]) -> None:
        job = self._next(jobs)
        while job:
            first = job
            try:
                with self._store.opened(stays_open=True) as connection:
                    while job:
                        self._do(job, connection)
                        job = self._next(jobs)
            except StoreError as error:
                # A connection that had worked may only be stale, so its job gets a new one.
                if job is first:
                    self._rest(error)
                    first.answers.put(None)
                    job = self._next(jobs)

    def _do(self, job: _Job, connection: Connection) -> None:
        began = time.monotonic()
        answer = job.work(connection)
        if time.monotonic() - began < DEADLINE_SECONDS / 2:
            self._rests_until = None
        job.answers.put(answer)

    def _next(self, jobs: SimpleQueue[_Job | None]) -> _Job | None:
        self._last_progress = time.monotonic()
        with suppress(Empty):
            return jobs.get(timeout=_IDLE_SECONDS)
        with self._lock:
            if not jobs.empty():
                return jobs.get()
            if jobs is self._jobs:
                self._worker = None
        return None

    def _rest(self, reason: object) -> None:
        if self._rests_until is None:
            logger.warning("%s; requests go on without it until it is back", reason)
        self._rests_until = time.monotonic() + REST_SECONDS


_instances: WeakSet[Line] = WeakSet()


@atexit.register
def _close_all() -> None:
    for line in list(_instances):
        line.close()


def _in_child() -> None:
    for line in list(_instances):
        line._start_empty()


# SQLite's locks go wrong in a child that inherits an open connection.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_all, after_in_child=_in_child)
