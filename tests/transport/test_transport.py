"""The transports, under the real SDKs."""

import json
import os

import anthropic
import httpx2
import openai
import pytest

from tests.support.agent import page
from tests.support.claude import Claude
from tests.support.http import claude_client, claude_history, converse, request_for
from tests.support.prefix_cache import PrefixCached
from tests.support.server import Refusal
from tokenthrift import AsyncHttpClient, HttpClient, Transport
from tokenthrift.adapters.http.replies import Reply


class Narrow(Claude):
    def answer(self, path, body):
        if (size := len(json.dumps(body)) // 4) > 6000:
            raise Refusal(f"prompt is too long: {size} tokens > 6000 maximum")
        return super().answer(path, body)


@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "claude-sonnet-5-6"])
def test_the_saving_that_it_reports_is_near_the_real_one(serve, model):
    is_new = "5-6" in model
    bare, ours = (serve(Claude(60, checks=is_new, read=0.05 if is_new else 0.1)) for _ in "ab")
    converse(claude_client(bare.url), model=model, cache_control={"type": "ephemeral"})
    with HttpClient(enable_prompt_caching=True) as http:
        converse(claude_client(ours.url, http_client=http), model=model)
    assert (ours.refusals, http.stats.errors) == ([], 0)
    assert ours.bill < bare.bill
    assert http.stats.estimated_net_tokens_saved == pytest.approx(bare.bill - ours.bill, rel=0.3)
    assert http.stats.cache_read_tokens == sum(u["cache_read_input_tokens"] for u in ours.usages)


@pytest.mark.parametrize("stream", [False, True])
async def test_both_kinds_recover_from_a_refusal(serve, stream):
    claude, request = serve(Narrow(12)), request_for(claude_history(12)) | {"stream": stream}
    with HttpClient(keep_recent_tool_messages=99) as http:
        reply = claude_client(claude.url, http_client=http).messages.create(**request)
        assert list(reply)
    async with AsyncHttpClient(keep_recent_tool_messages=99) as async_http:
        client = anthropic.AsyncAnthropic(base_url=claude.url, api_key="k", http_client=async_http)
        reply = await client.messages.create(**request)
        assert [event async for event in reply] if stream else reply.content
    for stats in (http.stats, async_http.stats):
        assert (stats.overflow_recoveries, stats.errors) == (1, 0)
        assert stats.input_tokens == claude.usages[0]["input_tokens"]


def test_a_refusal_that_cannot_be_met_is_raised_as_it_came(serve):
    request = request_for([{"role": "user", "content": page(0, 40_000)}])
    with HttpClient() as http, pytest.raises(anthropic.BadRequestError, match="> 6000 maximum"):
        claude_client(serve(Narrow(0)).url, http_client=http).messages.create(**request)


def test_openai_chat_costs_less(serve):
    def bill(**options):
        provider, messages = serve(PrefixCached(50)), [{"role": "user", "content": "Read."}]
        create = openai.OpenAI(
            base_url=provider.url, api_key="k", **options
        ).chat.completions.create
        while (reply := create(model="gpt-5.5", messages=messages).choices[0].message).tool_calls:
            answer = {"tool_call_id": reply.tool_calls[0].id, "content": page(len(messages))}
            messages += [reply.to_dict(), {"role": "tool", **answer}]
        return provider.bill

    assert bill(http_client=HttpClient()) < 0.9 * bill()


@pytest.mark.parametrize("is_asked", [False, True])
def test_a_hint_is_added_only_if_asked_for_and_then_stays(serve, is_asked):
    claude, messages = serve(Claude(8, checks=True)), claude_history(0)
    options = {"early_exit_min_call_index": 2, "signals_fn": lambda _: {"streak": 1}}
    options |= {"enable_early_exit": True} if is_asked else {}
    for _ in range(2):
        with HttpClient(**options) as http:
            client = claude_client(claude.url, http_client=http)
            messages = converse(client, messages, calls=4, model="claude-sonnet-5-6")
    assert claude.refusals == []
    assert json.dumps(claude.bodies[-1]).count("Automated note") == is_asked


def test_it_wraps_another_transport_and_leaves_other_requests_alone():
    seen = []
    inner = httpx2.MockTransport(lambda request: seen.append(request) or httpx2.Response(200))
    with httpx2.Client(transport=Transport(inner), base_url="http://localhost") as client:
        request = request_for(claude_history(12))
        for path in ("/v1/messages/batches", "/gateway/v1/messages"):
            client.post(path, json=request)
    assert [json.loads(one.content) == request for one in seen] == [True, False]


def test_it_heeds_the_environments_proxy_and_leaves_the_sdks_timeout(serve, monkeypatch):
    gate, provider = serve(Claude(0)), serve(Claude(0))
    monkeypatch.setenv("http_proxy", gate.url)
    monkeypatch.setenv("no_proxy", "")
    converse(claude_client(provider.url, http_client=HttpClient()))
    monkeypatch.setattr("tokenthrift.adapters.http.routes.is_loopback", lambda _: False)
    client = claude_client(provider.url, http_client=HttpClient())
    converse(client)
    assert len(gate.bodies) == len(provider.bodies) == 1
    assert client.timeout == anthropic.DEFAULT_TIMEOUT


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_uses_the_store_too(serve, caplog):
    claude, http = serve(Claude(2)), HttpClient()
    converse(claude_client(claude.url, http_client=http))
    if not (child := os.fork()):
        try:
            converse(claude_client(claude.url, "child", http_client=http))
            os._exit(bool(caplog.text))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_usage_is_read_however_a_stream_is_cut(size, newline):
    lines = [
        ": waiting",
        'data: {"message": {"usage": {"input_tokens": 9, "output_tokens": 1}}}',
        'data: {"text": "\\"usage\\": {} [DONE] message_stop", "usage": null}',
        'event: last\ndata: {"usage":\ndata: {"input_tokens": null, "output_tokens": 5}}',
        "data: [DONE]",
    ]
    data = "".join(f"{line}\n\n" for line in lines).replace("\n", newline).encode()
    reply = Reply(200, {"content-type": "text/event-stream"})
    for start in range(0, len(data), size):
        assert not reply.is_over
        reply.feed(data[start : start + size])
    assert reply.is_over
    assert reply.usage == {"input_tokens": 9, "output_tokens": 5}


def test_an_internal_error_is_logged_without_its_text(serve, caplog):
    claude, request = serve(Claude(0)), request_for(claude_history(12))
    with HttpClient(keep_result=lambda result: int(result.text)) as http:
        claude_client(claude.url, http_client=http).messages.create(**request)
    assert claude.bodies == [request]
    assert "ValueError at " in caplog.text
    assert "page 0" not in caplog.text
