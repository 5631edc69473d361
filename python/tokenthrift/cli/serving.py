"""What `proxy` and `run` have in common: their flags, their log and their last line."""

import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from tokenthrift.adapters.http.bodies import MAX_BODY_BYTES
from tokenthrift.adapters.http.exchange import Exchanges
from tokenthrift.adapters.http.totals import Totals
from tokenthrift.cli.shared import (
    add_compression_options,
    compression_options,
    fail,
    printable,
    within,
)
from tokenthrift.cli.store import add_store_option
from tokenthrift.core.log import logger, unquoted
from tokenthrift.core.memo import MEMO_BYTES
from tokenthrift.core.options import STRATEGIES, HttpOptions


def add_serving_options(parser: ArgumentParser) -> None:
    add, default = parser.add_argument, " (default: %(default)s)"
    add("--strategy", choices=STRATEGIES, default="digest", help=f"how to shorten{default}")
    add_compression_options(parser)
    add("--early-exit", action="store_true", help="tell an agent that is stuck to finish")
    add_store_option(parser)
    for flag, megabytes, meaning in (
        ("--max-body-mb", MAX_BODY_BYTES >> 20, "the largest request, also once unpacked"),
        ("--memo-mb", MEMO_BYTES >> 20, "the most memory for the conversations in progress"),
    ):
        add(flag, type=within(int, 1), default=megabytes, metavar="N", help=meaning + default)
    add("--log", metavar="FILE", help="add the log to this file")
    add("--verbose", action="store_true", help="log each batch of edits too")


def exchanges_of(parser: ArgumentParser, given: Namespace) -> Exchanges:
    if not find_spec("aiohttp"):
        fail("this needs the proxy extra: run `pip install '.[proxy]'` in a clone of tokenthrift")
    options = compression_options(parser, given)
    options |= {"strategy": given.strategy, "enable_early_exit": given.early_exit}
    try:
        return Exchanges(
            HttpOptions.of(options | {"store": given.store}),
            memo_bytes=given.memo_mb << 20,
            most_bytes=given.max_body_mb << 20,
        )
    except (ImportError, ValueError) as error:
        fail(error)


class _Discreet(logging.Formatter):
    """Leaves out an exception's message, which may quote a request."""

    def format(self, record: logging.LogRecord) -> str:
        line = f"{record.levelname.lower()}: {printable(record.getMessage())}"
        if record.exc_info and (error := record.exc_info[1]):
            line += f" ({unquoted(error)})"
        return line


def start_log(given: Namespace, otherwise: logging.Handler) -> None:
    handler = logging.FileHandler(given.log, encoding="utf-8") if given.log else otherwise
    handler.setFormatter(_Discreet())
    logging.getLogger().addHandler(handler)
    logging.captureWarnings(True)
    logger.setLevel(logging.DEBUG if given.verbose else logging.WARNING)


def silence_panics() -> None:
    """Rust prints a panic, which may quote a request, straight to descriptor 2. We log it."""
    sys.stderr = open(os.dup(2), "w", buffering=1, errors="backslashreplace")  # noqa: SIM115
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)


def summary(total: Totals) -> str:
    if not total.calls:
        return "tokenthrift: no model call came through, so 0 tokens and $0.00 were saved"
    line = f"tokenthrift: saved an estimated {total.estimated_tokens_saved:,} tokens"
    if total.unpriced_calls < total.calls:
        line += f" and {dollars(total.estimated_dollars_saved)}"
    line += f" in {_counted(total.calls, 'call')}"
    if total.unpriced_calls:
        line += f" ({total.unpriced_calls:,} with no known price)"
    if total.results_asked_again:
        line += f"; {_counted(total.results_asked_again, 'shortened result')} asked for again"
    return line


def dollars(amount: float) -> str:
    return f"{'-' if round(amount, 2) < 0 else ''}${abs(amount):,.2f}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
