"""`Compressor` in a loop on each real SDK, against a provider that checks the request's shape."""

import copy

import pytest

from tests.support.agent import page
from tests.support.any_api import AnyApi, texts
from tests.support.clients import LOOPS, SPELLINGS, TASK, history_key, run_loop
from tokenthrift import Compressor
from tokenthrift.formats import format_of

WAYS = [
    ("anthropic", "objects", True),
    ("anthropic", "dicts", False),
    ("converse", "dicts", True),
    ("converse", "dicts", False),
    ("chat", "objects", True),
    ("chat", "dicts", False),
    ("responses", "objects", False),
    ("responses", "dicts", False),
    ("gemini", "objects", False),
    ("gemini", "dicts", False),
    ("gemini", "rest", False),
]


def checked(compressor):
    def prepare(_, request):
        before = copy.deepcopy(request)
        sent = compressor.compress_request(**request)
        assert request == before
        assert compressor.stats.errors == 0
        return sent

    return prepare


@pytest.mark.parametrize(("api", "spelling", "binds"), WAYS)
@pytest.mark.parametrize("strategy", ["head_tail", "digest"])
def test_a_run_is_shortened_and_folded_within_the_rules(
    serve, caplog, api, spelling, binds, strategy
):
    provider = serve(AnyApi(22, binds=binds, window=8000))
    compressor = Compressor(strategy=strategy, context_window=8000, enable_prompt_caching=True)
    run_loop(api, provider, checked(compressor), spelling=spelling)
    last = provider.requests[-1]
    assert TASK in texts(last, "text")
    assert texts(last, "result")[-1] == page(21)
    assert sum(map(len, texts(last, "result"))) < 8 * len(page(0))
    if strategy == "head_tail":  # digests are small enough to need no fold
        assert sum("[Automated note" in text for text in texts(last, "text")) == 1
    is_claude = api in ("anthropic", "converse") or binds
    assert all(("cache" in repr(body)) == is_claude for body in provider.bodies)
    assert caplog.text == ""


def with_user_text(api, text, gained):
    *earlier, last = gained
    if api == "gemini":
        return [*earlier, last | {"parts": [*last["parts"], {"text": text}]}]
    if api in ("anthropic", "converse"):
        block = {"text": text} if api == "converse" else {"type": "text", "text": text}
        return [*earlier, last | {"content": [*last["content"], block]}]
    return [*gained, {"role": "user", "content": text}]


@pytest.mark.parametrize("api", LOOPS)
def test_a_fold_keeps_what_the_user_wrote_beside_results(serve, api):
    provider = serve(AnyApi(22, binds=api in ("anthropic", "converse", "chat"), window=8000))
    compressor = Compressor(context_window=8000, enable_prompt_caching=True)

    def beside(call, gained):
        return with_user_text(api, f"Remark {call}", gained) if call % 2 else gained

    run_loop(api, provider, checked(compressor), spelling="dicts", beside=beside)
    remarks = [text for text in texts(provider.requests[-1], "text") if text.startswith("Remark")]
    assert remarks == [f"Remark {call}" for call in range(1, len(provider.requests) - 1, 2)]
    assert compressor.stats.steps_folded


@pytest.mark.parametrize("api", ["anthropic", "converse"])
def test_a_fold_leaves_each_system_message_just_before_a_reply(serve, api):
    provider = serve(AnyApi(22, binds=True, window=8000))
    compressor = Compressor(context_window=8000, enable_prompt_caching=True)

    def beside(call, gained):
        content = [{"text": f"Rule {call}"}] if api == "converse" else f"Rule {call}"
        if call % 3 == 1:
            return with_user_text(api, "Go on.", gained)
        return [*gained, {"role": "system", "content": content}]

    run_loop(api, provider, checked(compressor), beside=beside)
    rules = [text for text in texts(provider.requests[-1], "text") if text.startswith("Rule")]
    assert rules == [f"Rule {call}" for call in range(len(provider.requests) - 1) if call % 3 != 1]
    assert compressor.stats.steps_folded


@pytest.mark.parametrize("api", LOOPS)
def test_usage_counts_cached_tokens_as_input(serve, api):
    step, request = LOOPS[api](serve(AnyApi(3)), SPELLINGS["objects"])
    sent = Compressor(enable_prompt_caching=True).compress_request(**request)
    reply, _ = step(sent)
    usage = format_of(request[history_key(request)], request).usage(reply)
    assert usage.input in (103, 105)
    assert (usage.output, usage.cache_read) == (9, usage.input // 2)
    assert usage.written == (25 if api in ("anthropic", "converse") else 0)


@pytest.mark.parametrize("api", ["anthropic", "chat"])
def test_a_first_call_that_could_be_for_either_sdk_suits_both(serve, api):
    provider = serve(AnyApi(0))
    step, _ = LOOPS[api](provider, SPELLINGS["objects"])
    request = {"model": "claude-sonnet-4-6", "max_tokens": 9}
    request["messages"] = [{"role": "user", "content": TASK}]
    step(Compressor(enable_prompt_caching=True).compress_request(**request))
    assert provider.bodies[0]["cache_control"] == {"type": "ephemeral"}
