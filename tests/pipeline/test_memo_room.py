"""The memo grows for conversations that take turns, and not for those that have ended."""

import pytest

from tokenthrift._core import Scanner
from tokenthrift.core.memo import Memo

MEGABYTE = 1 << 20


def hits(memo, conversations):
    count = 0
    for number in conversations:
        scan = Scanner().scan([f"conversation {number}"])
        held = memo.take("", scan)
        count += bool(held.count)
        held.count, held.bytes = 1, MEGABYTE
        memo.keep("", held, scan.key(1))
    return count


@pytest.mark.parametrize(("most", "least_hits", "most_hits"), [(1024, 600, 600), (400, 200, 400)])
def test_it_grows_to_its_bound_with_no_cliff(most, least_hits, most_hits):
    memo = Memo(most * MEGABYTE)
    hits(memo, [*range(600), *range(600)])
    assert least_hits <= hits(memo, range(600)) <= most_hits


def test_finished_conversations_do_not_grow_it():
    memo = Memo()
    hits(memo, range(3000))
    assert len(memo._held) == 12
