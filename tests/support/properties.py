"""What must hold for any input. The seeded tests and the fuzzer share these."""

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


def check_history(messages):
    small = {"compress_threshold_chars": 50, "head_keep_chars": 9, "tail_keep_chars": 7}
    tiers = {
        "enable_perplexity_compression": True,
        "perplexity_classifier": make_heuristic_classifier(),
    }
    for options in [
        {"strategy": "digest", "cache": False, "digest_strength": 0.8},
        {"strategy": "digest", "max_tool_result_chars": 900, "context_window": 500},
        {"cache": False, "perplexity_min_content_words": 1, **small, **tiers},
    ]:
        warm = Compressor(**options)
        warm.compress(messages[: len(messages) // 2])
        out = warm.compress(messages)
        assert out == Compressor(**options).compress(messages)
        if len(out) != len(messages) or any(m["content"].startswith("[Automated") for m in out):
            assert "context_window" in options
            users = [message for message in messages if message["role"] in ("user", "system")]
            assert users == [message for message in out if any(message is one for one in users)]
            continue
        for new, old in zip(out, messages, strict=True):
            assert len(new["content"]) <= len(old["content"])
            assert new is old or old["role"] in ("tool", "assistant")
    assert all(
        len(hint.text) < 1000 for _, hint in replay_hints(read_entries(messages), max_tool_calls=5)
    )
