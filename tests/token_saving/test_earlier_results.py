"""A result that matters again is in view again: after an "unchanged" stub, or a user's word."""

import pytest

from tests.support.agent import page
from tests.token_saving.test_window import TASK, step
from tokenthrift import Compressor

pytestmark = pytest.mark.parametrize("strategy", ["head_tail", "digest"])
STUB = "Not modified since you last read it; see the earlier result."


def views(strategy, steps, **options):
    compressor = Compressor(model="gpt-5.5", cache=False, strategy=strategy, **options)
    messages = [TASK]
    for added in steps:
        messages = messages + added
        yield [message["content"] for message in compressor.compress(messages)]


def others(start, count):
    return [step(n, page(n, 1200)) for n in range(start, start + count)]


@pytest.mark.parametrize(("between", "window"), [(1, None), (30, None), (40, 8000)])
def test_a_stub_never_points_to_text_that_is_gone(strategy, between, window):
    read = {"tool": "view_file", "path": "cargo.py"}
    steps = [step(0, page(0), **read), *others(1, between), step(99, STUB, **read), *others(100, 1)]
    *_, at_stub, after = views(strategy, steps, context_window=window)
    assert (at_stub.count(page(0)), after.count(page(0))) == (1, 1)


def test_a_document_that_the_user_names_later_comes_back_whole(strategy):
    order = [{"role": "user", "content": "Now follow docs/rollout.md step by step."}]
    steps = [step(0, page(0), "read_file", path="docs/rollout.md"), *others(1, 25), order]
    seen = list(views(strategy, steps + others(50, 25)))
    assert page(0) not in seen[25]
    assert all(page(0) in view for view in seen[26:])


def test_of_two_copies_of_the_rules_only_the_newest_stays_whole(strategy):
    read = {"tool": "read_file", "path": "AGENTS.md"}
    steps = [step(0, page(0), **read), *others(1, 3), step(9, page(9), **read), *others(10, 40)]
    seen = list(views(strategy, steps))
    assert page(0) in seen[3]
    assert page(9) in seen[-1]
    assert page(0) not in seen[-1]
