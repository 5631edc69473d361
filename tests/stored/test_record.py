"""Histories that a release has saved go on as they were. Never regenerate these files."""

import json
from pathlib import Path

from langchain_core.messages import messages_from_dict

from tests.support.agent import run
from tests.support.claude import Claude
from tokenthrift import TokenSavingMiddleware, hints_given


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
