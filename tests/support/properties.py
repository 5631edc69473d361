"""What must hold for any input. The seeded tests and the fuzzer share these."""

import copy

from tests.support.histories import written
from tokenthrift import (
    Compressor,
    ReasonBlocks,
    _core,
    apply_keep_mask,
    compress_text_perplexity,
    compress_tool_output,
    make_heuristic_classifier,
    word_spans,
)
from tokenthrift.core.prompt import RESULT, SYSTEM, USER
from tokenthrift.formats import read_entries
from tokenthrift.monitors import replay_hints


def check_text(text):
    words = text.split()
    assert [text[a:b] for a, b in word_spans(text)] == words
    assert apply_keep_mask(text, [True] * len(words)) == text
    assert len(make_heuristic_classifier()(words)) == len(words)
    assert 0 <= ReasonBlocks.score_step(text) <= 1
    assert (_core.count_tokens(text) > 0) == bool(text)
    for form in [
        compress_tool_output(text, threshold_chars=0, head_chars=9, tail_chars=7),
        compress_text_perplexity(text, min_content_words=0),
        _core.tidy_text(text),
        _core.digest_text(text, 0.8),
    ]:
        assert len(form) <= len(text)


def check_history(form, steps):
    """`steps` are as `histories.written` takes them."""
    messages = written(form, steps)
    before, entries = copy.deepcopy(messages), read_entries(messages)
    small = {"compress_threshold_chars": 50, "head_keep_chars": 9, "tail_keep_chars": 7}
    tiers = {
        "enable_perplexity_compression": True,
        "perplexity_classifier": make_heuristic_classifier(),
    }
    for options in [
        {"strategy": "digest", "cache": False, "digest_strength": 0.8},
        {"strategy": "digest", "max_tool_result_chars": 900, "context_window": 500},
        {"context_window": 400, **small},
        {"cache": False, "perplexity_min_content_words": 1, **small, **tiers},
    ]:
        warm = Compressor(**options)
        warm.compress(written(form, steps[: len(steps) // 2]))
        out = warm.compress(messages)
        assert out == Compressor(**options).compress(messages)
        assert (messages, warm.stats.errors) == (before, 0)
        sent = read_entries(out)
        assert _prompts(sent) == _prompts(entries)
        assert _calls(sent) <= _calls(entries)
        assert _unpaired(sent) <= _unpaired(entries)
        if "context_window" not in options:
            for new, old in zip(sent, entries, strict=True):
                assert len(new.text) <= len(old.text)
    assert all(len(hint.text) < 1000 for _, hint in replay_hints(entries, max_tool_calls=5))


def _prompts(entries):
    """A fold may move a system message past a user's, so each kind is listed apart."""
    return [
        [
            text
            for entry in entries
            for text in entry.texts
            if entry.role == role and not text.startswith("[Automated note")
        ]
        for role in (SYSTEM, USER)
    ]


def _calls(entries):
    return {repr(call) for entry in entries for call in entry.calls}


def _unpaired(entries):
    asked = {call.id for entry in entries for call in entry.calls}
    return asked ^ {entry.call_id for entry in entries if entry.role == RESULT}
