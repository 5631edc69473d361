import random

import pytest

from tests.replay import sample_logs as logs
from tokenthrift._core import texts_holding
from tokenthrift.replay.layout import lay_out
from tokenthrift.replay.player import Trace, Version
from tokenthrift.replay.quotes import Quote, find_quotes, was_shown
from tokenthrift.replay.settings import Settings

LINE = "return amount * rate + surcharge"


def test_a_quote_comes_from_a_result_and_from_nowhere_else(read):
    output = f"12\t{LINE}\nround_half_up said_before ordinary"
    arguments = {
        "edits": [{"old": f"  {LINE}\n"}],
        "why": "round_half said_before ordinary made_up",
    }
    run = [
        ("I suspect said_before.", [("a", "read", {}, output)]),
        ("", [("b", "edit", arguments, "made_up"), ("c", "edit", arguments, "")]),
        ("", [("d", "edit", arguments, "")]),
        ("Done.", []),
    ]
    [found], _ = read(logs.pretty(logs.chat(run)))
    assert sorted(find_quotes(lay_out(found, Settings()))) == [
        Quote("lines", LINE, 1, [2]),
        Quote("names", "round_half", 1, [2]),
    ]


def test_a_quote_is_shown_until_the_call_that_drops_it():
    trace = Trace(versions={2: [Version(4, "[cut]", 0)]}, folds=[Version(6, f"Saw {LINE}", 0)])
    shown = [was_shown(Quote("lines", LINE, call, [2]), trace) for call in (1, 3, 4, 5, 6)]
    assert shown == [True, True, False, False, True]


@pytest.mark.parametrize("seed", range(20))
def test_the_search_for_quotes_agrees_with_in(seed):
    chance = random.Random(seed)

    def words(count, longest):
        letters = "00a\xe9\ud800🙂"
        return [
            "".join(chance.choices(letters, k=chance.randint(1, longest))) for _ in range(count)
        ]

    quotes, texts = words(30, 4), words(10, 60)
    expected = [[index for index, text in enumerate(texts) if quote in text] for quote in quotes]
    assert texts_holding(quotes, texts) == expected
