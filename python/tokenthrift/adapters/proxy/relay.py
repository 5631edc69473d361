"""Takes one request to its upstream, and the reply back."""

import asyncio
import sys
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext, suppress

from aiohttp import ClientError, ClientResponse, ClientSession, web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from tokenthrift.adapters.http.bodies import TooLarge
from tokenthrift.adapters.http.exchange import Exchange, Exchanges
from tokenthrift.adapters.http.replies import Reply
from tokenthrift.adapters.http.routes import Headers, caller_of, route_of
from tokenthrift.adapters.proxy.guard import error_response, objection, read_body
from tokenthrift.adapters.proxy.upstreams import Upstream, Upstreams
from tokenthrift.adapters.proxy.websockets import tunnel
from tokenthrift.core.log import Notices, logger

HOLD_SECONDS = 0.5
"""The longest that the start of a stream waits to show whether it is a refusal."""

_FOR_ONE_HOP = (
    *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"),
    *("proxy-authenticate", "proxy-authorization", "proxy-connection"),
)


class Relay:
    def __init__(
        self,
        exchanges: Exchanges,
        upstreams: Upstreams,
        hosts: Collection[str],
        session: ClientSession,
    ) -> None:
        self._exchanges, self._upstreams = exchanges, upstreams
        self._hosts, self._session = hosts, session
        self._notices = Notices()

    async def __call__(self, request: web.BaseRequest) -> web.StreamResponse:
        headers: dict[str, str] = {}
        for name, value in request.headers.items():
            name = name.lower()
            headers[name] = f"{headers[name]},{value}" if name in headers else value
        if reason := objection(request, headers, self._hosts):
            return error_response(403, "permission_error", reason)
        upstream, target = self._upstreams.choose(request.raw_path, headers)
        try:
            if headers.get("upgrade", "").lower() == "websocket":
                return await self._tunnel(request, upstream, target)
            return await self._forward(request, headers, upstream, target)
        except TooLarge:
            limit = f"a body may have {self._exchanges.most_bytes:,} bytes; see --max-body-mb"
            return error_response(413, "request_too_large", limit)
        except (ClientError, OSError) as error:
            # Its message may quote the URL's query, and so a key.
            reason = f"no answer from {upstream.origin} ({type(error).__name__})"
            logger.warning("%s", reason)
            return error_response(502, "api_error", reason)
        except Exception:  # noqa: BLE001
            logger.exception("A request failed after an internal error")
            return error_response(500, "api_error", "an internal error")

    async def _tunnel(
        self, request: web.BaseRequest, upstream: Upstream, target: str
    ) -> web.StreamResponse:
        self._notices.give("A WebSocket is passed on as it is. Only HTTP calls are compressed.")
        url, headers = URL(upstream.origin + target, encoded=True), request.headers
        most_bytes, proxy = self._exchanges.most_bytes, upstream.outbound_proxy
        return await tunnel(
            request, self._session, url, _end_to_end(headers, "host"), proxy, most_bytes
        )

    async def _forward(
        self, request: web.BaseRequest, headers: Headers, upstream: Upstream, target: str
    ) -> web.StreamResponse:
        body = await read_body(request, self._exchanges.most_bytes)
        path, _, query = target.partition("?")
        route = route_of(request.method, path, headers)
        with _span(route.format.name, headers) if route else nullcontext():
            exchange = None
            if route:
                caller, begin = caller_of(upstream.origin, query, headers), self._exchanges.begin
                exchange = await asyncio.to_thread(begin, route, caller, headers, body)
            while True:
                sent_headers = _end_to_end(request.headers, "host", "content-length", "expect")
                if exchange:
                    exchange.edit_headers(sent_headers)
                # Leaving this block early closes the connection, which cancels the call.
                async with self._session.request(
                    request.method,
                    URL(upstream.origin + target, encoded=True),
                    headers=sent_headers,
                    data=(exchange.body if exchange else body) or None,
                    proxy=upstream.outbound_proxy,
                    allow_redirects=False,
                ) as answer:
                    if not exchange:
                        return await _pass_on(request, answer)
                    tap = _Tap(exchange, answer)
                    if not await tap.is_retried():
                        try:
                            return await _pass_on(request, answer, tap)
                        finally:
                            answer.release()
                            await tap.finish()


class _Tap:
    """Reads the reply to a model call on its way to the client."""

    def __init__(self, exchange: Exchange, answer: ClientResponse) -> None:
        self._exchange, self._content = exchange, answer.content
        self._reply = Reply(answer.status, answer.headers)
        self._held = b""

    async def is_retried(self) -> bool:
        reply, pieces = self._reply, []
        with suppress(TimeoutError):
            async with asyncio.timeout(HOLD_SECONDS if reply.is_accepted else None):
                while reply.may_be_refusal:
                    pieces.append(await self._read())
        self._held = b"".join(pieces)
        return bool(reply.error) and await asyncio.to_thread(self._exchange.retry, reply)

    async def readany(self) -> bytes:
        piece, self._held = self._held or await self._read(), b""
        if self._reply.is_over:
            await self.finish()
        return piece

    async def finish(self) -> None:
        if self._exchange.is_due(self._reply):
            await asyncio.to_thread(self._exchange.finish, self._reply)

    async def _read(self) -> bytes:
        if piece := await self._content.readany():
            self._reply.feed(piece)
        if self._content.at_eof():
            self._reply.end()
        return piece


async def _pass_on(
    request: web.BaseRequest, answer: ClientResponse, tap: _Tap | None = None
) -> web.StreamResponse:
    headers = _end_to_end(answer.headers)
    response = web.StreamResponse(status=answer.status, reason=answer.reason, headers=headers)
    try:
        await response.prepare(request)
        while piece := await (tap or answer.content).readany():
            await response.write(piece)
    except (ClientError, OSError):
        # A proper end would pass off a part of the reply as all of it.
        if request.transport:
            request.transport.close()
    return response


def _end_to_end(headers: CIMultiDictProxy[str], *others: str) -> CIMultiDict[str]:
    kept = headers.copy()
    for name in (*_FOR_ONE_HOP, *others, *headers.get("connection", "").split(",")):
        kept.popall(name.strip(), None)
    return kept


def _span(api: str, headers: Headers) -> AbstractContextManager[object]:
    """A process that traces, as under `opentelemetry-instrument`, has imported the library."""
    if "opentelemetry.trace" not in sys.modules:
        return nullcontext()
    from opentelemetry import propagate, trace

    return trace.get_tracer("tokenthrift").start_as_current_span(
        f"tokenthrift {api}",
        propagate.extract(headers),
        trace.SpanKind.SERVER,
        record_exception=False,
        set_status_on_exception=False,
    )
