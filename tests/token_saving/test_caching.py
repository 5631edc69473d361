"""Batches and breakpoints, through the real chat models against caches on loopback."""

import json

import pytest
from langchain.agents.middleware import wrap_model_call
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware as Caching
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI

from tests.support.agent import Scripted, page, results, run
from tests.support.claude import Claude, blocks_of, rewrites
from tests.support.prefix_cache import PrefixCached
from tokenthrift import Prices, TokenSavingMiddleware, compress_tool_output

MIXED = (6000, 300, 900, 12_000, 500, 2500, 700)
SYSTEM = page(99, 5000)


@pytest.fixture
def claude_run(serve):
    def go(*middleware, steps=40, system=SYSTEM, messages=None, **options):
        claude = serve(Claude(steps, **{"sizes": MIXED} | options))
        run(claude.chat(), *middleware, system_prompt=system, messages=messages)
        return claude

    return go


def marked(text, ttl="5m"):
    return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral", "ttl": ttl}}]


@pytest.mark.parametrize("ttl", ["5m", "1h"])
@pytest.mark.parametrize("place", ["before", "after", "ours"])
def test_the_bill_falls_and_the_stats_match_the_provider(claude_run, place, ttl):
    ours = TokenSavingMiddleware(enable_prompt_caching=place == "ours", prompt_caching_ttl=ttl)
    stack = {"before": [Caching(ttl=ttl), ours], "after": [ours, Caching(ttl=ttl)], "ours": [ours]}
    claude = claude_run(*stack[place])
    assert claude.refusals == []
    assert claude.bill < 0.92 * claude_run(Caching(ttl=ttl)).bill
    assert 0 < len(rewrites(claude.bodies)) == ours.stats.batches <= 41 / 3
    for counted, key in [
        (ours.stats.cache_read_tokens, "read"),
        (ours.stats.cache_write_tokens, "creation"),
    ]:
        assert counted == sum(usage[f"cache_{key}_input_tokens"] for usage in claude.usages)


