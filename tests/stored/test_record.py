"""Histories that a release has saved go on as they were. Never regenerate these files."""

import json
from pathlib import Path

import pytest
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware as Caching
from langchain_core.messages import messages_from_dict

from tests.support.agent import run
from tests.support.claude import Claude, blocks_of
from tokenthrift import (
    ReasonBlocksAPI,
    ReasonBlocksConfig,
    TokenSavingMiddleware,
    build_middleware,
    hints_given,
)


def test_version_1_sends_the_bytes_that_it_sent(serve):
    stored = json.loads(Path(__file__).with_name("record-v1.json").read_text())
    saved, claude = messages_from_dict(stored["saved"]), serve(Claude(5, checks=True))
    middleware = TokenSavingMiddleware(
        compress_threshold_chars=100,
        head_keep_chars=60,
        tail_keep_chars=20,
        enable_perplexity_compression=True,
        perplexity_min_content_words=5,
        perplexity_classifier=lambda words: [True] * len(words),  # the recorded masks must win
    )
    run(claude.chat(), middleware, messages=saved)
    assert claude.refusals == []
    # What the records decide. The rest was that call's own batch, which is planned anew.
    assert claude.bodies[0]["messages"][:6] == stored["sent"][:6]
    assert [hint.text for hint in hints_given(saved)] == ["Wrap up."]


@pytest.mark.parametrize("in_mid_turn", [False, True])
@pytest.mark.parametrize("window", [9000, None])
def test_a_run_of_the_whole_stack_goes_on_with_its_hints(serve, in_mid_turn, window):
    """0.1.0 saved it with this config and a window of 9,000: digests, caching, bound thinking."""
    saved = messages_from_dict(json.loads(Path(__file__).with_name("stack-v1.json").read_text()))
    hints = hints_given(saved)
    assert [hint.rule for hint in hints] == ["e3", "early_exit"]
    config = ReasonBlocksConfig(
        enable_general_monitor=True,
        gm_max_tool_calls=12,
        ts_strategy="digest",
        ts_early_exit_min_call_index=14,
        ts_signals_fn=lambda steps: {"streak": 1.0},
        ts_context_window=window,
    )
    claude = serve(Claude(24, checks=True, sizes=(4000, 300, 300)))
    stack = [*build_middleware(config, ReasonBlocksAPI()), Caching()]
    messages = saved[:-1] if in_mid_turn else [*saved, ("user", "Go on.")]
    after = run(claude.chat(), *stack, messages=messages, system_prompt="Be careful.")
    assert after[-1].text == "Done."
    assert (
        len(claude.refusals) <= 1
    )  # digests have changed, and with them what thinking is bound to
    for body in claude.bodies:
        texts = [json.loads(block.text).get("text") for block in blocks_of(body)]
        assert [texts.count(hint.text) for hint in hints] == [1, 1]
