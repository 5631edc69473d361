"""The middleware gets a run through its own errors, and through records that it cannot read."""

import pytest

from tests.support.agent import run
from tests.support.any_api import AnyApi
from tests.support.clients import chat_model
from tokenthrift import TokenSavingMiddleware
from tokenthrift._core import PanicException
from tokenthrift.compression.planning import Planning
from tokenthrift.formats.langchain_request import ModelRequests

OPTIONS = {"context_window": 12_000}


@pytest.fixture
def begun(serve):
    """A provider, and a history whose thinking is bound to our edits."""
    provider = serve(AnyApi(12, binds=True))
    ours = TokenSavingMiddleware(**OPTIONS)
    saved = run(chat_model("anthropic", provider), ours)
    assert ours.stats.batches
    provider.steps = 16
    return provider, [*saved, ("user", "Go on.")]


@pytest.mark.parametrize(
    ("owner", "method", "error"),
    [
        (Planning, "make_plan", PanicException),
        (Planning, "read", ValueError),
        (ModelRequests, "read", KeyError),
        (ModelRequests, "entries", KeyError),
    ],
)
def test_after_an_internal_error(begun, monkeypatch, owner, method, error):
    def fail(*_):
        raise error("broken")

    provider, saved = begun
    monkeypatch.setattr(owner, method, fail)
    ours = TokenSavingMiddleware(**OPTIONS)
    saved = run(chat_model("anthropic", provider), ours, messages=saved)
    assert saved[-1].text == "Done."
    assert ours.stats.errors
    assert provider.refusals

    monkeypatch.undo()
    provider.steps, refused = 20, len(provider.refusals)
    run(chat_model("anthropic", provider), ours, messages=[*saved, ("user", "And on.")])
    assert len(provider.refusals) <= refused + 1


@pytest.mark.parametrize(
    "damage",
    [
        "text",
        {"v": 2, "prefix": {"new": "form"}, "hints": [{"text": "A note.", "more": 1}]},
        {"v": 2, "hints": [{"words": "A note."}]},
        {"v": 1, "head": "0", "prefix": "not hex"},
        {"v": 1, "hints": 7},
        {"v": 1, "head": "1", "prefix": "2", "at": float("inf")},
        {"v": 1, "head": "1", "prefix": "2", "edits": "3", "relief": ["fold 9", "", "cut -1"]},
        {"v": 1, "head": "1", "prefix": "2", "masks": {"1": "\u00e9x9"}, "at": 10**30},
    ],
    ids=str,
)
def test_with_a_damaged_or_later_record(begun, damage):
    provider, saved = begun
    for reply in [message for message in saved[:-1] if message.type == "ai"][2::3]:
        reply.response_metadata["tokenthrift"] = damage
    ours = TokenSavingMiddleware(**OPTIONS)
    assert run(chat_model("anthropic", provider), ours, messages=saved)[-1].text == "Done."
    assert len(provider.refusals) <= 1
    assert ours.stats.errors == 0
    assert all(piece.text for piece in provider.requests[-1] if piece.kind == "text")


def test_a_refused_marker_outside_the_messages_is_taken_back(serve):
    class NoMarkers(AnyApi):
        def answer(self, path, body):
            return super().answer(
                path, body | {"x": ["cache_control"] * 5 * ("cache" in str(body))}
            )

    provider, ours = serve(NoMarkers(4)), TokenSavingMiddleware(enable_prompt_caching=True)
    assert run(chat_model("anthropic", provider), ours)[-1].text == "Done."
    assert len(provider.refusals) == 1
