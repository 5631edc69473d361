"""The middleware with no cache in play, through the real `create_agent`."""

import asyncio
import copy
import logging
from concurrent.futures import ThreadPoolExecutor

import pytest
import reasonblocks
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.caches import InMemoryCache
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from tests.support.agent import TASK, Scripted, history, page, read, read_call, results, run, sent
from tokenthrift import Prices, TokenSavingMiddleware, compress_tool_output


def with_first_result(content, **fields):
    messages = history(4)
    messages[2] = ToolMessage(content, tool_call_id="call_0", **fields)
    return messages


@pytest.mark.parametrize(
    "options",
    [{}, {"keep_recent_tool_messages": 1}, {"keep_recent_tool_messages": 5},
     {"compress_threshold_chars": 500, "head_keep_chars": 200, "tail_keep_chars": 100},
     {"compress_threshold_chars": 6000}, {"enable_compression": False}],
)  # fmt: skip
def test_it_sends_what_reasonblocks_sends(options):
    ours, theirs = Scripted(steps=8), Scripted(steps=8)
    run(ours, TokenSavingMiddleware(**options))
    run(theirs, reasonblocks.TokenSavingMiddleware(**options))
    assert list(map(results, ours.requests)) == list(map(results, theirs.requests))


def test_the_saved_history_keeps_its_originals_and_a_message_counts_once():
    middleware = TokenSavingMiddleware()
    assert results(run(Scripted(steps=8), middleware)) == [page(n) for n in range(8)]
    assert middleware.stats.compressions == 6
    assert middleware.stats.chars_saved == 6 * (6000 - len(compress_tool_output(page(0))))


def test_a_history_from_elsewhere_is_counted_too():
    middleware = TokenSavingMiddleware()
    sent(middleware, history(8))
    assert middleware.stats.compressions == 6


@pytest.mark.parametrize("mode", ["updates", "messages"])
def test_streaming_shows_each_result_once_and_whole(mode):
    model = Scripted(steps=6)
    agent = create_agent(model, [read], middleware=[TokenSavingMiddleware()])
    streamed = []
    for part in agent.stream(TASK, stream_mode=mode):
        streamed += part[:1] if mode == "messages" else next(iter(part.values()))["messages"]
    assert results(streamed) == [page(n) for n in range(6)]
    assert results(model.requests[-1])[0] == compress_tool_output(page(0))


async def test_async_sends_what_sync_sends():
    models = Scripted(steps=6), Scripted(steps=6)
    run(models[0], TokenSavingMiddleware())
    await create_agent(models[1], [read], middleware=[TokenSavingMiddleware()]).ainvoke(TASK)
    assert list(map(results, models[0].requests)) == list(map(results, models[1].requests))


def test_a_cut_result_keeps_its_other_fields():
    fields = {"name": "read", "artifact": {"rows": 3}, "status": "error", "id": "m2"}
    cut = sent(TokenSavingMiddleware(), with_first_result(page(0), **fields))[2]
    assert cut == ToolMessage(compress_tool_output(page(0)), tool_call_id="call_0", **fields)


def test_parallel_results_are_all_seen_whole_first():
    model = Scripted(steps=10, parallel=5)
    run(model, TokenSavingMiddleware())
    assert results(model.requests[1]) == [page(n) for n in range(5)]
    assert results(model.requests[2])[:5] == [compress_tool_output(page(n)) for n in range(5)]


@pytest.mark.parametrize("blocks", [1, 4])
def test_a_giant_result_is_capped_on_arrival_and_later_cut_from_its_original(blocks):
    giant = page(0, 20_000)
    messages = with_first_result([giant] * blocks)
    middleware = TokenSavingMiddleware(max_tool_result_chars=10_000)
    assert 9_500 < len("".join(results(sent(middleware, messages[:3]))[0])) <= 10_000
    assert results(sent(middleware, messages))[0] == [compress_tool_output(giant)] * blocks


def test_text_blocks_are_cut_and_other_blocks_stay():
    image = {"type": "image", "base64": "A" * 5000, "mime_type": "image/png"}
    blocks = [{"type": "text", "text": page(0), "id": "a"}, image, page(1)]
    assert results(sent(TokenSavingMiddleware(), with_first_result(blocks)))[0] == [
        {"type": "text", "text": compress_tool_output(page(0)), "id": "a"},
        image,
        compress_tool_output(page(1)),
    ]


@pytest.mark.parametrize("strategy", ["head_tail", "digest"])
def test_excluded_tools_are_left_alone(strategy):
    middleware = TokenSavingMiddleware(
        strategy=strategy, exclude_tools=["read"], max_tool_result_chars=100
    )
    assert results(sent(middleware, history(12))) == [page(n) for n in range(12)]


@pytest.mark.parametrize(("head", "tail"), [(900, 0), (0, 0), (1500, 1500), (4000, 4000)])
def test_odd_sizes_never_grow_a_text_or_cut_it_twice(head, tail):
    model = Scripted(steps=7)
    run(model, TokenSavingMiddleware(head_keep_chars=head, tail_keep_chars=tail))
    [form] = {results(request)[0] for request in model.requests[3:]}
    assert form == page(0) if head > 3000 else f" {6000 - head - tail} chars truncated" in form


@pytest.mark.parametrize("strategy", ["head_tail", "digest"])
def test_a_lone_surrogate_does_not_stop_compression(strategy):
    middleware = TokenSavingMiddleware(strategy=strategy)
    messages = [*with_first_result("\ud800\0😀" + page(0)), *history(12)[9:]]
    assert len(results(sent(middleware, messages))[0]) < 6000
    assert middleware.stats.errors == 0


