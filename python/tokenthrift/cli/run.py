"""Run a command with its Anthropic and OpenAI requests compressed, and say what that saved."""

import asyncio
import logging
import os
import socket
import sys
from argparse import REMAINDER
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread

from tokenthrift.adapters.http.exchange import Exchanges
from tokenthrift.adapters.proxy.upstreams import Upstreams
from tokenthrift.cli import serving as shared
from tokenthrift.cli.child import Child, exit_as
from tokenthrift.cli.clients import redirected
from tokenthrift.cli.shared import fail, parser_for, tell

_MOST_HELD_LINES = 20


class _Held(logging.Handler):
    """Keeps the log until the command has given the terminal back."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if len(self.lines) < _MOST_HELD_LINES:
            self.lines[self.format(record)] = None


def main(arguments: list[str]) -> None:
    parser = parser_for("run", __doc__)
    parser.usage = "%(prog)s [options] -- COMMAND ..."
    shared.add_serving_options(parser)
    parser.add_argument("command", nargs=REMAINDER, help="the command, and its arguments")
    given = parser.parse_args(arguments)
    command = given.command[1:] if given.command[:1] == ["--"] else given.command
    if not command:
        parser.error("name a command, as in: tokenthrift run -- claude")

    exchanges = shared.exchanges_of(parser, given)
    shared.start_log(given, held := _Held())
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    try:
        launch = redirected(command, os.environ, f"http://127.0.0.1:{listener.getsockname()[1]}")
    except ValueError as error:
        fail(error)
    try:
        child = Child(launch.command, launch.environment)
    except OSError as error:
        tell("error", f"{command[0]}: {error.strerror}")
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)

    # The server loads while the command does. The socket holds any request until then.
    shared.silence_panics()
    ended: Future[int] = Future()
    server = Thread(
        target=asyncio.run, args=(_serve(listener, exchanges, launch.upstreams, ended),)
    )
    server.start()
    ended.set_result(child.wait())
    server.join()
    with suppress(OSError):  # the terminal may be gone
        print(*held.lines, shared.summary(exchanges.books.total), sep="\n", file=sys.stderr)
    exit_as(ended.result())


async def _serve(
    listener: socket.socket, exchanges: Exchanges, upstreams: Upstreams, ended: Future[int]
) -> None:
    with listener:
        from tokenthrift.adapters.proxy.server import serving

        async with serving(listener, exchanges, upstreams):
            await asyncio.wrap_future(ended)
