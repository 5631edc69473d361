from tests.replay import sample_logs as logs
from tokenthrift.replay.player import Trace, Version
from tokenthrift.replay.prompt import Block
from tokenthrift.replay.quotes import Quote, find_quotes, was_shown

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
    assert sorted(find_quotes(found)) == [
        Quote("lines", LINE, 1, ["call_1"]),
        Quote("names", "round_half", 1, ["call_1"]),
    ]


def test_a_quote_is_shown_until_the_call_that_drops_it():
    versions = [Version(1, Block("", "a", LINE, 0)), Version(4, Block("", "a", "[cut]", 0))]
    trace = Trace([], [], [], 0, {"a": versions})
    shown = [was_shown(Quote("lines", LINE, call, ["a"]), trace) for call in (1, 3, 4, 5)]
    assert shown == [True, True, False, False]
