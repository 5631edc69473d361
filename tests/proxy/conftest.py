import socket
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest
from aiohttp import ClientSession, TCPConnector, web

from tests.steering.conftest import file, postgres, store  # noqa: F401
from tokenthrift.adapters.http.exchange import Exchanges
from tokenthrift.adapters.proxy.server import serving
from tokenthrift.adapters.proxy.upstreams import Upstream, Upstreams
from tokenthrift.core.options import HttpOptions

MOST_BYTES = 1 << 20


@pytest.fixture
async def proxied():
    """Starts a proxy in this process, before two upstreams that both answer with `handler`."""
    async with AsyncExitStack() as stack:

        async def upstream(name, handler, seen):
            async def handle(request):
                body = b"" if "upgrade" in request.headers else await request.content.read()
                seen.append(
                    SimpleNamespace(
                        at=name, target=request.raw_path, headers=request.headers, body=body
                    )
                )
                return await handler(request, body) if handler else web.json_response({})

            server = web.Server(handle, auto_decompress=False, handler_cancellation=True)
            runner = web.ServerRunner(server, shutdown_timeout=0.1)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.TCPSite(runner, "127.0.0.1", 0, backlog=512).start()
            return Upstream(f"http://127.0.0.1:{runner.addresses[0][1]}", None), runner

        async def start(handler=None, *, hosts=(), most_bytes=MOST_BYTES, **options):
            seen = []
            pairs = [await upstream(name, handler, seen) for name in Upstreams._fields]
            upstreams = Upstreams(*(one for one, _ in pairs))
            exchanges = Exchanges(HttpOptions(**options), most_bytes=most_bytes)
            listener = socket.create_server(("127.0.0.1", 0))
            await stack.enter_async_context(serving(listener, exchanges, upstreams, hosts))
            port = listener.getsockname()[1]
            client = ClientSession(
                f"http://127.0.0.1:{port}", connector=TCPConnector(limit=0), auto_decompress=False
            )
            await stack.enter_async_context(client)
            return SimpleNamespace(
                client=client,
                port=port,
                seen=seen,
                exchanges=exchanges,
                upstreams=upstreams,
                runners=[runner for _, runner in pairs],
            )

        yield start
