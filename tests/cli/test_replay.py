import json

import pytest

from tests.cli.command import run
from tests.replay import sample_logs as logs

RUN = logs.turns(30)
LOG = logs.FORMATS["chat run a line"](RUN)


def replay(*arguments, log=LOG):
    return run("replay", "--jobs", 1, *arguments, stdin=log.encode())


def total(*arguments, log=LOG):
    return json.loads(replay("--json", *arguments, log=log).stdout)["total"]


def test_the_same_run_in_each_format_gives_the_same_figures():
    expected = total()
    assert expected["uncached"]["head_tail"]["tokens_saved_percent"] > 30
    for name, write in logs.FORMATS.items():
        assert total(log=write(RUN)) == expected, name


def test_the_table_shows_the_figures_of_the_json():
    figures, result = total(), replay()
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.startswith("1 run, 31 model calls, priced as claude-sonnet-4-6")
    bills = [line.split() for line in result.stdout.splitlines() if "Input bill" in line]
    for row, setting in zip(bills, ("cached", "uncached"), strict=True):
        saved = [figures[setting][name]["bill_saved_percent"] for name in ("head_tail", "digest")]
        assert [-float(cell[:-1]) for cell in row[4::2]] == pytest.approx(saved, abs=0.06)
    assert "results of read" in result.stdout
    assert "simulated" in result.stdout


def test_it_says_when_compression_would_not_pay():
    short = logs.FORMATS["chat list"](logs.turns(3, lines=2))
    assert "With a prompt cache, compression would not pay" in replay(log=short).stdout
    assert total(log=short)["cached"]["digest"]["pays"] is False


def test_options_reach_the_compressor():
    def saved(strategy, *arguments):
        figures = total("--strategy", strategy, *arguments)["uncached"]
        assert list(figures) == ["recorded", strategy]
        return figures[strategy]["tokens_saved_percent"]

    assert saved("digest", "--strength", 0.1) < saved("digest", "--strength", 0.9)
    assert saved("head_tail", "--option", "keep_recent_tool_messages=9") < saved("head_tail")
    assert saved("head_tail", "--option", "exclude_tools=read,edit") == 0


def test_prices_come_from_the_model_or_the_user():
    def bill(*arguments):
        return total(*arguments)["cached"]["recorded"]["bill"]

    assert bill("--model", "claude-opus-5-5") < bill() < bill("--option", 'prices={"read": 0.5}')
    assert "not a known model" in replay("--model", "mine").stderr


def test_hints_are_listed_with_their_call():
    stuck = [("", [(f"{n}", "bash", {"command": "make"}, "error: no rule")]) for n in range(8)]
    log = logs.FORMATS["chat list"]([*stuck, ("Ok", [])])
    [hint, *_] = json.loads(replay("--json", log=log).stdout)["runs"][0]["hints"]
    assert f"{hint['rule']}: 1\n    before call {hint['call']}\n" in replay(log=log).stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--strategy", "best"], "head_tail"),
        (["--strength", "2"], "--strength"),
        (["--strength", "nan"], "strength"),
        (["--option", "head_keep_chars=-1"], "head_keep_chars must be a whole number"),
        (["--option", "nonsense=1"], "unknown option"),
        (["--option", "nonsense"], "NAME=VALUE"),
        (["--html", "run.jsonl"], "must end in .html"),
        (["--html", "no/such/page.html"], "no folder"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(arguments, words):
    result = replay(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_a_bad_log_fails_the_command_and_the_others_still_count(tmp_path):
    (tmp_path / "good.jsonl").write_text(LOG)
    (tmp_path / "bad.jsonl").write_text("\n\n{]\n")
    result = replay(tmp_path, "--json", "--html", tmp_path / "page.html")
    assert result.exit_code == 1
    assert f"error: {tmp_path / 'bad.jsonl'}:3: invalid JSON" in result.stderr
    report = json.loads(result.stdout)
    assert (report["total"]["runs"], report["problems"][0]["line"]) == (1, 3)
    assert "figures are incomplete" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_nothing_to_replay_is_an_error():
    result = replay(log="")
    assert (result.exit_code, result.stdout) == (1, "")


def test_a_logs_text_stays_text_in_the_terminal():
    tool = "[red]:x:\x1b[2J\r\u202e"
    log = logs.lines(logs.chat([("", [(f"{n}", tool, {}, "out")]) for n in range(2)])[:-1])
    result = replay(log=log)
    assert r"[red]:x:\x1b[2J" in result.stdout
    assert "unanswered" in result.stderr
    assert not set("\x1b\r\u202e") & set(result.stdout + result.stderr)
