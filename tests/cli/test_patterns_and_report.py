import json
import subprocess
import sys

import pytest

from tests.cli.command import run as command
from tests.monitors.scripts import healthy, played
from tests.support.agent import Scripted, run
from tokenthrift.client import ReasonBlocks


def test_patterns_are_added_listed_and_deleted(tmp_path):
    assert "No patterns" in command("patterns", "list").stdout
    assert not list(tmp_path.iterdir())
    first = command("patterns", "add", "Use [red]tabs\x1b[2J.").stdout.strip()
    lesson = ("--tier", "e1", "--situation", "disk full", "--customer", "a.b")
    command("patterns", "add", "Clean up.", *lesson)
    listed = command("patterns", "list").stdout
    assert all(part in listed for part in (first, "[red]tabs", "when: disk full", "customer 'a.b'"))
    assert "\x1b" not in listed
    [own] = json.loads(command("patterns", "list", "--customer", "a.b", "--json").stdout)
    assert own["guidance"] == "Clean up."
    assert "Deleted 0" in command("patterns", "delete", "--customer", "a").stdout
    assert "Deleted 1" in command("patterns", "delete", "--customer", "a.b").stdout
    assert command("patterns", "delete", first).exit_code == 0
    assert command("patterns", "list", "--json").stdout == "[]\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("patterns", "add", "x", "--tier", "e4"), "tier must be"),
        (("patterns", "add", "x", "--tier", "e2"), "family must be"),
        (("patterns", "add", "x" * 401), "at most 400"),
        (("patterns", "delete"), "give either"),
        (("patterns", "delete", "abc"), "no pattern has"),
        (("patterns", "delete", "--customer", ""), "not blank"),
        (("report", "typo"), "no runs of the experiment 'typo'"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message):
    result = command(*arguments)
    assert result.exit_code == 1
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_the_report_shows_both_arms():
    rb = ReasonBlocks()
    for unit in range(8):
        handle = rb.ab_middleware(experiment_id="trial", unit_id=unit)
        played(healthy(1 if handle.arm == "on" else 3), handle)
        handle.flush_session(outcome_status="success")
    shown = " ".join(command("report", "trial").stdout.split())
    assert "steps 2.0 4.0 -2.0 -2.0 to -2.0" in shown
    assert "too small" in shown
    figures = json.loads(command("report", "trial", "--json", "--output-price", "0").stdout)
    assert figures["differences"]["cost"]["estimate"] == -2 * 485


def test_a_missing_extra_names_its_command_and_breaks_nothing_else():
    with ReasonBlocks().ab_middleware(experiment_id="trial", unit_id="one") as handle:
        run(Scripted(), handle)
    handle.close(timeout=30)
    program = """
import sys
sys.modules.update(dict.fromkeys(["scipy", "anthropic", "openai", "psycopg"]))
from tokenthrift import *
from tokenthrift.cli import main
main(["report", "trial"])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stderr.startswith("error: a report needs the report extra: run `pip install")
