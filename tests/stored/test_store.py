"""A store that a release has written opens whole. Never regenerate these files.

store-v1.sql is the dump of a file that 0.1.0 wrote, and store-v1.json what 0.1.0 read from it.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.monitors.scripts import FAILING_MAKE
from tests.steering.runs import STAYS_STUCK, advice
from tokenthrift import ReasonBlocks

FILES = Path(__file__).parent


@pytest.fixture
def rb(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as connection:
        connection.executescript((FILES / "store-v1.sql").read_text())
    return ReasonBlocks(store=tmp_path / "store.sqlite")


def test_version_1_reads_as_it_did(rb):
    assert json.loads((FILES / "store-v1.json").read_text()) == {
        "patterns": [pattern._asdict() for pattern in rb.api.patterns(everyone=True)],
        "trial": rb.api.runs("trial"),
        "other": rb.api.runs(),
    }
    report = rb.api.report("trial")
    assert (report.on.successes, report.on.unknown, report.off.failures) == (1, 1, 1)


def test_its_patterns_are_sent_but_for_the_lessons_of_the_global_scope(rb):
    told = advice(rb.api, STAYS_STUCK * 2, customer_id="acme", enable_e3=True)
    assert all(part in told for part in ("tabs", "français", "the venv", "pip install pyyaml"))
    assert "pyyaml" not in advice(rb.api, customer_id=None)
    assert "Declare it first." in advice(rb.api, [FAILING_MAKE] * 5, customer_id=None)


def test_its_records_can_be_concluded_and_deleted(rb):
    rb.ab_middleware(experiment_id="trial", unit_id="three", run_id="run-three").mark_failure()
    [run] = rb.api.runs("trial", run_id="run-three")
    assert (run["steps"], run["outcome"]) == (2, "failure")
    [learned] = [pattern for pattern in rb.api.patterns() if pattern.remedy]
    assert rb.api.delete_pattern(learned.id)
    assert rb.api.delete_customer("acme") == 4
    assert len(rb.api.patterns(everyone=True)) == 3
