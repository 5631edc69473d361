"""Compress the requests of any Anthropic or OpenAI client that has this as its base URL."""

import asyncio
import logging
import signal
import socket
import sys
from argparse import ArgumentTypeError, Namespace

from tokenthrift.adapters.http.exchange import Exchanges
from tokenthrift.adapters.http.routes import is_loopback
from tokenthrift.adapters.proxy.upstreams import ANTHROPIC_URL, OPENAI_URL, Upstream, Upstreams
from tokenthrift.cli import serving as shared
from tokenthrift.cli.shared import fail, parser_for, tell, within


def main(arguments: list[str]) -> None:
    parser = parser_for("proxy", __doc__)
    add, default = parser.add_argument, " (default: %(default)s)"
    port = within(int, 0, 65535)
    add("--port", type=port, default=8787, metavar="N", help=f"0 takes a free one{default}")
    add("--host", default="127.0.0.1", help=f"the address to listen on{default}")
    add("--allow-host", action="append", default=[], metavar="NAME", help="answer to this name too")
    for flag, url in (("--anthropic", ANTHROPIC_URL), ("--openai", OPENAI_URL)):
        add(flag, type=_origin, default=url, metavar="URL", help=f"where to forward{default}")
    shared.add_serving_options(parser)
    given = parser.parse_args(arguments)

    exchanges = shared.exchanges_of(parser, given)
    family = socket.AF_INET6 if ":" in given.host else socket.AF_INET
    try:
        listener = socket.create_server((given.host, given.port), family=family, backlog=1024)
    except OSError as error:
        fail(f"cannot listen on port {given.port} of {given.host}: {error.strerror}")
    shared.silence_panics()
    shared.start_log(given, logging.StreamHandler())
    asyncio.run(_serve(listener, exchanges, given))
    print(shared.summary(exchanges.books.total), file=sys.stderr)


def _origin(url: str) -> Upstream:
    try:
        upstream, rest = Upstream.of(url)
    except ValueError as error:
        raise ArgumentTypeError(error) from None
    if rest:
        raise ArgumentTypeError(f"must be {upstream.origin}; a path goes in the client's base URL")
    return upstream


async def _serve(listener: socket.socket, exchanges: Exchanges, given: Namespace) -> None:
    from tokenthrift.adapters.proxy.server import serving

    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    hosts = {name.lower() for name in (given.host, *given.allow_host)}
    address, port = listener.getsockname()[:2]
    url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
    async with serving(listener, exchanges, Upstreams(given.anthropic, given.openai), hosts):
        if not is_loopback(address):
            tell("warning", "other machines can reach this, and keys come to it unencrypted")
        print(f"ANTHROPIC_BASE_URL={url}\nOPENAI_BASE_URL={url}/v1", flush=True)
        await stop.wait()
