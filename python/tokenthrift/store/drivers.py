"""Connects LangGraph's SQLite and PostgreSQL stores, and makes their tables."""

import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore
    from langgraph.store.postgres import PostgresStore

WAIT_SECONDS = 3
_SETUP_LOCK = int.from_bytes(b"tokenthr")


class _AtomicSetup(sqlite3.Connection):
    """LangGraph migrates with `executescript`, which commits. Two processes that start together,
    or one that is killed, would then leave a migration half recorded."""

    def executescript(self, script: str, /) -> sqlite3.Cursor:
        return self.execute(script)


def open_sqlite(path: Path, cleanup: ExitStack, *, stays_open: bool) -> "BaseStore":
    from langgraph.store.sqlite import SqliteStore

    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    connection = sqlite3.connect(path, WAIT_SECONDS, isolation_level=None, factory=_AtomicSetup)
    cleanup.enter_context(closing(connection))
    connection.execute("PRAGMA secure_delete = ON")
    is_new = not connection.execute("SELECT 1 FROM sqlite_master").fetchall()
    if is_new and path.is_file():
        path.chmod(0o600)
    store = SqliteStore(connection)
    connection.execute("BEGIN IMMEDIATE" if is_new else "BEGIN")
    store.setup()
    connection.execute("COMMIT")
    if stays_open:
        _log_ahead(connection)
    else:
        cleanup.callback(_empty_log, connection)
    return store


def _log_ahead(connection: sqlite3.Connection) -> None:
    """A commit then outlives its process without waiting for the disk."""
    # The switch does not wait for other connections. Without it, commits are only slower.
    with suppress(sqlite3.OperationalError):
        if connection.execute("PRAGMA journal_mode = WAL").fetchone() == ("wal",):
            connection.execute("PRAGMA synchronous = NORMAL")


def _empty_log(connection: sqlite3.Connection) -> None:
    """While a proxy has the file open, its log would keep what was deleted."""
    if connection.total_changes and not connection.in_transaction:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def open_postgres(url: str, cleanup: ExitStack, *, has_tables: bool) -> "BaseStore":
    import psycopg
    from psycopg.rows import dict_row

    connection = cleanup.enter_context(
        psycopg.connect(url, autocommit=True, row_factory=dict_row, connect_timeout=WAIT_SECONDS)
    )
    connection.execute(f"SET lock_timeout = '{WAIT_SECONDS}s'")
    store = postgres_store()(connection)
    if not has_tables:
        # Waiting inside a query would deadlock with the holder's CREATE INDEX CONCURRENTLY.
        take = f"SELECT 1 WHERE pg_try_advisory_lock({_SETUP_LOCK})"
        give_up = time.monotonic() + WAIT_SECONDS
        while not connection.execute(take).fetchone():
            if time.monotonic() > give_up:
                raise TimeoutError("another process is still creating the tables")
            time.sleep(0.02)
        store.setup()
        connection.execute(f"SELECT pg_advisory_unlock({_SETUP_LOCK})")
    return store


def postgres_store() -> "type[PostgresStore]":
    try:
        from langgraph.store.postgres import PostgresStore
    except ImportError as error:
        install = "run `pip install '.[postgres]'` in a clone of tokenthrift"
        raise ImportError(f"a PostgreSQL store needs the postgres extra: {install}") from error
    return PostgresStore
