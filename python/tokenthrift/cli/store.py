"""What the commands that open the store have in common."""

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tokenthrift.cli.shared import fail
from tokenthrift.store import StoreError

if TYPE_CHECKING:
    from tokenthrift.steering.api import ReasonBlocksAPI


def add_store_option(parser: ArgumentParser) -> None:
    meaning = "a SQLite file or a postgresql:// URL; else TOKENTHRIFT_STORE, or the default"
    parser.add_argument("--store", help=meaning)


@contextmanager
def opened(store: str | None) -> Iterator["ReasonBlocksAPI"]:
    """The store. What the user can put right ends the command with one line."""
    from tokenthrift.steering.api import ReasonBlocksAPI

    try:
        yield ReasonBlocksAPI(store=store)
    except (ImportError, LookupError, StoreError, ValueError) as error:
        fail(error)
