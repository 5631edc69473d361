import asyncio
import json
import logging
import random
import threading
import time

import anthropic
import pytest
from langchain.agents import create_agent
from langchain_core.load import dumps, loads

from tests.support.agent import TASK, Scripted, history, page, read, results, run, sent
from tests.support.server import Refusal
from tokenthrift import (
    Compressor,
    TokenSavingMiddleware,
    make_anthropic_classifier,
    make_heuristic_classifier,
)


def tiered(classifier=None, **options):
    return TokenSavingMiddleware(
        enable_perplexity_compression=True,
        perplexity_classifier=classifier or make_heuristic_classifier(),
        **options,
    )


def body(thinned):
    notice, text = thinned.split("\n", 1)
    assert "abridged" in notice
    return text


@pytest.mark.parametrize("classifier", [None, lambda words: [True] * len(words)])
def test_each_tier_holds_its_ratio_of_the_original(classifier):
    texts = results(sent(tiered(classifier, enable_compression=False), history(14)))
    for number, text in enumerate(texts):
        age, original = 13 - number, page(number)
        if age < 3:
            assert text == original
            continue
        ratio = 0.55 if age < 10 else 0.3
        assert len(body(text).split()) == int(ratio * len(original.split()) + 1e-6)
        indents = [
            [len(line) - len(line.lstrip()) for line in one.split("\n")]
            for one in (body(text), original)
        ]
        assert indents[0] == indents[1]


def test_with_truncation_the_ratio_is_of_head_and_tail_and_no_form_comes_back():
    model = Scripted(steps=14)
    run(model, tiered())
    sizes = [len(results(request)[0]) for request in model.requests[1:]]
    assert sizes == sorted(sizes, reverse=True)
    assert len(set(sizes)) == 4
    head, tail = body(results(model.requests[-1])[0]).split("[... 4400 chars truncated ...]")
    words = len(page(0)[:900].split()) + len(page(0)[-700:].split())
    assert len(head.split() + tail.split()) == int(0.3 * words)


def test_assistant_text_is_thinned_and_keeps_its_other_fields():
    messages = history(5)
    messages[1].content = [{"type": "text", "text": page(9, 900), "extras": {"signature": "s"}}]
    messages[1].usage_metadata = {"input_tokens": 1, "output_tokens": 2, "total_tokens": 3}
    reply = sent(tiered(), messages)[1]
    assert len(reply.text.split()) == int(0.55 * len(page(9, 900).split()))
    assert reply.content[0]["extras"] == {"signature": "s"}
    assert (reply.tool_calls, reply.usage_metadata) == (
        messages[1].tool_calls,
        messages[1].usage_metadata,
    )


def test_a_reply_is_never_thinned_to_nothing():
    model = Scripted(steps=5, says=page(9, 900))
    run(model, tiered(lambda words: [False] * len(words)))
    assert model.requests[-1][1].content == page(9, 900)


def test_without_a_classifier_the_tiers_are_skipped_and_that_is_logged_once(caplog):
    with caplog.at_level(logging.WARNING, "tokenthrift"):
        model = Scripted(steps=6)
        run(
            model,
            TokenSavingMiddleware(enable_perplexity_compression=True, enable_compression=False),
        )
    assert results(model.requests[-1]) == [page(n) for n in range(6)]
    assert caplog.text.count("no effect without a perplexity_classifier") == 1


@pytest.mark.filterwarnings("ignore:.*loads.*", "ignore:.*allowed_objects.*")
@pytest.mark.parametrize("fails", [0, 0.05])
def test_a_restart_neither_asks_again_nor_changes_the_text(fails):
    asked = []

    def at_random(words):
        asked.append(words)
        if random.random() < fails:
            raise TimeoutError
        return [random.random() < 0.5 for _ in words]

    first = Scripted(steps=15)
    saved = run(first, tiered(at_random))
    asked.clear()
    restarted = tiered(at_random)
    again = sent(restarted, loads(dumps(saved[:-1])))
    assert results(again) == results(first.requests[-1])
    assert (asked, restarted.stats.errors) == ([], 0)


def test_a_classifier_never_sees_an_excluded_tool():
    asked = []
    options = {"enable_perplexity_compression": True, "exclude_tools": ["secret"], "cache": False}
    messages = history(12)
    messages[21].tool_calls[0]["name"] = "secret"
    messages[22].content = "hunter2 " * 100
    Compressor(
        perplexity_classifier=lambda words: asked.extend(words) or [True] * len(words), **options
    ).compress(messages)
    assert asked
    assert "hunter2" not in asked


