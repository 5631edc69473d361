"""What users can see of what was done: the stats, the log and traces."""

import logging

import pytest
from langchain.agents.middleware import wrap_model_call
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware as Caching
from langchain_core.messages import AIMessage, ToolMessage
from opentelemetry.sdk.trace import TracerProvider

from tests.support.agent import Scripted, history, page, read_call, run, sent
from tests.support.claude import Claude
from tokenthrift import Compressor, TokenSavingMiddleware


@pytest.mark.parametrize("strategy", ["head_tail", "digest"])
@pytest.mark.parametrize("ttl", [None, "5m", "1h"])
def test_the_estimated_saving_is_near_the_difference_of_two_bills(serve, strategy, ttl):
    def bill(*middleware):
        claude = serve(Claude(40, sizes=(6000, 300, 9000)))
        run(claude.chat(), *middleware, *([Caching(ttl=ttl)] if ttl else []))
        return claude.bill

    ours = TokenSavingMiddleware(strategy=strategy)
    bare = bill()
    saved = bare - bill(ours)
    assert ours.stats.estimated_net_tokens_saved == pytest.approx(saved, abs=0.04 * bare)
    assert ours.stats.estimated_dollars_saved == pytest.approx(
        ours.stats.estimated_net_tokens_saved * 3e-6
    )


def test_a_run_that_ends_on_its_batch_shows_a_loss(serve):
    claude, ours = serve(Claude(7, sizes=(3000,))), TokenSavingMiddleware(context_window=5500)
    run(claude.chat(), ours, Caching())
    assert ours.stats.estimated_net_tokens_saved < 0 < ours.stats.estimated_tokens_saved


def test_compressor_estimates_with_no_reply_and_knows_no_price_of_an_unknown_model():
    named, unknown = (Compressor(model=name, cache=False) for name in ("gpt-5.5", "house"))
    for compressor in (named, unknown):
        compressor.compress(history(10))
    assert named.stats.estimated_dollars_saved == pytest.approx(
        named.stats.estimated_tokens_saved * 5e-6
    )
    assert unknown.stats.estimated_dollars_saved == 0 < unknown.stats.estimated_tokens_saved


@pytest.mark.parametrize(
    ("number", "text", "count"), [(0, page(0), 1), (0, page(77), 0), (7, page(7), 0)]
)
def test_asking_again_counts_only_for_the_same_text_after_it_was_shortened(number, text, count):
    again = AIMessage("", tool_calls=[read_call(number) | {"id": "again"}])
    ours = TokenSavingMiddleware()
    sent(ours, [*history(8), again, ToolMessage(text, tool_call_id="again")])
    assert ours.stats.results_asked_again == count


def test_each_batch_has_a_debug_line_with_no_text_of_the_run(caplog):
    ours = TokenSavingMiddleware()
    with caplog.at_level(logging.DEBUG, "tokenthrift"):
        run(Scripted(steps=6), ours)
    assert caplog.text.count("Batch: 1 texts shortened") == ours.stats.batches == 4
    assert "page" not in caplog.text


def test_each_call_sets_attributes_on_the_current_span():
    tracer, spans = TracerProvider().get_tracer("test"), []

    @wrap_model_call
    def traced(request, handler):
        with tracer.start_as_current_span("call") as span:
            spans.append(span)
            return handler(request)

    ours = TokenSavingMiddleware()
    run(Scripted(steps=4), traced, ours)
    assert [span.attributes["tokenthrift.batch"] for span in spans] == [False] * 3 + [True] * 2
    removed = [span.attributes["tokenthrift.tokens_removed"] for span in spans]
    assert sum(removed) == ours.stats.estimated_tokens_saved > 0
