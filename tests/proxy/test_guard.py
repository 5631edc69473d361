"""What the proxy turns away. Every address here is one of the test's own servers."""

import asyncio
import gzip

import pytest
import zstandard
from aiohttp import web

from tests.proxy.conftest import MOST_BYTES


async def raw(proxy, text):
    reader, writer = await asyncio.open_connection("127.0.0.1", proxy.port)
    writer.write(text.encode())
    async with asyncio.timeout(10):
        status = int((await reader.readline()).split()[1])
    writer.close()
    return status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:1"}, 200),
        ({"host": "[::1]:1"}, 200),
        ({"host": "Proxy.Test:1"}, 200),
        ({"host": "site.test"}, 403),
        ({"host": "localhost.site.test"}, 403),
        ({"host": "site.test@localhost"}, 403),
        ({"origin": "https://site.test"}, 403),
        ({"origin": "http://localhost:3000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
async def test_only_its_own_names_are_served(proxied, headers, status):
    proxy = await proxied(hosts={"proxy.test"})
    reply = await proxy.client.get("/v1/models", headers=headers)
    assert (reply.status, len(proxy.seen)) == (status, status == 200)


async def test_it_is_no_general_proxy(proxied):
    proxy, other = await proxied(), await proxied()
    address = other.upstreams.openai.origin.removeprefix("http://")
    rest = f"HTTP/1.1\r\nHost: {address}\r\n\r\n"
    assert await raw(proxy, f"GET http://{address}/ {rest}") == 403
    assert await raw(proxy, f"CONNECT {address} {rest}") == 403
    assert await raw(proxy, f"GET //{address}/ {rest}") == 200
    assert await raw(proxy, f"GET /to/openai@{address}/ {rest}") == 200
    assert (len(proxy.seen), other.seen) == (2, [])


async def test_one_callers_cookies_do_not_reach_another(proxied):
    async def handler(*_):
        return web.Response(headers={"set-cookie": "who=first"})

    proxy = await proxied(handler)
    for _ in range(2):
        await raw(proxy, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert "cookie" not in proxy.seen[1].headers


async def test_a_stated_size_over_the_limit_is_refused_before_the_body(proxied):
    head = "POST /v1/files HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length:"
    proxy = await proxied()
    assert await raw(proxy, f"{head} {MOST_BYTES + 1}\r\n\r\n") == 413
    assert await raw(proxy, f"{head} {MOST_BYTES}\r\n\r\n") == 100


@pytest.mark.parametrize("encoding", ["identity", "gzip", "zstd"])
async def test_a_body_that_grows_over_the_limit_is_refused(proxied, encoding):
    pack = {"identity": bytes, "gzip": gzip.compress, "zstd": zstandard.compress}[encoding]

    async def pieces():
        for _ in range(3):
            yield pack(b" " * (MOST_BYTES // 2))

    proxy = await proxied()
    headers = {"content-encoding": encoding}
    reply = await proxy.client.post("/v1/messages", data=pieces(), headers=headers)
    assert (reply.status, proxy.seen) == (413, [])
    assert f"{MOST_BYTES:,} bytes" in (await reply.json())["error"]["message"]


async def test_no_redirect_is_followed_to_another_origin(proxied):
    async def handler(*_):
        return web.Response(status=307, headers={"location": other.upstreams.openai.origin})

    proxy, other = await proxied(handler), await proxied()
    head = "GET / HTTP/1.1\r\nHost: localhost\r\n"
    assert await raw(proxy, f"{head}\r\n") == 307
    assert await raw(proxy, f"{head}Connection: upgrade\r\nUpgrade: websocket\r\n\r\n") == 502
    assert other.seen == []
