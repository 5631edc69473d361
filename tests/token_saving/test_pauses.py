"""After a pause that outlasts the cache, edits are free."""

import time

import pytest
from langchain.agents.middleware import wrap_model_call
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware as Caching

from tests.support.agent import history, results, run
from tests.support.claude import Claude, rewrites
from tokenthrift import Compressor, Prices, TokenSavingMiddleware

NEVER_PAYS = {"": Prices(read=0)}


@pytest.fixture
def clock(monkeypatch):
    """Gives a function that moves `time.time()` on."""
    now = [1_900_000_000.0]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return lambda seconds: now.append(now.pop() + seconds)


@pytest.mark.parametrize(
    ("ttl", "pause", "batches"),
    [("5m", 200, []), ("5m", 400, [8]), ("1h", 400, []), ("1h", 4000, [8])],
)
def test_the_markers_lifetime_says_what_a_pause_is(serve, clock, ttl, pause, batches):
    @wrap_model_call
    def waiting(request, handler):
        clock(pause if len(results(request.messages)) == 8 else 5)
        return handler(request)

    claude = serve(Claude(12, checks=True))
    saved = run(claude.chat(), waiting, TokenSavingMiddleware(prices=NEVER_PAYS), Caching(ttl=ttl))
    assert (rewrites(claude.bodies), claude.refusals) == (batches, [])

    run(
        claude.chat(),
        TokenSavingMiddleware(prices=NEVER_PAYS),
        Caching(ttl=ttl),
        messages=saved[:-1],
    )
    assert claude.bodies[-1] == claude.bodies[-2]


@pytest.mark.parametrize(
    ("model", "pause", "edited"), [("gpt-5.6", 2000, 6), ("deepseek-v4-flash", 2000, 0)]
)
def test_compressor_knows_each_providers_lifetime(clock, model, pause, edited):
    compressor, messages = Compressor(model=model, prices=NEVER_PAYS), history(8)
    assert compressor.compress(messages[:-2]) == messages[:-2]
    clock(pause)
    out = compressor.compress(messages)
    assert sum(new is not old for new, old in zip(out, messages, strict=True)) == edited
