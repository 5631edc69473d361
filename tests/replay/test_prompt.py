import random

import pytest

from tokenthrift._core import count_tokens
from tokenthrift.replay.prompt import Blocks, Prompt


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("", 0),
        ("hello world", 2),
        ("你好世界", 2),
        ("<|endoftext|>", 7),
        ("\0", 1),
        ("a\ud800", 2),
    ],
)
def test_token_counts_are_those_of_o200k(text, tokens):
    assert count_tokens(text) == tokens


def result(chance, call):
    block = {"type": "tool_result", "tool_use_id": call, "content": "word " * chance.randrange(4)}
    return block | ({"cache_control": {}} if chance.random() < 0.3 else {})


@pytest.mark.parametrize("seed", range(20))
def test_updating_equals_laying_out_afresh(seed):
    chance, messages, prompt = random.Random(seed), [], Prompt(Blocks([]))
    for _ in range(30):
        messages = [*messages, None]
        for at in {len(messages) - 1, *chance.choices(range(len(messages)), k=2)}:
            messages[at] = {"content": [result(chance, f"{at}.{n}") for n in range(1 + at % 3)]}
        prompt.update(messages)
        fresh = Prompt(Blocks([]))
        fresh.update(messages)
        (prefixes, marks), (fresh_prefixes, fresh_marks) = prompt.lay_out(), fresh.lay_out()
        assert (prefixes, sorted(marks)) == (fresh_prefixes, fresh_marks)
        assert prompt.tokens == prefixes[-1].tokens


def test_parallel_results_are_one_step_and_a_marker_changes_no_text():
    results = [{"type": "tool_result", "tool_use_id": call, "content": "hello"} for call in "ab"]
    prompt = Prompt(Blocks([]))
    assert len(prompt.update([{"content": results}])) == 2
    assert [(end.tokens, end.step) for end in prompt.lay_out()[0]] == [(0, 0), (5, 1), (10, 1)]
    assert prompt.update([{"content": [results[0], {**results[1], "cache_control": {}}]}]) == []
    assert prompt.lay_out()[1] == [2]
