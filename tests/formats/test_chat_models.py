"""The middleware on each of LangChain's real chat models."""

import pytest
from langchain.agents.middleware import before_model
from langchain_aws.middleware.prompt_caching import BedrockPromptCachingMiddleware
from langchain_core.messages import SystemMessage

from tests.support.agent import history, page, run
from tests.support.any_api import AnyApi, texts
from tests.support.clients import TASK, chat_model
from tokenthrift import TokenSavingMiddleware, hints_given

APIS = ["anthropic", "converse", "chat", "responses", "gemini"]
NUDGES = {
    "early_exit_min_call_index": 3,
    "early_exit_text": "Wrap up.",
    "signals_fn": lambda steps: {"streak": 1.0},
}


def provider_for(api, steps=18, **more):
    return AnyApi(steps, binds=api in ("anthropic", "converse"), **more)


@pytest.mark.parametrize("version", ["v0", "v1"])
@pytest.mark.parametrize("api", APIS)
def test_hints_markers_and_folds_are_never_refused(serve, caplog, api, version):
    provider = serve(provider_for(api, window=8000))
    ours = TokenSavingMiddleware(context_window=8000, enable_prompt_caching=True, **NUDGES)
    saved = run(chat_model(api, provider, version), ours, system_prompt="Be careful.")
    assert provider.refusals == []
    assert [hint.text for hint in hints_given(saved)] == ["Wrap up."]
    assert ours.stats.steps_folded
    assert texts(provider.requests[-1], "result")[-1] == page(17)
    assert any(text.startswith(TASK) for text in texts(provider.requests[-1], "text"))
    assert 0.45 < ours.stats.cache_read_tokens / ours.stats.input_tokens <= 0.5
    assert ours.stats.cache_write_tokens <= ours.stats.cache_read_tokens / 2
    assert "tokenthrift" not in {record.name for record in caplog.records}


@pytest.mark.parametrize("api", APIS)
def test_a_window_that_only_a_refusal_shows_is_learned(serve, api):
    provider, ours = serve(provider_for(api, 26, window=9000)), TokenSavingMiddleware()
    assert run(chat_model(api, provider), ours)[-1].text == "Done."
    assert 1 <= len(provider.refusals) == ours.stats.overflow_recoveries <= 2


def test_a_history_from_before_the_middleware_is_shrunk_no_more_than_it_must_be(serve):
    provider = serve(AnyApi(0, window=6000))
    run(chat_model("chat", provider), TokenSavingMiddleware(), messages=history(30))
    assert len(provider.refusals) == 1
    assert texts(provider.requests[0], "result")[-1] == page(29)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("window", [None, 8000])
def test_bedrocks_caching_middleware_may_stand_on_either_side(serve, order, window):
    provider = serve(provider_for("converse", 30))
    ours = TokenSavingMiddleware(context_window=window)
    stack = [ours, BedrockPromptCachingMiddleware()][::order]
    run(chat_model("converse", provider), *stack, system_prompt="Be careful.")
    assert provider.refusals == []
    assert ours.stats.batches
    assert all(pieces[-1].kind == "marker" for pieces in provider.requests)
    assert any(
        piece.kind == "marker" and piece.turn < pieces[-1].turn - 1
        for pieces in provider.requests
        for piece in pieces
    )


def test_hints_and_folds_leave_a_system_message_where_chat_anthropic_takes_it(serve):
    @before_model
    def remind(state, _):
        return {"messages": [SystemMessage("Mind the rules.")]}

    provider = serve(provider_for("anthropic"))
    ours = TokenSavingMiddleware(context_window=8000, **NUDGES)
    saved = run(chat_model("anthropic", provider), remind, ours, system_prompt="Be careful.")
    assert provider.refusals == []
    assert hints_given(saved)
    assert ours.stats.steps_folded
