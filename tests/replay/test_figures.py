import pytest

from tests.replay import sample_logs as logs
from tokenthrift import compress_tool_output
from tokenthrift._core import count_tokens
from tokenthrift.core.prices import Prices
from tokenthrift.replay import summary
from tokenthrift.replay.figures import Totals, measure
from tokenthrift.replay.settings import RECORDED, Arm, Settings
from tokenthrift.replay.workers import measure_all

OUTPUT = logs.source_file(1)


@pytest.fixture
def run_of(read):
    return lambda turns: read(logs.pretty(logs.chat(turns)))[0][0]


def size(*texts):
    return sum(count_tokens(text) + 4 for text in texts)


def reads(count):
    turns = [("", [(f"{n}", "read", {"n": n}, OUTPUT)]) for n in range(count)]
    return [*turns, ("Done.", [])]


START, CALL = size(logs.SYSTEM, logs.TASK), size('read{"n": 0}')
STEP = CALL + size(OUTPUT)


@pytest.mark.parametrize(
    ("settings", "read_price", "write_price"),
    [
        (Settings(), 0.1, 1.25),
        (Settings(options={"prompt_caching_ttl": "1h"}), 0.1, 2),
        (Settings(options={"prices": {"": Prices(0.5, 3)}}), 0.5, 3),
        (Settings("gpt-5.2"), 0.1, 1),
    ],
)
def test_the_recorded_bill_worked_out_by_hand(run_of, settings, read_price, write_price):
    arms = measure(run_of(reads(2)), settings).arms
    plain, cached = arms[Arm(RECORDED, False)], arms[Arm(RECORDED, True)]
    assert plain.tokens == plain.bill == cached.tokens == 3 * START + 3 * STEP
    assert plain.peak == START + 2 * STEP
    # The first request is too short to be cached. The third reads the second.
    expected = START + (START + 2 * STEP) * write_price + (START + STEP) * read_price
    assert cached.bill == pytest.approx(expected)


def test_head_tail_without_a_cache_worked_out_by_hand(run_of):
    arms = measure(run_of(reads(4)), Settings()).arms
    saved = size(OUTPUT) - size(compress_tool_output(OUTPUT))
    # The last two results stay whole, so the fourth call cuts one and the fifth cuts two.
    assert arms[Arm("head_tail", False)].tokens == arms[Arm(RECORDED, False)].tokens - 3 * saved
    assert arms[Arm("head_tail", False)].by_tool == {"read": 10 * size(OUTPUT) - 3 * saved}


def test_a_line_that_was_cut_before_its_use_is_not_shown(run_of):
    edit = ("", [("e", "edit", {"old": OUTPUT.splitlines()[45]}, "ok")])
    others = [("", [(f"{n}", "ls", {}, "")]) for n in range(3)]
    arms = measure(run_of([reads(1)[0], *others, edit, ("Ok", [])]), Settings()).arms
    assert arms[Arm(RECORDED, False)].shown == {"names": 1, "lines": 1}
    assert arms[Arm("head_tail", False)].quoted == {"names": 1, "lines": 1}
    assert arms[Arm("head_tail", False)].shown == {}


@pytest.mark.parametrize(
    "settings",
    [
        Settings(),
        Settings("claude-sonnet-5-6"),
        Settings("gpt-5.2"),
        Settings("gemini-3-pro"),
        Settings(options={"enable_prompt_caching": True}),
    ],
)
def test_a_long_run_pays_under_each_kind_of_cache(run_of, settings):
    report = measure(run_of(logs.turns(120, lines=200)), settings)
    totals = Totals(settings)
    totals.add(report)
    for column, figures in enumerate(summary.columns(totals, cached=True)):
        share = sum(part.shares[column] for part in summary.window(totals, cached=True))
        assert share == pytest.approx(
            figures.tokens / report.arms[Arm(RECORDED, True)].tokens, 1e-3
        )
    for arm, figures in report.arms.items():
        if arm.strategy != RECORDED:
            assert figures.worst_bill < 0.95
            assert bool(figures.thinking_resets) == (settings.model == "claude-sonnet-5-6")


def test_hints_are_placed_by_call(run_of):
    stuck = [("", [(f"{n}", "bash", {"command": "make"}, "error: no rule")]) for n in range(8)]
    healthy, watched = logs.turns(6)[:-1], Settings(max_tool_calls=30)
    [first, *_] = measure(run_of([*healthy, *stuck, ("Ok", [])]), watched).firings
    assert 9 <= first.call <= 13
    assert "make" in first.text


def test_workers_give_the_same_reports_in_the_same_order(run_of):
    runs = [run_of(logs.turns(count, lines=50)) for count in range(12, 0, -1)]
    alone = [measure(run, Settings()) for run in runs]
    assert list(measure_all(runs, Settings(), jobs=2)) == alone


def test_workers_read_only_a_few_runs_ahead(run_of):
    runs = iter([run_of(logs.turns(1))] * 100)
    next(measure_all(runs, Settings(), jobs=2))
    assert len(list(runs)) > 90


def test_the_window_adds_up_however_many_tools_there_are(run_of):
    turns = [("", [(f"{n}", f"tool{n}", {}, "out " * n)]) for n in range(12)]
    totals = Totals(Settings())
    totals.add(measure(run_of([*turns, ("Ok", [])]), Settings()))
    parts = summary.window(totals, cached=True)
    assert len(parts) == 9
    assert sum(part.shares[0] for part in parts) == pytest.approx(1)


def test_small_amounts_of_money_keep_their_digits():
    amounts = [summary.money(*amount) for amount in ((1234.5,), (0,), (0.00812,), (0.004, 0.97))]
    assert amounts == ["$1,234.50", "$0.00", "$0.00812", "$0.004"]


def test_compact_numbers():
    numbers = [0, 999, 999.6, 1000, 12_345, 999_499, 999_999, 2.5e12]
    expected = ["0", "999", "1K", "1K", "12.3K", "999K", "1M", "2500B"]
    assert list(map(summary.compact, numbers)) == expected
