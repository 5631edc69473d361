"""Opens a store, for one piece of work or for a run of them."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from tokenthrift.store.connection import Connection
from tokenthrift.store.drivers import open_postgres, open_sqlite
from tokenthrift.store.forks import delaying_forks
from tokenthrift.store.location import Place

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore


class StoreError(Exception):
    """The store could not be opened, read or written."""


class StoreBusyError(StoreError):
    """Other writers, who are making progress, kept the file locked."""


class Store:
    def __init__(self, place: Place) -> None:
        self.place = place
        self._has_tables = False

    def is_absent(self) -> bool:
        """Whether it is a file that nothing has been written to. Opening it makes it."""
        return isinstance(self.place, Path) and not os.path.exists(self.place)

    def load_driver(self) -> None:
        """Its import takes longer than a read, and is no sign of a slow store."""
        if isinstance(self.place, Path):
            with delaying_forks():
                import_module("langgraph.store.sqlite")

    @contextmanager
    def opened(self, *, stays_open: bool = False) -> Iterator[Connection]:
        """Whatever fails while it is open is raised as a `StoreError`."""
        changed, cleanup = self._last_change(), ExitStack()
        try:
            with delaying_forks(), ExitStack() as opening:
                backend = self._open(opening, stays_open)
                cleanup = opening.pop_all()
            try:
                yield Connection(backend)
            finally:
                with delaying_forks():
                    cleanup.close()
        except Exception as error:  # noqa: BLE001 (each store has errors of its own)
            where = f" at {self.place}" if isinstance(self.place, Path) else ""
            is_locked = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            kind = StoreBusyError if is_locked and self._last_change() != changed else StoreError
            raise kind(f"cannot use the store{where}: {self._reason(error)}") from None

    def _open(self, cleanup: ExitStack, stays_open: bool) -> "BaseStore":
        if isinstance(self.place, Path):
            return open_sqlite(self.place, cleanup, stays_open=stays_open)
        if isinstance(self.place, str):
            backend = open_postgres(self.place, cleanup, has_tables=self._has_tables)
            self._has_tables = True
            return backend
        return self.place

    def _last_change(self) -> int:
        changed = 0
        if isinstance(self.place, Path):
            with suppress(OSError):
                changed = self.place.stat().st_mtime_ns
                changed = max(changed, os.stat(f"{self.place}-wal").st_mtime_ns)
        return changed

    def _reason(self, error: Exception) -> str:
        """Only our own drivers' messages are shown. Others may quote secrets that we never saw."""
        kind, message = type(error), " ".join(str(error).split())
        is_local = isinstance(error, sqlite3.Error | OSError)
        if isinstance(self.place, Path) and is_local:
            return f"{kind.__name__}: {message}"
        if isinstance(self.place, str) and (is_local or kind.__module__.startswith("psycopg")):
            return f"{kind.__name__}: {_without_password(message, self.place)}"
        return kind.__name__


def _without_password(message: str, url: str) -> str:
    """Word by word, since a badly escaped password is quoted in pieces, as a host or a port."""
    given = " ".join(re.findall(r"(?s)(?<=://)[^:]*:(.*)@", url) + url.split("password=")[1:])
    hidden = set(re.findall(r"\w+", f"{given} {unquote(given)}"))
    return re.sub(r"\w+", lambda word: "..." if word[0] in hidden else word[0], message)
