"""Conversations outlive a proxy, and requests outlive the store."""

import json
import sqlite3
import sys
import threading
import time
from contextlib import closing

import pytest
from langgraph.store.memory import InMemoryStore

from tests.cli.command import run
from tests.support.claude import Claude
from tests.support.http import TASK, claude_client, converse, proxy_process
from tests.support.server import Refusal
from tokenthrift import HttpClient
from tokenthrift.adapters.http.books import Books
from tokenthrift.adapters.http.routes import caller_of
from tokenthrift.core.record import Record
from tokenthrift.store import line

BOUND = {"model": "claude-sonnet-5-6", "cache_control": {"type": "ephemeral"}}
STEPS = 40


def totals(store):
    return json.loads(run("stats", "--store", store, "--json").stdout)["totals"]


def test_a_conversation_carries_on_after_a_kill_and_between_proxies(serve, store):
    steady, claude = serve(Claude(STEPS, checks=True)), serve(Claude(STEPS, checks=True))
    with HttpClient(store=InMemoryStore()) as http:
        converse(claude_client(steady.url, http_client=http), **BOUND)
    assert http.stats.batches

    with proxy_process(claude.url, "--store", store) as killed:
        messages = converse(claude_client(killed.url), calls=25, **BOUND)
    with (
        proxy_process(claude.url, "--store", store) as one,
        proxy_process(claude.url, "--store", store) as other,
    ):
        for proxy in (one, other) * 8:
            messages = converse(claude_client(proxy.url), messages, calls=1, **BOUND)
    assert claude.refusals == []
    assert claude.bodies == steady.bodies
    [row] = totals(store)
    assert (row["model"], row["calls"]) == (BOUND["model"], STEPS + 1)
    assert row["estimated_tokens_saved"] == http.stats.estimated_tokens_saved
    assert row["estimated_dollars_saved"] == pytest.approx(http.stats.estimated_dollars_saved)


def test_a_record_is_stored_before_its_request_goes(serve, file):
    class Looking(Claude):
        def answer(self, path, body):
            with closing(sqlite3.connect(file)) as database:
                query = "SELECT expires_at > date('now') FROM store WHERE prefix LIKE '%calls%'"
                self.rows = database.execute(query).fetchall()
            return super().answer(path, body)

    claude = serve(Looking(0))
    with HttpClient(store=file) as http:
        converse(claude_client(claude.url, http_client=http))
    assert claude.rows == [(1,)]


def test_expired_records_are_deleted(file, monkeypatch):
    for key, seconds in (("old", -60), ("new", 60)):
        monkeypatch.setattr("tokenthrift.adapters.http.books.RECORD_SECONDS", seconds)
        books = Books(file)
        books.put(key, Record(at=1))
        books.save()
        books.close()
    assert list(Books(file).get(["old", "new"])) == ["new"]


def test_no_text_or_key_is_stored_or_logged(serve, file):
    claude = serve(Claude(12))
    fault = (
        "from tokenthrift.cli import main; from tokenthrift.compression.report import Report; "
        "Report.__call__ = lambda *_: int('hush in an error'); main()"
    )
    flags = ("--store", file, "--verbose")
    with proxy_process(claude.url, *flags, command=[sys.executable, "-c", fault]) as proxy:
        converse(claude_client(proxy.url, "hush-key"), [TASK | {"content": "hush"}])
        stored = b"".join(path.read_bytes() for path in file.parent.iterdir())
        proxy.terminate()
        log = proxy.stderr.read()
    assert "debug: Batch" in log
    assert "ValueError at boundary.py" in log
    assert b"claude-sonnet-4-6" in stored
    assert [word for word in ("hush", "handler") if word in log or word.encode() in stored] == []


