"""The proxy in a process of its own, before a provider on loopback. Its figures need Linux."""

import json
import os
import threading
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from benches.conftest import duration
from tests.support.http import claude_history, proxy_process, request_for
from tests.support.server import serving

# The calls of a conversation, and the characters of each result.
SIZES = {"tiny": (5, 200), "typical": (50, 4000), "ten times": (50, 40_000)}
CALLS = 300


class Provider:
    def answer(self, _, body):
        start = {"type": "message_start", "message": {"usage": {"input_tokens": 1}}}
        words = {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "word"}}
        return [start, *[words] * 20, {"type": "message_stop"}]


@pytest.fixture
def upstream(monkeypatch, tmp_path_factory):
    """As in an installed package, modules load from bytecode."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))
    with serving(Provider()) as provider:
        with proxy_process(provider.url) as proxy:
            call(proxy, body_of(claude_history(1)))
        yield provider.url


def body_of(messages):
    return json.dumps(request_for(messages) | {"cache_control": {"type": "ephemeral"}}).encode()


def call(proxy, body, key="key"):
    """The seconds that it took."""
    start = time.perf_counter()
    with closing(HTTPConnection(proxy.url.removeprefix("http://"))) as connection:
        connection.request("POST", "/v1/messages", body, {"x-api-key": key})
        assert b"message_stop" in connection.getresponse().read()
    return time.perf_counter() - start


def cpu_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def test_start(table, upstream):
    def seconds():
        start = time.perf_counter()
        with proxy_process(upstream) as proxy:
            ready = time.perf_counter() - start
            return ready, ready + call(proxy, body_of(claude_history(1)))

    ready, answered = map(min, zip(*(seconds() for _ in range(3)), strict=True))
    table.row("`tokenthrift proxy`, until it listens", ready)
    table.row("The same, until it has answered a call", answered)


@pytest.mark.parametrize("size", SIZES)
def test_calls(table, upstream, size):
    steps, chars = SIZES[size]
    history = claude_history(steps, chars)
    bodies = [body_of(history[: 2 * step + 1]) for step in range(steps)]
    with proxy_process(upstream) as proxy:
        call(proxy, bodies[1], "warm")
        start = cpu_seconds(proxy)
        for number in range(CALLS):
            call(proxy, bodies[number % steps], f"{size} {number // steps}")
        figure = f"{duration((cpu_seconds(proxy) - start) / CALLS)}; {peak_megabytes(proxy):.0f} MB"
    kilobytes = sum(map(len, bodies)) / steps / 1000
    table.note(f"The proxy's CPU a call and memory, {size}: {kilobytes:,.0f} kB a request", figure)


def test_beside_a_cold_history(table, upstream):
    long, short, waits = body_of(claude_history(5000, 2500)), body_of(claude_history(3)), []
    with proxy_process(upstream) as proxy:
        call(proxy, short)
        cold = threading.Thread(target=call, args=(proxy, long, "cold"))
        cold.start()
        while cold.is_alive():
            waits.append(call(proxy, short))
    table.row("The slowest short call, while a new 5,000-call history is read", max(waits))
