"""What goes up, and what comes back."""

import asyncio
import gzip
import json
import threading
from dataclasses import asdict

import pytest
import zstandard
from aiohttp import ClientPayloadError, web
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.support.http import claude_history, request_for, responses_request

LONG = request_for(claude_history(12))
PACKERS = {"gzip": gzip.compress, "zstd": zstandard.compress}


def event(kind, **data):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n".encode()


async def stream_for(request):
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    return response


@pytest.mark.parametrize(
    "body",
    [
        json.dumps(request_for(claude_history(1)), indent=3).encode(),
        b"",
        b"{not json",
        b"[1, 2]",
        b'{"messages": "text"}',
        b'{"messages": [7, {"odd": true}]}',
        b"\xff\xfe",
        b"[" * 100_000,
        json.dumps(LONG).replace("100", "1e999", 1).encode(),
        json.dumps(LONG).replace("100", "9" * 5000, 1).encode(),
    ],
    ids=range(10),
)
async def test_what_is_not_changed_goes_as_its_own_bytes(proxied, body):
    proxy = await proxied()
    reply = await proxy.client.post("/v1/messages", data=body)
    assert (reply.status, proxy.seen[0].body) == (200, body)


async def test_odd_values_survive_an_edit(proxied):
    proxy = await proxied()
    odd = {"big": 10**40 + 1, "lone": "\ud83d \\\udc00", "wide": "日本😀", "tiny": 1e-300}
    await proxy.client.post("/v1/messages", json=LONG | {"metadata": odd})
    assert len(proxy.seen[0].body) < len(json.dumps(LONG)) * 0.8
    assert json.loads(proxy.seen[0].body.decode())["metadata"] == odd


@pytest.mark.parametrize("encoding", PACKERS)
async def test_packed_bodies_are_read_both_ways(proxied, encoding):
    pack, headers = PACKERS[encoding], {"content-encoding": encoding}
    answer = pack(json.dumps({"usage": {"input_tokens": 77}}).encode())

    async def handler(*_):
        return web.Response(body=answer, headers=headers, content_type="application/json")

    proxy = await proxied(handler)
    short = pack(json.dumps(request_for(claude_history(1))).encode())
    for body in (pack(json.dumps(LONG).encode()), short, short[:-9]):
        sent = headers | {"accept-encoding": f"br, {encoding}"}
        reply = await proxy.client.post("/v1/messages", data=body, headers=sent)
        assert await reply.read() == answer
    edited, same, damaged = proxy.seen
    assert len(json.loads(edited.body)["messages"]) == len(LONG["messages"])
    assert "content-encoding" not in edited.headers
    assert edited.headers["accept-encoding"] == encoding
    assert (same.body, same.headers["content-encoding"]) == (short, encoding)
    assert damaged.body == short[:-9]
    assert proxy.exchanges.stats.input_tokens == 2 * 77


@pytest.mark.parametrize("status", [307, 400, 429, 529])
async def test_statuses_errors_and_headers_are_relayed(proxied, status):
    given = [("retry-after", "7"), ("set-cookie", "a=1"), ("set-cookie", "b=2"), ("location", "/x")]

    async def handler(*_):
        return web.Response(status=status, body=b"you exceeded a quota", headers=given)

    proxy = await proxied(handler)
    target, headers = "/v1/messages?beta=true&q=a%2Fb", {"x-api-key": "k", "x-odd": "1"}
    reply = await proxy.client.post(
        target, json=LONG, headers=headers, allow_redirects=False, skip_auto_headers=["user-agent"]
    )
    assert (reply.status, await reply.read()) == (status, b"you exceeded a quota")
    assert all(value in reply.headers.getall(name) for name, value in given)
    [seen] = proxy.seen
    assert seen.target == reply.url.raw_path_qs
    assert {name: seen.headers[name] for name in headers} == headers
    assert "user-agent" not in seen.headers
    assert proxy.exchanges.books.total.calls == 0