def test_it_adds_no_graph_node():
    agent = create_agent(Scripted(steps=11), [read], middleware=[TokenSavingMiddleware()])
    assert set(agent.get_graph().nodes) == set(create_agent(Scripted(), [read]).get_graph().nodes)
    assert agent.invoke(TASK, {"recursion_limit": 25})["messages"][-1].content == "Done."


def private_history(user):
    messages = history(5)
    for at, message in enumerate(messages):
        message.id = f"m{at}"
        if message.type == "tool":
            message.content = f"user {user} only. {message.content}"
    return messages


def test_64_threads_with_equal_ids_get_their_own_text():
    middleware = TokenSavingMiddleware()

    def converse(user):
        messages = private_history(user)
        return [results(sent(middleware, messages[:end])) for end in (7, 9, 11)]

    with ThreadPoolExecutor(64) as pool:
        for user, requests in enumerate(pool.map(converse, range(64))):
            assert all(text.startswith(f"user {user} only") for one in requests for text in one)
            assert [len(text) < 6000 for text in requests[-1]] == [True] * 3 + [False] * 2
    assert (middleware.stats.errors, middleware.stats.compressions) == (0, 64 * (1 + 1 + 1))


async def test_64_tasks_share_an_instance_while_half_are_cancelled():
    middleware, alone = TokenSavingMiddleware(strategy="digest"), Scripted(steps=6)
    run(alone, TokenSavingMiddleware(strategy="digest"))
    models = [Scripted(steps=6) for _ in range(64)]
    agents = [create_agent(model, [read], middleware=[middleware]) for model in models]
    tasks = [asyncio.create_task(agent.ainvoke(TASK)) for agent in agents]
    while len(models[0].requests) < 2:
        await asyncio.sleep(0)
    for task in tasks[::2]:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    assert any(task.cancelled() for task in tasks)
    for model in models[1::2]:
        assert list(map(results, model.requests)) == list(map(results, alone.requests))
    assert middleware.stats.errors == 0


def test_an_internal_error_is_logged_and_the_request_goes_as_it_came(caplog):
    messages = history(5)
    middleware = TokenSavingMiddleware(keep_result=lambda result: 1 / 0)
    with caplog.at_level(logging.ERROR, "tokenthrift"):
        assert results(sent(middleware, messages)) == results(messages)
    assert middleware.stats.errors == 1
    assert "internal error" in caplog.text


def test_a_reply_from_langchains_cache_is_no_error():
    model, middleware = Scripted(steps=1, cache=InMemoryCache()), TokenSavingMiddleware()
    for _ in range(2):
        sent_again = run(model, middleware, messages=[HumanMessage("Read.", id="1")])
    assert "total_cost" in sent_again[1].usage_metadata
    assert middleware.stats.errors == 0


def test_the_models_own_error_gets_through():
    @wrap_model_call
    def failing(request, handler):
        raise ConnectionError("no route")

    middleware = TokenSavingMiddleware()
    with pytest.raises(ConnectionError, match="no route"):
        run(Scripted(), middleware, failing)
    assert middleware.stats.errors == 0


def test_a_retried_call_sends_the_same_and_counts_once():
    @wrap_model_call
    def twice(request, handler):
        handler(request)
        return handler(request)

    model, middleware = Scripted(steps=6), TokenSavingMiddleware()
    run(model, twice, middleware)
    assert model.requests[::2] == model.requests[1::2]
    assert middleware.stats.compressions == 4


def test_it_works_behind_middleware_that_copies_the_history():
    @wrap_model_call
    def copying(request, handler):
        return handler(request.override(messages=copy.deepcopy(request.messages)))

    models = Scripted(steps=8), Scripted(steps=8)
    run(models[0], copying, TokenSavingMiddleware(strategy="digest"))
    run(models[1], TokenSavingMiddleware(strategy="digest"))
    assert list(map(results, models[0].requests)) == list(map(results, models[1].requests))


def test_user_text_and_tool_arguments_are_never_touched():
    call = read_call(0, note=page(1))
    messages = [HumanMessage(page(2)), AIMessage(page(3), tool_calls=[call]), *history(12)[2:]]
    request = sent(TokenSavingMiddleware(strategy="digest"), messages)
    assert (request[0].content, request[1].content) == (page(2), page(3))
    assert request[1].tool_calls[0]["args"]["note"] == page(1)


@pytest.mark.parametrize(
    ("name", "value", "accepts"),
    [
        ("head_keep_chars", -1, "0 or more"),
        ("compress_threshold_chars", "1800", "whole number"),
        ("keep_recent_tool_messages", True, "whole number"),
        ("max_tool_result_chars", 0, "1 or more"),
        ("enable_compression", "no", "True or False"),
        ("strategy", "smart", "'head_tail', 'digest'"),
        ("exclude_tools", "read", "collection of names"),
        ("perplexity_keep_ratio_mid", float("nan"), "from 0 to 1"),
        ("perplexity_classifier", "haiku", "callable"),
        ("prompt_caching_ttl", "2h", "'5m', '1h'"),
        ("prices", {"gpt": Prices(read=-1)}, "from 0"),
        ("recall_tool", 1, "True or False"),
        ("head_chars", 5, "the options are"),
    ],
)
def test_a_bad_option_is_named_at_construction(name, value, accepts):
    with pytest.raises((TypeError, ValueError), match=f"{name}.*{accepts}"):
        TokenSavingMiddleware(**{name: value})
