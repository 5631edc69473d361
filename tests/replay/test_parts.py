import json

import pytest

from tests.replay import sample_logs as logs
from tokenthrift._core import count_tokens
from tokenthrift.formats.content import IMAGE_TOKENS
from tokenthrift.replay.layout import lay_out
from tokenthrift.replay.settings import Settings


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


def test_parallel_calls_and_their_results_take_one_position_each(read):
    [run], _ = read(logs.pretty(logs.chat(logs.turns(3)[2:])))
    layout = lay_out(run, Settings())
    assert [part.role.name for part in layout.parts] == [
        "USER",
        "REPLY",
        "RESULT",
        "RESULT",
        "REPLY",
    ]
    assert layout.positions == [0, 1, 3, 4, 4, 5]


def test_images_and_tool_definitions_count(read):
    def tokens(log):
        return lay_out(read(logs.pretty(log))[0][0], Settings()).sizes.requests[-1].tokens

    log = logs.anthropic(logs.turns(1))
    plain, tools = tokens(log), [{"name": "read", "description": "Reads a file."}]
    assert tokens(log | {"tools": tools}) - plain == count_tokens(json.dumps(tools)) + 4
    log["messages"][2]["content"][0]["content"].append({"type": "image", "source": {}})
    assert tokens(log) - plain == IMAGE_TOKENS
