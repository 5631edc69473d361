"""No text or history panics, hangs or grows."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.histories import WRITERS
from tests.support.properties import check_history, check_text

PIECES = [
    "\n", "\r", "\r\n", " ", "    ", "\t", "\0", "\x1b[31m", "\x1b]", "\ud800", "\udc00", "é", "错",
    "🎉", "{", "}", "[", "]", '"', ":", ",", "\\n", "\\u", "1.50", "a.py:1:", "  12\t", "def f():",
    "Error: ", "exit code 1", "pytest", "cat a.py", " > ", "<<EOF", "'", "some_name",
    "the line that repeats\n" * 9,
]  # fmt: skip
texts = st.lists(st.sampled_from(PIECES), max_size=80).map("".join)
roles = st.sampled_from(["user", "system", "assistant", "assistant", "tool", "tool"])
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@seeded
@given(texts)
def test_any_text(text):
    check_text(text)


@seeded
@given(st.sampled_from(list(WRITERS)), st.lists(st.tuples(roles, texts), max_size=24))
def test_any_history(form, parts):
    check_history(form, [(role, text, "bash") for role, text in parts])


@pytest.mark.parametrize("unit", ["x", " ", "\n", "[", '{"a":', "\x1b[", "\r.", "错", "a ", "1\t"])
def test_a_megabyte_of_one_thing(unit):
    check_text(unit * (1_000_000 // len(unit)))