@pytest.mark.parametrize(
    ("target", "headers", "upstream", "asked"),
    [
        ("/v1/messages/batches", {}, "anthropic", None),
        ("/v1/models", {"anthropic-version": "1"}, "anthropic", None),
        ("/api/hello", {"user-agent": "claude-cli/2"}, "anthropic", None),
        ("/v1/chat/completions", {"authorization": "Bearer sk-ant-1"}, "anthropic", None),
        ("/v1/models", {"authorization": "Bearer sk-1"}, "openai", None),
        ("/v1/threads/t/messages", {}, "openai", None),
        ("/to/anthropic/other?a=1", {}, "anthropic", "/other?a=1"),
        ("/to/anthropic", {}, "anthropic", "/"),
        ("/to/openai/v1/messages", {"x-api-key": "k"}, "openai", "/v1/messages"),
    ],
)
async def test_each_request_finds_its_upstream(proxied, target, headers, upstream, asked):
    proxy = await proxied()
    await proxy.client.put(target, headers=headers, json=LONG)
    assert (proxy.seen[0].at, proxy.seen[0].target) == (upstream, asked or target)
    assert json.loads(proxy.seen[0].body) == LONG


async def test_a_signed_request_is_left_alone(proxied):
    proxy = await proxied()
    await proxy.client.post("/v1/messages", json=LONG, headers={"x-amz-date": "20270101T000000Z"})
    assert json.loads(proxy.seen[0].body) == LONG


@pytest.mark.parametrize("first", ["message_start", "response.created"])
async def test_events_come_as_they_are_sent_and_leaving_cancels_the_call(proxied, first):
    was_cancelled = asyncio.Event()

    async def handler(request, _):
        response = await stream_for(request)
        await response.write(event(first))
        try:
            await asyncio.sleep(30)
        finally:
            was_cancelled.set()

    proxy = await proxied(handler)
    async with asyncio.timeout(10):
        reply = await proxy.client.post("/v1/messages", json=LONG)
        assert await reply.content.readany() == event(first)
        reply.close()
        await was_cancelled.wait()


async def test_a_reply_that_breaks_off_does_not_look_whole(proxied):
    async def handler(request, _):
        response = await stream_for(request)
        await response.write(event("message_start"))
        await asyncio.sleep(0.05)
        request.transport.close()
        return response

    proxy = await proxied(handler)
    reply = await proxy.client.post("/v1/messages", json=LONG)
    with pytest.raises(ClientPayloadError):
        await reply.read()


async def test_an_upstream_that_is_down_gives_502(proxied, caplog):
    proxy = await proxied()
    await proxy.runners[0].cleanup()
    reply = await proxy.client.post("/v1/messages?key=hush", json=LONG)
    assert reply.status == 502
    assert proxy.upstreams.anthropic.origin in caplog.text
    assert "hush" not in caplog.text + await reply.text()


async def test_a_refusal_within_a_stream_is_met_unseen(proxied):
    done = event("response.completed", response={"usage": {"input_tokens": 900}})

    async def handler(request, body):
        response = await stream_for(request)
        await response.write(event("response.created"))
        error = {"code": "context_length_exceeded", "message": "Too much."}
        is_refused = len(proxy.seen) == 1
        failed = event("response.failed", response={"error": error})
        await response.write(failed if is_refused else done)
        return response

    proxy = await proxied(handler)
    reply = await proxy.client.post("/v1/responses", json=responses_request())
    assert await reply.read() == event("response.created") + done
    assert len(proxy.seen[1].body) < len(proxy.seen[0].body)
    assert proxy.exchanges.stats.overflow_recoveries == 1


async def test_a_rate_limit_is_not_taken_for_the_window(proxied):
    async def handler(*_):
        return web.Response(status=429, text="Requests have exceeded the token limit of 3000")

    proxy = await proxied(handler)
    reply = await proxy.client.post("/v1/responses", json=responses_request())
    assert (reply.status, len(proxy.seen)) == (429, 1)