def test_a_batch_still_reads_the_prefix_before_its_first_edit(claude_run):
    sizes = (700,) * 10 + (5000,) + (700,) * 25 + (4000,) * 4 + (300,) * 30
    claude = claude_run(TokenSavingMiddleware(), Caching(), steps=70, sizes=sizes)
    batches = rewrites(claude.bodies)
    assert batches
    for call in batches:
        old, new = (blocks_of(body) for body in claude.bodies[call - 1 : call + 1])
        first = next(at for at, block in enumerate(old) if block.text != new[at].text)
        unchanged = sum(len(block.text) // 4 for block in new[: first - 1])
        assert claude.usages[call]["cache_read_input_tokens"] == unchanged


@pytest.mark.parametrize("ttl", ["5m", "1h"])
@pytest.mark.parametrize("with_caching", [False, True])
def test_the_users_markers_are_never_outnumbered_or_misordered(claude_run, ttl, with_caching):
    stack = [TokenSavingMiddleware(enable_prompt_caching=True), *[Caching(ttl=ttl)] * with_caching]
    claude = claude_run(
        *stack,
        steps=20,
        system=SystemMessage(marked(SYSTEM, ttl)),
        messages=[HumanMessage(marked("Read the pages.", ttl))],
    )
    assert claude.refusals == []


@pytest.mark.parametrize("ours", ["5m", "1h"])
@pytest.mark.parametrize("theirs", ["5m", "1h"])
@pytest.mark.parametrize("order", [1, -1])
def test_placing_all_markers_gets_along_with_the_caching_middleware(
    claude_run, ours, theirs, order
):
    stack = [
        TokenSavingMiddleware(enable_prompt_caching=True, prompt_caching_ttl=ours),
        Caching(ttl=theirs),
    ]
    assert claude_run(*stack[::order], steps=20, parallel=4).refusals == []


def test_placing_all_markers_spares_writing_what_is_about_to_go(claude_run):
    ours = claude_run(TokenSavingMiddleware(enable_prompt_caching=True), parallel=5, steps=100)
    theirs = claude_run(TokenSavingMiddleware(), Caching(), parallel=5, steps=100)
    assert any(usage["input_tokens"] for usage in ours.usages)
    assert ours.bill < theirs.bill


def test_markers_that_we_cannot_see_cost_one_refusal(claude_run):
    @wrap_model_call
    def marks_the_task(request, handler):
        first = HumanMessage(marked("Read the pages."))
        return handler(request.override(messages=[first, *request.messages[1:]]))

    claude = claude_run(TokenSavingMiddleware(), marks_the_task, Caching(), sizes=(300, 6000, 900))
    assert len(claude.refusals) == 1
    assert len(claude.bodies) == 41


def test_with_no_cache_edits_go_at_once_and_no_marker_is_added(claude_run):
    claude = claude_run(TokenSavingMiddleware(), steps=8, sizes=(6000,))
    assert rewrites(claude.bodies) == [3, 4, 5, 6, 7, 8]
    assert "cache_control" not in json.dumps(claude.bodies)


def test_prices_decide_and_a_filling_window_overrides_them(claude_run):
    free_reads = {"sonnet": Prices(read=0)}
    assert not rewrites(claude_run(TokenSavingMiddleware(prices=free_reads), Caching()).bodies)
    claude = claude_run(TokenSavingMiddleware(prices=free_reads, context_window=30_000), Caching())
    assert 0 < len(rewrites(claude.bodies)) < 10
    assert (
        max(sum(len(block.text) for block in blocks_of(body)) for body in claude.bodies)
        < 4 * 30_000
    )


def chat(api, url, **options):
    if api == "gemini":
        return ChatGoogleGenerativeAI(model="gemini-3-pro", base_url=url, api_key="none")
    responses = api == "responses"
    return ChatOpenAI(
        model="gpt-5.2", base_url=url, api_key="none", use_responses_api=responses, **options
    )


@pytest.mark.parametrize(
    ("api", "signature"), [("chat", "call_"), ("responses", "sealed-"), ("gemini", "c2lnbmVk")]
)
def test_automatic_caches_get_batches_a_lower_bill_and_their_signatures(serve, api, signature):
    bare, ours, middleware = (
        serve(PrefixCached(30)),
        serve(PrefixCached(30)),
        TokenSavingMiddleware(),
    )
    run(chat(api, bare.url))
    run(chat(api, ours.url), middleware)
    assert ours.bill < 0.9 * bare.bill
    assert 0 < len(ours.rewrites()) < 10
    assert ours.prompts[-1].count(signature) == bare.prompts[-1].count(signature) >= 30
    assert middleware.stats.cache_read_tokens > 0


def test_forcing_sends_edits_at_once(serve):
    openai = serve(PrefixCached(6))
    run(chat("chat", openai.url), TokenSavingMiddleware(force_compression_on_auto_cache=True))
    assert openai.rewrites() == [3, 4, 5, 6]


def test_nothing_is_edited_or_claimed_when_the_provider_holds_the_history(serve):
    openai, middleware = serve(PrefixCached(20)), TokenSavingMiddleware()
    run(chat("responses", openai.url, use_previous_response_id=True), middleware)
    assert "previous_response_id" in openai.bodies[-1]
    assert middleware.stats.compressions == 0


def test_each_call_is_planned_for_the_model_that_it_is_routed_to(serve):
    openai, uncached = serve(PrefixCached(99)), Scripted(steps=5)

    @wrap_model_call
    def route(request, handler):
        late = len(results(request.messages)) >= 4
        return handler(request.override(model=uncached) if late else request)

    run(chat("chat", openai.url), route, TokenSavingMiddleware())
    assert openai.rewrites() == []
    assert results(uncached.requests[0])[:2] == [compress_tool_output(page(n)) for n in (0, 1)]
