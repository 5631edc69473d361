"""Keeps the calls' records and totals in the store. Neither holds any text of a conversation."""

import os
import time
from collections.abc import Sequence
from functools import partial
from itertools import islice
from uuid import uuid4

from tokenthrift import store
from tokenthrift.adapters.http import totals
from tokenthrift.adapters.http.totals import Totals
from tokenthrift.core.locks import ProcessLock
from tokenthrift.core.record import Record
from tokenthrift.core.records import MemoryRecords
from tokenthrift.store.connection import MAX_BATCH, Connection

RECORD_SECONDS = 30 * 86_400
TOTALS_SECONDS = 400 * 86_400
_NAMESPACE = ("calls", "v1")
_MOST_RECENT = 1_000
_MOST_UNWRITTEN = 5_000
_SWEEP_SECONDS = 3600


class Books:
    """A `RecordStore`. What is put while the store is down is written when it is back."""

    def __init__(self, location: store.Location) -> None:
        self.total = Totals()  # of this instance
        self._line = store.Line(store.Store(store.resolved(location)))
        self._recent = MemoryRecords(_MOST_RECENT)
        self._unwritten: dict[str, store.Record] = {}
        self._rows: dict[str, Totals] = {}
        self._id, self._day = uuid4().hex, ""
        self._next_sweep = 0.0
        self._lock = ProcessLock()

    def get(self, keys: Sequence[str]) -> dict[str, Record]:
        with self._lock:
            found = self._recent.get(keys)
        # A call that got no answer here may have been sent again through another process.
        wanted = [key for key in keys if key not in found or not found[key].usage]
        for start in range(0, len(wanted), MAX_BATCH):
            batch = wanted[start : start + MAX_BATCH]
            stored = self._line.ask(partial(Connection.get_many, namespace=_NAMESPACE, keys=batch))
            for key in batch:
                newer = self._unwritten.get(key)
                if record := Record.from_json(newer.value if newer else (stored or {}).get(key)):
                    found[key] = record
        return found

    def put(self, key: str, record: Record) -> None:
        """It is written by the next `save`."""
        with self._lock:
            self._recent.put(key, record)
            self._queue(store.Record(_NAMESPACE, key, record.to_json(), RECORD_SECONDS))

    def count(self, model: str, call: Totals) -> None:
        day, model = time.strftime("%Y-%m-%d", time.gmtime(time.time())), ascii(model[:100])[1:-1]
        with self._lock:
            if day != self._day:
                self._day, self._id, self._rows = day, uuid4().hex, {}
            key = store.digest(f"{self._id} {os.getpid()} {day} {model}")
            self.total = Totals.sum((self.total, call))
            row = self._rows[key] = Totals.sum((self._rows.get(key, Totals()), call))
            value = {"day": day, "model": model, **row._asdict()}
            self._queue(store.Record(totals.NAMESPACE, key, value, TOTALS_SECONDS))

    def save(self) -> None:
        """Returns once the store has everything, unless it is failing or slow."""
        is_written = self._line.ask(self._write) if self._unwritten else False
        if is_written and time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
            self._line.start(Connection.delete_expired)

    def close(self) -> None:
        if self._unwritten:
            self._line.start(self._write)
        self._line.close()

    def _queue(self, row: store.Record) -> None:
        self._unwritten.pop(row.key, None)
        self._unwritten[row.key] = row
        if len(self._unwritten) > _MOST_UNWRITTEN:
            del self._unwritten[next(iter(self._unwritten))]

    def _write(self, connection: Connection) -> bool:
        """Calls that wait together share one commit."""
        while self._unwritten:
            with self._lock:
                batch = list(islice(self._unwritten.values(), MAX_BATCH))
            connection.put(batch)
            with self._lock:
                for row in batch:
                    if self._unwritten.get(row.key) is row:
                        del self._unwritten[row.key]
        return True
