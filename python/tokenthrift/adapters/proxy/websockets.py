"""Passes a WebSocket's messages both ways. They are not compressed."""

import asyncio
from contextlib import suppress

from aiohttp import (
    ClientSession,
    ClientWebSocketResponse,
    WSCloseCode,
    WSMsgType,
    WSServerHandshakeError,
    web,
)
from multidict import CIMultiDict
from yarl import URL

from tokenthrift.adapters.proxy.guard import error_response

WebSocket = ClientWebSocketResponse | web.WebSocketResponse


async def tunnel(
    request: web.BaseRequest,
    session: ClientSession,
    url: URL,
    headers: CIMultiDict[str],
    outbound_proxy: str | None,
    most_bytes: int,
) -> web.StreamResponse:
    offered = ",".join(headers.getall("sec-websocket-protocol", ())).replace(",", " ").split()
    kept = [pair for pair in headers.items() if not pair[0].lower().startswith("sec-websocket-")]
    try:
        theirs = await session.ws_connect(
            url, protocols=offered, headers=kept, proxy=outbound_proxy, max_msg_size=most_bytes
        )
    except WSServerHandshakeError as error:
        status = error.status if error.status >= 400 else 502
        return error_response(status, "api_error", "the upstream refused the WebSocket")
    async with theirs:
        chosen = [theirs.protocol] if theirs.protocol else []
        ours = web.WebSocketResponse(protocols=chosen, max_msg_size=most_bytes)
        await ours.prepare(request)
        await asyncio.gather(_pump(ours, theirs), _pump(theirs, ours))
    return ours


async def _pump(source: WebSocket, target: WebSocket) -> None:
    with suppress(ConnectionError):
        while (message := await source.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
            send = target.send_str if message.type == WSMsgType.TEXT else target.send_bytes
            await send(message.data)
        if message.type == WSMsgType.CLOSE:
            reason = (message.extra or "").encode()
            await target.close(code=message.data or WSCloseCode.OK, message=reason)
    await target.close(code=WSCloseCode.INTERNAL_ERROR)
