"""Opens the store: a SQLite file, a PostgreSQL database or any LangGraph `BaseStore`.

Each piece of work has its own connection, so there is none to go stale, leak or cross a fork.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tokenthrift.steering.redact import redacted

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore, SearchItem

Location: TypeAlias = "BaseStore | str | os.PathLike[str] | None"

ROOT = "tokenthrift"
FORMAT = 1
MAX_BATCH = 500
WAIT_SECONDS = 3
_SETUP_LOCK = int.from_bytes(b"tokenthr")


class StoreError(Exception):
    """The store could not be opened, read or written."""


class StoreBusyError(StoreError):
    """Other writers, who are making progress, kept the file locked."""


def resolved(location: Location) -> "BaseStore | Path | str":
    """A store itself, a file's absolute path or a PostgreSQL URL."""
    if location is None:
        from platformdirs import user_data_path

        default = user_data_path(ROOT, appauthor=False) / "store.sqlite"
        location = os.environ.get("TOKENTHRIFT_STORE") or default
    if isinstance(location, str) and location.startswith(("postgres://", "postgresql://")):
        _postgres_store()
        return location
    if isinstance(location, os.PathLike) or (isinstance(location, str) and "://" not in location):
        return Path(location).expanduser().absolute()
    from langgraph.store.base import BaseStore

    if isinstance(location, BaseStore):
        return location
    accepts = "a file's path, a postgresql:// URL or a LangGraph BaseStore"
    kind = ValueError if isinstance(location, str) else TypeError
    raise kind(f"store must be {accepts}, not {redacted(repr(location), 80)}")


def label(name: str) -> str:
    """A name as part of a namespace. Stores match namespaces by prefix and by pattern; digests of
    one length can be neither for each other."""
    return sha256(name.encode(errors="surrogatepass")).hexdigest()[:32]


def scope(customer_id: str | None) -> str:
    return "global" if customer_id is None else label(customer_id)


def records(store: "BaseStore", *namespace: str) -> "list[SearchItem]":
    """All under a namespace, in one query: pages of a store in use would skip and repeat."""
    return store.search((ROOT, *namespace), limit=2**31 - 1, refresh_ttl=False)


def is_readable(record: "SearchItem") -> bool:
    """False for what a later release wrote in a newer format, which is left alone."""
    return bool(record.value.get("v") == FORMAT)


class Storage:
    def __init__(self, place: "BaseStore | Path | str") -> None:
        self.place = place
        self._has_tables = False

    def is_absent(self) -> bool:
        """Whether it is a file that nothing has been written to. Reading never makes one."""
        return isinstance(self.place, Path) and not os.path.exists(self.place)

    def _last_change(self) -> int:
        with suppress(OSError):
            return self.place.stat().st_mtime_ns if isinstance(self.place, Path) else 0
        return 0

    def load_driver(self) -> None:
        """Its import takes longer than a read, and is no sign of a slow store."""
        if isinstance(self.place, Path):
            import_module("langgraph.store.sqlite")

    @contextmanager
    def opened(self) -> "Iterator[BaseStore]":
        changed = self._last_change()
        try:
            if isinstance(self.place, Path):
                with _sqlite(self.place) as store:
                    yield store
            elif isinstance(self.place, str):
                with self._postgres(self.place) as store:
                    yield store
            else:
                yield self.place
        except Exception as error:  # noqa: BLE001 (each store has errors of its own)
            # A driver's message may quote the password.
            reason = redacted(f"{type(error).__name__}: {error}", 300)
            where = f" at {self.place}" if isinstance(self.place, Path) else ""
            is_locked = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            kind = StoreBusyError if is_locked and self._last_change() != changed else StoreError
            raise kind(f"cannot use the store{where}: {reason}") from None

    @contextmanager
    def _postgres(self, url: str) -> "Iterator[BaseStore]":
        import psycopg
        from psycopg.rows import dict_row

        with psycopg.connect(
            url, autocommit=True, row_factory=dict_row, connect_timeout=WAIT_SECONDS
        ) as connection:
            connection.execute(f"SET lock_timeout = '{WAIT_SECONDS}s'")
            store = _postgres_store()(connection)
            if not self._has_tables:
                # Waiting inside a query would deadlock with the holder's CREATE INDEX CONCURRENTLY.
                take = f"SELECT 1 WHERE pg_try_advisory_lock({_SETUP_LOCK})"
                give_up = time.monotonic() + WAIT_SECONDS
                while not connection.execute(take).fetchone():
                    if time.monotonic() > give_up:
                        raise TimeoutError("another process is still creating the tables")
                    time.sleep(0.02)
                store.setup()
                connection.execute(f"SELECT pg_advisory_unlock({_SETUP_LOCK})")
                self._has_tables = True
            yield store


def _postgres_store() -> Any:
    try:
        from langgraph.store.postgres import PostgresStore
    except ImportError as error:
        install = "run `pip install '.[postgres]'` in a clone of tokenthrift"
        raise ImportError(f"a PostgreSQL store needs the postgres extra: {install}") from error
    return PostgresStore


class _AtomicSetup(sqlite3.Connection):
    """LangGraph migrates with `executescript`, which commits. Two processes that start together,
    or one that is killed, would then leave a migration half recorded."""

    def executescript(self, script: str, /) -> sqlite3.Cursor:
        return self.execute(script)


@contextmanager
def _sqlite(path: Path) -> "Iterator[BaseStore]":
    from langgraph.store.sqlite import SqliteStore

    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    connection = sqlite3.connect(path, WAIT_SECONDS, isolation_level=None, factory=_AtomicSetup)
    with closing(connection):
        connection.execute("PRAGMA secure_delete = ON")
        is_new = not connection.execute("SELECT 1 FROM sqlite_master").fetchall()
        if is_new and path.is_file():
            path.chmod(0o600)
        store = SqliteStore(connection)
        connection.execute("BEGIN IMMEDIATE" if is_new else "BEGIN")
        store.setup()
        connection.execute("COMMIT")
        yield store
