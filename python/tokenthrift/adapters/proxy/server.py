"""Serves the relay on a listening socket."""

import asyncio
import ctypes
import logging
import sys
from collections.abc import AsyncIterator, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from socket import socket

from aiohttp import (
    ClientHandlerType,
    ClientMiddlewareType,
    ClientRequest,
    ClientResponse,
    ClientSession,
    ClientTimeout,
    DummyCookieJar,
    InvalidURL,
    TCPConnector,
    web,
)
from yarl import URL

from tokenthrift.adapters.http.exchange import Exchanges
from tokenthrift.adapters.proxy.relay import Relay
from tokenthrift.adapters.proxy.upstreams import Upstreams

# Enough that long histories, and waits for the store, leave some for the other calls.
_THREADS = 32
_MOST_HEADER_BYTES = 64 << 10
_GRACE_SECONDS = 5
_M_ARENA_MAX = -8


@asynccontextmanager
async def serving(
    listener: socket, exchanges: Exchanges, upstreams: Upstreams, hosts: Collection[str] = ()
) -> AsyncIterator[None]:
    """`hosts` are the names that it answers to, beside its own address."""
    _share_one_heap()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    # aiohttp's complaints about a malformed request quote it.
    silent = logging.Logger("aiohttp", logging.CRITICAL + 1)
    async with ClientSession(
        connector=TCPConnector(limit=0),
        timeout=ClientTimeout(sock_connect=30),  # how long a call may take is up to its client
        middlewares=[_staying_at(upstreams)],
        cookie_jar=DummyCookieJar(),
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        auto_decompress=False,
        max_field_size=_MOST_HEADER_BYTES,
    ) as session:
        server = web.Server(
            Relay(exchanges, upstreams, hosts, session),
            handler_cancellation=True,
            auto_decompress=False,
            max_field_size=_MOST_HEADER_BYTES,
            logger=silent,
            access_log=None,
        )
        runner = web.ServerRunner(server, shutdown_timeout=_GRACE_SECONDS)
        await runner.setup()
        try:
            await web.SockSite(runner, listener, backlog=1024).start()
            yield
        finally:
            await runner.cleanup()
            exchanges.books.close()


def _staying_at(upstreams: Upstreams) -> ClientMiddlewareType:
    """aiohttp follows a redirect of a WebSocket's handshake, and has no option not to."""
    origins = {_origin_of(URL(upstream.origin)) for upstream in upstreams}

    async def send(request: ClientRequest, handler: ClientHandlerType) -> ClientResponse:
        if _origin_of(request.url) not in origins:
            raise InvalidURL("another origin")
        return await handler(request)

    return send


def _origin_of(url: URL) -> tuple[str, str | None, int | None]:
    return url.scheme, url.host, url.port


def _share_one_heap() -> None:
    """glibc would keep one for each thread, which takes a quarter more memory."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)