async def test_a_token_count_is_of_what_would_be_sent_and_leaves_no_trace(proxied):
    proxy = await proxied()
    await proxy.client.post("/v1/messages/count_tokens", json=LONG)
    assert not any(asdict(proxy.exchanges.stats).values())
    assert proxy.exchanges.books.total.calls == 0
    await proxy.client.post("/v1/messages", json=LONG)
    assert proxy.seen[0].body == proxy.seen[1].body
    assert proxy.exchanges.stats.compressions


async def test_the_beta_header_widens_the_window(proxied):
    proxy = await proxied(most_bytes=8 << 20, keep_recent_tool_messages=500)
    request = request_for(claude_history(70, 20_000), "claude-haiku-4-5")
    for beta in ("other", "other, context-1m-2025-08-07"):
        await proxy.client.post("/v1/messages", json=request, headers={"anthropic-beta": beta})
    narrow, wide = (json.loads(seen.body) for seen in proxy.seen)
    assert wide == request != narrow
    assert "betas" not in narrow


async def test_200_streams_at_once_lose_and_mix_nothing(proxied):
    everyone = asyncio.Barrier(200)

    def events_for(name):
        start = event("message_start", message={"usage": {"input_tokens": 1}})
        return [start, *(event("delta", text=f"{name} {n}") for n in range(5))]

    async def handler(request, body):
        response = await stream_for(request)
        await everyone.wait()
        for one in events_for(json.loads(body)["messages"][0]["content"]):
            await response.write(one)
            await asyncio.sleep(0)
        await response.write(event("message_stop"))
        return response

    async def call(number):
        messages = [{"role": "user", "content": f"task {number}"}, *LONG["messages"][1:9]]
        reply = await proxy.client.post("/v1/messages", json=request_for(messages))
        assert await reply.read() == b"".join(events_for(f"task {number}")) + event("message_stop")

    proxy = await proxied(handler)
    async with asyncio.timeout(60):
        await asyncio.gather(*map(call, range(200)))
    total = proxy.exchanges.books.total
    assert (total.calls, total.input_tokens) == (200, 200)


async def test_a_slow_history_does_not_stall_the_others(proxied):
    has_begun, may_end = threading.Event(), threading.Event()

    def keep_result(_):
        has_begun.set()
        return not may_end.wait(30)

    proxy = await proxied(keep_result=keep_result)
    slow = asyncio.ensure_future(proxy.client.post("/v1/messages", json=LONG))
    await asyncio.to_thread(has_begun.wait, 30)
    await proxy.client.post("/v1/messages", json=request_for(claude_history(0)))
    assert not slow.done()
    may_end.set()
    assert (await slow).status == 200


async def test_each_call_has_a_span(proxied, monkeypatch):
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    proxy = await proxied()
    parent = {"traceparent": f"00-{'a' * 32}-{'b' * 16}-01"}
    await (await proxy.client.post("/v1/messages", json=LONG, headers=parent)).read()
    async with asyncio.timeout(10):
        while not spans.get_finished_spans():
            await asyncio.sleep(0.01)
    [span] = spans.get_finished_spans()
    assert span.context.trace_id == int("a" * 32, 16)
    assert span.attributes["tokenthrift.tokens_removed"] > 0
    assert span.attributes["tokenthrift.estimated_dollars_saved"] > 0


async def test_a_websocket_passes_both_ways(proxied):
    async def handler(request, _):
        socket = web.WebSocketResponse(protocols=["second"])
        await socket.prepare(request)
        await socket.send_bytes((await socket.receive_str()).encode())
        await socket.close(code=4001, message=b"enough")
        return socket

    proxy = await proxied(handler)
    options = {"protocols": ["first", "second"], "headers": {"authorization": "k"}}
    async with asyncio.timeout(10), proxy.client.ws_connect("/v1/realtime", **options) as socket:
        await socket.send_str("hello")
        assert await socket.receive_bytes() == b"hello"
        last = await socket.receive()
    assert (socket.protocol, last.data, last.extra) == ("second", 4001, "enough")
    assert proxy.seen[0].headers["authorization"] == "k"
