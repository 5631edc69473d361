"""Compression for the `httpx2` clients that the Anthropic and OpenAI SDKs take."""

import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, Generic, TypeVar

import httpx2
from anyio import CancelScope, to_thread

from tokenthrift.adapters.http.bodies import TooLarge
from tokenthrift.adapters.http.exchange import Exchange, Exchanges
from tokenthrift.adapters.http.replies import Reply
from tokenthrift.adapters.http.routes import Route, caller_of, outbound_proxy, route_of
from tokenthrift.core.options import HttpOptions, takes

Inner = TypeVar("Inner", httpx2.BaseTransport, httpx2.AsyncBaseTransport)

# As the SDKs' own clients have them: a long call is silent, and routers drop silent connections.
_LIMITS = httpx2.Limits(max_connections=1000, max_keepalive_connections=100)
_KEEP_ALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), 60)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL")
    if hasattr(socket, name)
]


class _Compressing(Generic[Inner]):
    def __init__(
        self, inner: Inner | None, make_inner: Callable[..., Inner], options: dict[str, Any]
    ) -> None:
        self._exchanges = Exchanges(HttpOptions.of(options))
        self.stats = self._exchanges.stats
        self._given: Inner | None = inner
        self._make_inner: Callable[..., Inner] = make_inner
        self._made: dict[tuple[str, str], Inner] = {}

    def _inner_for(self, url: httpx2.URL) -> Inner:
        """A client that is given a transport no longer heeds HTTPS_PROXY, so this does."""
        key = url.scheme, url.host
        return (
            self._given
            or self._made.get(key)
            or self._made.setdefault(
                key,
                self._make_inner(
                    proxy=outbound_proxy(*key), limits=_LIMITS, socket_options=_KEEP_ALIVE
                ),
            )
        )

    def _inners(self) -> list[Inner]:
        return [self._given] if self._given else list(self._made.values())

    def _begin(self, route: Route, request: httpx2.Request) -> Exchange | None:
        url, headers = request.url, dict(request.headers)
        caller = caller_of(f"{url.scheme}://{url.netloc.decode()}", url.query.decode(), headers)
        with suppress(TooLarge):
            return self._exchanges.begin(route, caller, headers, request.content)
        return None


class Transport(_Compressing[httpx2.BaseTransport], httpx2.BaseTransport):
    """Compresses the model calls that pass through it, and hands every request to `inner`."""

    def __init__(self, inner: httpx2.BaseTransport | None = None, **options: Any) -> None:
        super().__init__(inner, httpx2.HTTPTransport, options)

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        send = self._inner_for(request.url).handle_request
        if not (route := route_of(request.method, request.url.path, request.headers)):
            return send(request)
        request.read()
        if not (exchange := self._begin(route, request)):
            return send(request)
        while True:
            response = send(_edited(request, exchange))
            stream = _Stream(exchange, response)
            try:
                stream.hold()
                if not exchange.retry(stream.reply):
                    return _with_stream(response, stream)
            except BaseException:
                response.close()
                raise
            response.close()

    def close(self) -> None:
        for inner in self._inners():
            inner.close()
        self._exchanges.books.close()


class AsyncTransport(_Compressing[httpx2.AsyncBaseTransport], httpx2.AsyncBaseTransport):
    """As `Transport`. Its own work is done on threads, so the event loop stays free."""

    def __init__(self, inner: httpx2.AsyncBaseTransport | None = None, **options: Any) -> None:
        super().__init__(inner, httpx2.AsyncHTTPTransport, options)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        send = self._inner_for(request.url).handle_async_request
        if not (route := route_of(request.method, request.url.path, request.headers)):
            return await send(request)
        await request.aread()
        if not (exchange := await to_thread.run_sync(self._begin, route, request)):
            return await send(request)
        while True:
            response = await send(_edited(request, exchange))
            stream = _AsyncStream(exchange, response)
            try:
                await stream.hold()
                is_refused = stream.reply.error is not None
                if not (is_refused and await to_thread.run_sync(exchange.retry, stream.reply)):
                    return _with_stream(response, stream)
            except BaseException:
                with CancelScope(shield=True):
                    await response.aclose()
                raise
            await response.aclose()

    async def aclose(self) -> None:
        for inner in self._inners():
            await inner.aclose()
        await to_thread.run_sync(self._exchanges.books.close)


class HttpClient(httpx2.Client):
    """For the `http_client` argument of `Anthropic` or `OpenAI`. docs/sdks.md has recipes."""

    @takes(HttpOptions)
    def __init__(self, **options: Any) -> None:
        transport = Transport(None, **options)
        super().__init__(transport=transport, follow_redirects=True)
        self.stats = transport.stats


class AsyncHttpClient(httpx2.AsyncClient):
    """For the `http_client` argument of `AsyncAnthropic` or `AsyncOpenAI`."""

    @takes(HttpOptions)
    def __init__(self, **options: Any) -> None:
        transport = AsyncTransport(None, **options)
        super().__init__(transport=transport, follow_redirects=True)
        self.stats = transport.stats


class _Stream(httpx2.SyncByteStream):
    def __init__(self, exchange: Exchange, response: httpx2.Response) -> None:
        self.reply = Reply(response.status_code, response.headers)
        self._exchange, self._response = exchange, response
        self._pieces = self._read()
        self._held: list[bytes] = []

    def _read(self) -> Iterator[bytes]:
        assert isinstance(self._response.stream, httpx2.SyncByteStream)
        for piece in self._response.stream:
            self.reply.feed(piece)
            if self.reply.is_over:
                self._exchange.finish(self.reply)
            yield piece
        self.reply.end()

    def hold(self) -> None:
        while self.reply.may_be_refusal:
            self._held.append(next(self._pieces, b""))

    def __iter__(self) -> Iterator[bytes]:
        return chain(self._held, self._pieces)

    def close(self) -> None:
        self._response.close()
        self._exchange.finish(self.reply)


class _AsyncStream(httpx2.AsyncByteStream):
    def __init__(self, exchange: Exchange, response: httpx2.Response) -> None:
        self.reply = Reply(response.status_code, response.headers)
        self._exchange, self._response = exchange, response
        self._pieces = self._read()
        self._held: list[bytes] = []

    async def _read(self) -> AsyncIterator[bytes]:
        assert isinstance(self._response.stream, httpx2.AsyncByteStream)
        async for piece in self._response.stream:
            self.reply.feed(piece)
            if self.reply.is_over:
                await self._finish()
            yield piece
        self.reply.end()

    async def hold(self) -> None:
        while self.reply.may_be_refusal:
            self._held.append(await anext(self._pieces, b""))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for piece in self._held:
            yield piece
        async for piece in self._pieces:
            yield piece

    async def aclose(self) -> None:
        await self._response.aclose()
        await self._finish()

    async def _finish(self) -> None:
        if self._exchange.is_due(self.reply):
            await to_thread.run_sync(self._exchange.finish, self.reply)


def _edited(request: httpx2.Request, exchange: Exchange) -> httpx2.Request:
    headers = request.headers.copy()
    headers.pop("transfer-encoding", None)
    headers["content-length"] = str(len(exchange.body))
    exchange.edit_headers(headers)
    return httpx2.Request(
        request.method,
        request.url,
        headers=headers,
        content=exchange.body,
        extensions=request.extensions,
    )


def _with_stream(response: httpx2.Response, stream: _Stream | _AsyncStream) -> httpx2.Response:
    return httpx2.Response(
        response.status_code,
        headers=response.headers,
        stream=stream,
        extensions=response.extensions,
    )