def test_callers_differ_by_credentials_and_upstream_alone():
    key = {"x-api-key": "a"}
    callers = [
        caller_of("http://one", "", key),
        caller_of("http://two", "", key),
        caller_of("http://one", "", {"x-api-key": "b"}),
        caller_of("http://one", "", {"authorization": "a"}),
        caller_of("http://one", "", key | {"x-gateway-api-key": "c"}),
        caller_of("http://one", "key=d", key),
    ]
    assert len(set(callers)) == len(callers)
    passing = {"idempotency-key": "1", "cookie": "2", "x-stainless-retry-count": "3"}
    assert caller_of("http://one", "beta=true", key | passing) == callers[0]


def test_what_one_key_learns_does_not_touch_another(serve):
    class Narrow(Claude):
        def answer(self, path, body):
            if self.is_narrow and len(json.dumps(body)) > 12_000:
                raise Refusal("prompt is too long: 4000 tokens > 3000 maximum")
            return super().answer(path, body)

    claude = serve(Narrow(8))
    with HttpClient(keep_recent_tool_messages=99) as http:
        claude.is_narrow = True
        messages = converse(claude_client(claude.url, "first", http_client=http))[:-1]
        assert claude.bodies[-1]["messages"] != messages
        claude.is_narrow = False
        converse(claude_client(claude.url, "second", http_client=http), messages)
    assert claude.bodies[-1]["messages"] == messages


class Unwell(InMemoryStore):
    def __init__(self, hangs):
        super().__init__()
        self.hangs, self.is_back = hangs, threading.Event()

    def batch(self, ops):
        if not self.is_back.wait(60 if self.hangs else 0):
            raise ConnectionError
        return super().batch(ops)


@pytest.mark.parametrize("hangs", [False, True])
def test_requests_go_while_the_store_is_down_and_it_catches_up(serve, monkeypatch, caplog, hangs):
    monkeypatch.setattr(line, "DEADLINE_SECONDS", 0.2)
    monkeypatch.setattr(line, "REST_SECONDS", 0)
    claude, backend = serve(Claude(STEPS, checks=True)), Unwell(hangs)
    with HttpClient(store=backend) as http:
        client = claude_client(claude.url, http_client=http)
        messages = converse(client, calls=STEPS, **BOUND)
        assert caplog.text.count("requests go on without it") == 1
        backend.is_back.set()
        converse(client, messages, **BOUND)
    assert (claude.refusals, http.stats.errors) == ([], 0)
    assert http.stats.batches
    give_up = time.monotonic() + 10
    while len(backend.search(("tokenthrift", "calls"), limit=99)) <= STEPS:
        assert time.monotonic() < give_up


def test_a_deleted_pattern_leaves_the_files_while_a_proxy_has_them_open(file):
    books = Books(file)
    books.put("key", Record(at=1))
    books.save()
    pattern = run("patterns", "add", "A hush rule.", "--store", file).stdout.split()[-1]
    assert run("patterns", "delete", pattern, "--store", file).exit_code == 0
    assert [path for path in file.parent.iterdir() if b"hush" in path.read_bytes()] == []
    books.close()


def test_stats_shows_a_table(serve, file):
    assert "No calls yet" in run("stats", "--store", file).stdout
    assert not file.exists()
    with HttpClient(store=file) as http:
        for model in ("claude-sonnet-4-6", "[red]\x1b[2J"):
            converse(claude_client(serve(Claude(12)).url, http_client=http), model=model)
    odd, known, total = (
        row.split() for row in run("stats", "--store", file).stdout.split("\n")[1:4]
    )
    assert (odd[1], odd[2], odd[5]) == ("[red]\\x1b[2J", "13", "-")
    assert known[5] == total[4] == f"${http.stats.estimated_dollars_saved:.2f}"
    assert total[3] == f"{http.stats.estimated_tokens_saved:,}"


def test_records_that_wait_for_the_store_are_found():
    books, keys = Books(Unwell(hangs=False)), [str(number) for number in range(2000)]
    for key in keys:
        books.put(key, Record(at=int(key)))
    assert books.get(keys) == {key: Record(at=int(key)) for key in keys}