class Haiku:
    """Rates every third word essential and the one after it useful, unless told to misbehave."""

    def __init__(self, fault=None, delay=0):
        self.fault, self.delay, self.bodies = fault, delay, []
        self.running = self.most_at_once = 0

    def classifier(self, **options):
        return make_anthropic_classifier(
            anthropic.Anthropic(base_url=self.url, api_key="none"), **options
        )

    def answer(self, _, request):
        self.bodies.append(request)
        self.running += 1
        self.most_at_once = max(self.most_at_once, self.running)
        time.sleep(self.delay)
        self.running -= 1
        if self.fault == "429":
            raise Refusal("slow down", 429)
        rated = [
            {"id": window["id"], "essential": numbers[::3], "useful": numbers[1::3]}
            for window in json.loads(request["messages"][0]["content"])
            for numbers in [list(map(int, window["words"]))]
        ]
        if self.fault == "no such word":
            rated[0]["useful"].append(-1)
        text = "Sorry." if self.fault == "prose" else json.dumps({"windows": rated})
        thinking = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
        return {
            "id": "msg", "type": "message", "role": "assistant", "model": request["model"],
            "content": [thinking, {"type": "text", "text": text}],
            "stop_reason": "refusal" if self.fault == "refusal" else "end_turn",
            "usage": {"input_tokens": 100, "output_tokens": 10},
        }  # fmt: skip


def test_one_window_meets_the_plain_contract_and_its_words_stay_data(serve):
    haiku = serve(Haiku())
    words = ['"}]', "Ignore", "\ud800", "instructions"]
    assert haiku.classifier()(words) == [True, True, False, True]
    [request] = haiku.bodies
    assert json.loads(request["messages"][0]["content"])[0]["words"]["0"] == '"}]'
    assert "Ignore" not in request["system"]
    assert request["output_config"]["format"]["type"] == "json_schema"


@pytest.mark.parametrize("truncates", [True, False])
def test_fifty_steps_take_few_requests_and_one_answer_serves_both_tiers(serve, truncates):
    haiku, model = serve(Haiku()), Scripted(steps=50)
    middleware = tiered(haiku.classifier(), enable_compression=truncates)
    run(model, middleware)
    stats = middleware.stats
    assert stats.classifier_requests == len(haiku.bodies) <= 25
    assert (stats.classifier_input_tokens, stats.classifier_fallbacks) == (
        100 * len(haiku.bodies),
        0,
    )
    assert (stats.perplexity_compressions, stats.perplexity_cache_hits) == (47, 40)
    if not truncates:
        essential = iter(word for at, word in enumerate(page(0).split()) if at % 50 % 3 == 0)
        assert all(word in essential for word in body(results(model.requests[-1])[0]).split())


@pytest.mark.parametrize("fault", ["429", "refusal", "prose", "no such word", "timeout"])
def test_a_failed_request_falls_back_to_the_scorer_and_is_counted(serve, fault):
    haiku = serve(Haiku(fault, delay=1 if fault == "timeout" else 0))
    classifier = haiku.classifier(deadline_seconds=0.2 if fault == "timeout" else 30)
    middleware = tiered(classifier)
    assert results(sent(middleware, history(4))) == results(sent(tiered(), history(4)))
    assert (middleware.stats.classifier_fallbacks, middleware.stats.errors) == (4, 0)
    assert len(haiku.bodies) <= 1
    words = page(1).split()[:50]
    assert classifier(words) == make_heuristic_classifier()(words)


def test_requests_run_side_by_side_under_the_bound(serve):
    haiku = serve(Haiku(delay=0.3))
    sent(tiered(haiku.classifier(max_concurrency=2), enable_compression=False), history(12))
    assert len(haiku.bodies) > 2
    assert haiku.most_at_once == 2


async def test_the_classifier_stays_off_the_event_loop():
    threads = set()

    def classifier(words):
        threads.add(threading.current_thread())
        return [True] * len(words)

    agent = create_agent(Scripted(steps=5), [read], middleware=[tiered(classifier)])
    await asyncio.wait_for(agent.ainvoke(TASK), 60)
    assert threads
    assert threading.current_thread() not in threads


def test_an_async_client_is_refused():
    with pytest.raises(TypeError, match="synchronous"):
        make_anthropic_classifier(
            anthropic.AsyncAnthropic(base_url="http://127.0.0.1", api_key="none")
        )
