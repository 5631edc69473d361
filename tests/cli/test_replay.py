import json
import re

import pytest

from tests.cli.command import run
from tests.replay import sample_logs as logs
from tests.replay.agent_logs import WITH_USAGE, cline

RUN = logs.turns(60)
LOG = logs.FORMATS["chat run a line"](RUN)
LANGCHAIN = logs.FORMATS["langchain dumpd"](RUN)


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
    assert "1 run, 61 model calls, priced as claude-sonnet-4-6" in result.stdout
    bills = [line.split() for line in result.stdout.splitlines() if "Whole bill" in line]
    for row, setting in zip(bills, ("cached", "uncached"), strict=True):
        saved = [
            figures[setting][name]["dollars_saved_percent"] for name in ("head_tail", "digest")
        ]
        assert [-float(cell[:-1]) for cell in row[4::2]] == pytest.approx(saved, abs=0.06)
    assert "results of read" in result.stdout
    assert "simulated" in result.stdout


def test_it_says_when_compression_would_not_pay():
    short = logs.FORMATS["chat list"](logs.turns(3, lines=2))
    assert "Compression would not pay" in replay(log=short).stdout
    assert "tokenthrift run" not in replay(log=short).stdout
    assert total(log=short)["cached"]["digest"]["pays"] is False


@pytest.mark.parametrize(
    ("log", "arguments", "line"),
    [
        (logs.lines(logs.claude_code(RUN)), [], "tokenthrift run -- claude"),
        (logs.FORMATS["codex"](RUN), [], "tokenthrift run -- codex"),
        (LOG, ["--strategy", "head_tail"], "tokenthrift run --strategy head_tail -- COMMAND"),
        (LOG, ["--strength", "0.7"], "tokenthrift run --option digest_strength=0.7 -- COMMAND"),
        (logs.pretty(cline(RUN)), [], 'Compressor(strategy="digest", is_tool_output=PREDICATE)'),
        (logs.FORMATS["gemini"](RUN), [], 'Compressor(strategy="digest")'),
        (LANGCHAIN, [], 'TokenSavingMiddleware(strategy="digest", enable_prompt_caching=True)'),
        (LANGCHAIN, ["--model", "gpt-5.2"], 'TokenSavingMiddleware(strategy="digest")'),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 99 else "",
)
def test_it_leads_with_the_money_and_the_way_to_get_it(log, arguments, line):
    report = json.loads(replay("--json", *arguments, log=log).stdout)
    first, second, *rest = replay(*arguments, log=log).stdout.splitlines()
    way = next(line for line in rest if line.startswith("  "))
    cost = report["total"]["cost"]
    amounts = [float(amount) for amount in re.findall(r"\$(\d+\.\d+)", first + second)]
    best = cost[report["best"]]
    expected = [cost["recorded"]["dollars"], best["dollars"], best["dollars_saved"]]
    assert amounts == pytest.approx(expected, abs=0.01)
    assert [way.strip()] == report["commands"] == [line]


def test_it_says_what_it_assumed():
    notes = " ".join(json.loads(replay("--json", "--preamble", 20_000).stdout)["notes"])
    for words in ("No usage", "20,000 tokens of preamble", "15 seconds apart", "No model"):
        assert words in notes
    assert "No " not in replay(log=WITH_USAGE["pi"](RUN[-5:])).stdout


def test_a_log_with_no_results_is_not_said_not_to_pay():
    result = replay(log=logs.FORMATS["chat list"]([("Hello.", [])]))
    assert "No tool result was found" in result.stdout
    assert "not pay" not in result.stdout


def test_the_json_keeps_the_keys_of_its_first_version():
    report = json.loads(replay("--json").stdout)
    arm = """tokens bill peak tokens_saved_percent bill_saved_percent peak_saved_percent names_used
    lines_used names_shown_percent lines_shown_percent worst_run_bill_percent pays edits
    thinking_resets tokens_by_tool"""
    assert (report["version"], report["model"], report["problems"]) == (1, "claude-sonnet-4-6", [])
    assert report["runs"][0].keys() >= {"name", "calls", "cached", "uncached", "hints"}
    assert report["total"].keys() >= {"runs", "calls", "uncached", "tokens_by_role", "hints"}
    assert report["total"]["cached"]["digest"].keys() >= set(arm.split())


def test_many_warnings_do_not_bury_the_report():
    log = logs.lines([logs.chat(RUN[:1])[:-1]] * 30)
    assert replay(log=log).stderr.splitlines()[10:] == ["warning: and 20 more, which --json lists"]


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
    assert "No price is known for mine" in " ".join(replay("--model", "mine").stdout.split())


def test_hints_are_listed_with_their_call_when_asked():
    stuck = [("", [(f"{n}", "bash", {"command": "make"}, "error: no rule")]) for n in range(8)]
    log = logs.FORMATS["chat list"]([*stuck, ("Ok", [])])
    [hint, *_] = json.loads(replay("--json", log=log).stdout)["runs"][0]["hints"]
    assert (
        f"{hint['rule']}: 1\n    before call {hint['call']}\n" in replay("--hints", log=log).stdout
    )
    assert hint["rule"] not in replay(log=log).stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--strategy", "best"], "head_tail"),
        (["--strength", "2"], "--strength"),
        (["--strength", "nan"], "strength"),
        (["--option", "head_keep_chars=-1"], "head_keep_chars must be a whole number"),
        (["--option", "nonsense=1"], "unknown option"),
        (["--option", "nonsense"], "NAME=VALUE"),
        (["--preamble", "-1"], "--preamble"),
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
