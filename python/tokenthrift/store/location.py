"""Which store a user means."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from tokenthrift.store.drivers import postgres_store

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore

Location: TypeAlias = "BaseStore | str | os.PathLike[str] | None"
Place: TypeAlias = "BaseStore | Path | str"
"""A store itself, a file's absolute path or a PostgreSQL URL."""


def resolved(location: Location) -> Place:
    if location is None:
        from platformdirs import user_data_path

        default = user_data_path("tokenthrift", appauthor=False) / "store.sqlite"
        location = os.environ.get("TOKENTHRIFT_STORE") or default
    if isinstance(location, str) and location.startswith(("postgres://", "postgresql://")):
        postgres_store()
        return location
    if isinstance(location, os.PathLike) or (isinstance(location, str) and "://" not in location):
        return Path(location).expanduser().absolute()
    from langgraph.store.base import BaseStore

    if isinstance(location, BaseStore):
        return location
    # What was given is not quoted, as it may hold a password.
    accepts = "store must be a file's path, a postgresql:// URL or a LangGraph BaseStore"
    if isinstance(location, str):
        raise ValueError(f"{accepts}, not another kind of URL")
    raise TypeError(f"{accepts}, not {type(location).__name__}")
