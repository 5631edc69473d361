"""The memo makes calls faster, and has no other effect."""

import copy
import gc
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from itertools import combinations
from uuid import UUID

import pytest
from langchain.tools import BaseTool

from tests.support.agent import Scripted, history, page, read, run
from tokenthrift import Compressor, TokenSavingMiddleware, TokenSavingStats
from tokenthrift.compression.policy import Compression
from tokenthrift.core.options import Options
from tokenthrift.core.pipeline import Pipeline
from tokenthrift.formats import FORMATS, LANGCHAIN_MESSAGES


def conversation(number, steps=8):
    messages = history(steps)
    messages[0].content = f"Task {number}"
    for at, message in enumerate(messages):
        message.id = f"m{at}"
    return messages


def test_it_holds_no_more_text_than_its_bytes_allow():
    def held(memo_bytes):
        stats = TokenSavingStats()
        pipeline = Pipeline([Compression(Options(), stats)], stats, memo_bytes=memo_bytes)
        texts = [page(number, 100_000) for number in range(30)]
        free = sys.getrefcount(texts[0])
        for number in range(30):
            messages = conversation(number, 1)
            messages[2].content = texts[number]
            pipeline.prepare(LANGCHAIN_MESSAGES, {"messages": messages})
        del messages
        gc.collect()
        return sum([sys.getrefcount(texts[number]) > free for number in range(30)])

    assert held(100_000_000) == 30
    assert 5 < held(1_000_000) <= 10


def test_threads_that_share_an_instance_and_pickle_it_send_what_each_would_alone():
    def requests(compressor, number):
        messages, sent = conversation(number % 3, 12), []
        for end in range(1, len(messages) + 1, 2):
            sent.append(compressor.compress(messages[:end]))
            pickle.dumps(compressor)
        return sent

    options = {"strategy": "digest", "cache": False}
    shared = Compressor(**options)
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(requests, [shared] * 6, range(6)))
    assert together == [requests(Compressor(**options), number) for number in range(3)] * 2
    assert shared.stats.errors == 0


def test_a_fork_and_a_rewind_send_what_a_new_instance_would():
    warm, trunk = Compressor(cache=False, strategy="digest"), conversation(0, 10)
    branch = copy.deepcopy(trunk)
    branch[8].content = page(77)
    for messages in (trunk[:9], trunk, branch, trunk[:5], branch[:13], trunk):
        assert warm.compress(messages) == Compressor(cache=False, strategy="digest").compress(
            messages
        )


def test_equal_conversations_share_no_message():
    compressor = Compressor(cache=False)
    first, second = (compressor.compress(conversation(0)) for _ in range(2))
    assert first == second
    assert not set(map(id, first)) & set(map(id, second))


def test_nothing_that_a_tool_holds_is_read_or_kept():
    class Connection:
        looked_at = 0

        def __getattribute__(self, name):
            Connection.looked_at += name == "__dict__"
            return super().__getattribute__(name)

    class Query(BaseTool):
        name: str = "query"
        description: str = "Query the database."
        connection: object

        def _run(self, sql: str):
            return sql

    ours, tool = TokenSavingMiddleware(), Query(connection=Connection())
    run(Scripted(steps=3), ours, tools=[read, tool])
    assert (Connection.looked_at, ours.stats.errors) == (0, 0)
    alive = weakref.ref(tool.connection)
    tool.connection = None
    assert alive() is None


VALUES = [
    "", "1", 1, 1.5, True, -1, -2, 2**70, 2**70 + 1, b"2", [], {}, [[]], [None], [None, "a"],
    ["a", None], ["a", "b"], ["b", "a"], [["a"], "b"], ["a", ["b"]], {"a": "b"}, {"b": "a"},
    {"a": 1, "b": 2}, {"a": 2, "b": 1}, {"cache_control": 1}, {"cache_control": 2}, Decimal(1),
    Decimal(2), date(2026, 1, 1), date(2026, 1, 2), {1}, {2}, UUID(int=1), UUID(int=2),
    bytearray(b"3"), bytearray(b"4"),
]  # fmt: skip


@pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.name)
def test_histories_that_differ_hash_apart(format):
    def key(*messages):
        return format.scanner.scan(messages).key(len(messages))

    keys = [key({"role": "tool", "data": value}) for value in VALUES]
    pairs = combinations(zip(keys, VALUES, strict=True), 2)
    assert [(a[1], b[1]) for a, b in pairs if a[0] == b[0]] == []
    one, two = {"id": "a", "status": "completed"}, {"id": "a", "status": "failed"}
    assert len({key(one), key(two), key({"id": "b"}), key(one, two), key(two, one)}) == 5
