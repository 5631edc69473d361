"""No text or history panics, hangs or grows."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.properties import check_history, check_text

PIECES = [
    "\n", "\r", "\r\n", " ", "    ", "\t", "\0", "\x1b[31m", "\x1b]", "\ud800", "\udc00", "é", "错",
    "🎉", "{", "}", "[", "]", '"', ":", ",", "\\n", "\\u", "1.50", "a.py:1:", "  12\t", "def f():",
    "Error: ", "exit code 1", "pytest", "cat a.py", " > ", "<<EOF", "'", "some_name",
    "the line that repeats\n" * 9,
]  # fmt: skip
texts = st.lists(st.sampled_from(PIECES), max_size=80).map("".join)
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@seeded
@given(texts)
def test_any_text(text):
    check_text(text)


@seeded
@given(
    st.lists(
        st.tuples(st.sampled_from(["user", "assistant", "assistant", "tool", "tool"]), texts),
        max_size=16,
    )
)
def test_any_history(parts):
    messages = []
    for number, (role, text) in enumerate(parts):
        function = {"name": "bash", "arguments": json.dumps({"command": text})}
        calls = (
            {"tool_calls": [{"id": str(number), "function": function}]}
            if role == "assistant"
            else {}
        )
        messages.append({"role": role, "content": text, "tool_call_id": str(number - 1), **calls})
    check_history(messages)


@pytest.mark.parametrize("unit", ["x", " ", "\n", "[", '{"a":', "\x1b[", "\r.", "错", "a ", "1\t"])
def test_a_megabyte_of_one_thing(unit):
    check_text(unit * (1_000_000 // len(unit)))
