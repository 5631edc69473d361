"""Keeps the store off the agent's path: writes are queued, and reads have a deadline."""

import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import RLock, Thread, current_thread, main_thread
from typing import TypeAlias, TypeVar
from weakref import WeakSet

from tokenthrift.core.log import logger
from tokenthrift.core.stats import Stats
from tokenthrift.store.connection import MAX_BATCH, Connection, Record
from tokenthrift.store.store import Store, StoreBusyError, StoreError

Answer = TypeVar("Answer")
Write: TypeAlias = Record | Callable[[Connection], object]

MAX_QUEUED_WRITES = 10_000
RETRY_PAUSES = (0.2, 1.0)
REST_SECONDS = 30
_FORK_FLUSH_SECONDS = 2


@dataclass
class StoreStats(Stats):
    """`errors` counts the reads and writes that failed or took too long."""

    writes: int = 0
    lost_writes: int = 0


class Background:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.stats = StoreStats()
        self._rests_until = 0.0
        self._start_empty()
        _instances.add(self)

    def _start_empty(self) -> None:
        self._queue: deque[Write] = deque()
        self._writer: Thread | None = None
        self._lock = RLock()  # the garbage collector may queue a write while it is held

    def write(self, job: Write) -> None:
        with self._lock:
            if len(self._queue) >= MAX_QUEUED_WRITES:
                self._lose(1)
                return
            self._queue.append(job)
            if (self._writer and self._writer.is_alive()) or self._start_writer():
                return
        self._drain()

    def _start_writer(self) -> bool:
        """False while the interpreter shuts down, when a new thread is refused or not awaited."""
        if current_thread() is main_thread() and not main_thread().is_alive():
            return False
        # Not a daemon, so that a process finishes its writes before it ends.
        self._writer = Thread(target=self._drain, name="tokenthrift", daemon=False)
        with suppress(RuntimeError):
            self._writer.start()
            return True
        return False

    def flush(self, timeout: float) -> bool:
        """Waits for the queued writes, and tells whether none is left."""
        if (writer := self._writer) is not None and writer.is_alive():
            writer.join(timeout)
        return not self._queue

    def read(self, job: Callable[[Connection], Answer], deadline: float) -> Answer | None:
        """The job's answer, or None if the store is empty, failing or slow."""
        if time.monotonic() < self._rests_until:
            return None
        self.flush(deadline / 4)
        if self.store.is_absent():
            return None
        self.store.load_driver()
        answers: SimpleQueue[Answer | None] = SimpleQueue()
        Thread(target=lambda: answers.put(self._attempt(job)), daemon=True).start()
        with suppress(Empty):
            return answers.get(timeout=deadline)
        self._rest(f"the store did not answer in {deadline} s")
        return None

    def warm(self, job: Callable[[Connection], object]) -> None:
        """Starts a read and does not wait for it."""
        if time.monotonic() >= self._rests_until and not self.store.is_absent():
            Thread(target=self._attempt, args=(job,), daemon=True).start()

    def _attempt(self, job: Callable[[Connection], Answer]) -> Answer | None:
        try:
            with self.store.opened() as connection:
                answer = job(connection)
        except StoreError as error:
            self._rest(error)
            return None
        self._rests_until = 0
        return answer

    def _rest(self, reason: object) -> None:
        self._rests_until = time.monotonic() + REST_SECONDS
        self.stats.add(errors=1)
        logger.warning("%s; runs go on without it for %d s", reason, REST_SECONDS)

    def _drain(self) -> None:
        failures = 0
        while True:
            with self._lock:
                if not self._queue:
                    self._writer = None
                    return
            try:
                with self.store.opened() as connection:
                    while self._queue:
                        self._write_next(connection)
                        failures = 0
            except StoreBusyError:
                continue
            except StoreError as error:
                self.stats.add(errors=1)
                logger.warning("%s", error)
                failures += 1
                if failures <= len(RETRY_PAUSES):
                    time.sleep(RETRY_PAUSES[failures - 1])
                    continue
                # A process that is ending does not wait for each write to fail in turn.
                count = len(self._queue) if not main_thread().is_alive() else 1
                for _ in range(min(count, len(self._queue))):
                    self._queue.popleft()
                self._lose(count)
                failures = 0

    def _write_next(self, connection: Connection) -> None:
        """Records that are queued together go in one transaction, which costs as much as one."""
        batch: list[Record] = []
        with self._lock:
            first = self._queue[0]
            for job in list(self._queue)[:MAX_BATCH]:
                if callable(job):
                    break
                batch.append(job)
        if callable(first):
            first(connection)
        else:
            connection.put(batch)
        count = len(batch) or 1
        for _ in range(count):
            self._queue.popleft()
        self.stats.add(writes=count)

    def _lose(self, count: int) -> None:
        self.stats.add(lost_writes=count)
        logger.error("gave up on %d write(s) to the store", count)


_instances: WeakSet[Background] = WeakSet()


def _before_fork() -> None:
    """A parent may exit as soon as it has forked, without waiting for its threads."""
    for background in list(_instances):
        background.flush(_FORK_FLUSH_SECONDS)


def _in_child() -> None:
    """What is still queued is the parent's to write."""
    for background in list(_instances):
        background._start_empty()


# Handlers before a fork run last first, so this one runs while the writers can still work.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
