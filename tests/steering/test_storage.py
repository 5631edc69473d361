import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from tests.monitors.scripts import played
from tests.steering.runs import OVERCOMES, STAYS_STUCK, steering
from tokenthrift.client import ReasonBlocksAPI
from tokenthrift.store import Record, Store, StoreError, background, digest, resolved

# It forks once all is imported, and no child waits for its writes: ending must be enough.
FLEET = """
import multiprocessing, sys
import langgraph.store.sqlite, tokenthrift.adapters.langchain.steering
from tokenthrift.client import ReasonBlocks

def work(worker, start):
    rb = ReasonBlocks(store=sys.argv[1])
    start.wait()
    for n in range(200):
        rb.ab_middleware(experiment_id="x", run_id=f"{worker}/{n}").mark_failure()
        if n % 50 == 0:
            rb.api.library.learn(f"{worker}/{n}", (2, "make", "disk full", ["make clean"]), 1)

fork = multiprocessing.get_context("fork")
start = fork.Barrier(8)
for worker in range(8):
    fork.Process(target=work, args=(worker, start)).start()
"""
ENDLESS_WRITER = """
import itertools, sys
from tokenthrift.client import ReasonBlocksAPI
api = ReasonBlocksAPI(store=sys.argv[1])
for n in itertools.count():
    print(api.add_pattern(f"Rule {n}.").id, flush=True)
"""
# A child of its own, since the limit is the process's.
FULL_DISK = """
import resource, sys
from tests.steering.runs import OVERCOMES, advice
from tokenthrift.client import ReasonBlocksAPI
from tokenthrift.store import background
background.RETRY_PAUSES = ()
api = ReasonBlocksAPI(store=sys.argv[1])
api.add_pattern("Kept.")
resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))
advice(api, OVERCOMES)
print(api.stats.lost_writes)
"""


def python(program, store):
    command = [sys.executable, "-c", program, str(store)]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)


def test_eight_processes_writing_200_runs_each_lose_nothing(store):
    python(FLEET, store)
    api = ReasonBlocksAPI(store=store)
    written = {f"{worker}/{n}" for worker in range(8) for n in range(200)}
    assert sorted(run["name"] for run in api.runs("x")) == sorted(map(digest, written))
    assert len(api.patterns(everyone=True)) == 32


def test_a_process_killed_while_writing_leaves_a_store_that_opens(store):
    command = [sys.executable, "-c", ENDLESS_WRITER, store]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
        confirmed = {writer.stdout.readline().strip() for _ in range(25)}
        writer.kill()
    api = ReasonBlocksAPI(store=store)
    confirmed.add(api.add_pattern("Afterwards.").id)
    assert confirmed <= {pattern.id for pattern in api.patterns()}


def test_a_process_that_dies_while_making_the_tables_leaves_a_store_that_opens(file):
    dies = """
import os, sys
from tokenthrift.client import ReasonBlocksAPI
from tokenthrift.store.drivers import _AtomicSetup
def execute(self, sql):
    self.execute(sql)
    if "ADD COLUMN" in sql:
        os._exit(0)
_AtomicSetup.executescript = execute
ReasonBlocksAPI(store=sys.argv[1]).add_pattern("Never stored.")
"""
    python(dies, file)
    api = ReasonBlocksAPI(store=file)
    api.add_pattern("Stored.")
    assert [pattern.guidance for pattern in api.patterns()] == ["Stored."]


def test_a_locked_store_is_counted_and_catches_up(file, caplog):
    api = ReasonBlocksAPI(store=file)
    api.add_pattern("Use tabs.")
    with closing(sqlite3.connect(file, isolation_level=None)) as rival:
        rival.execute("BEGIN EXCLUSIVE")
        stage = played(STAYS_STUCK + OVERCOMES, steering(api, enable_e3=True))
        # One read ran out of time, and the run did not wait for another.
        assert (api.stats.errors, api.stats.writes) == (1, 0)
    assert "did not answer" in caplog.text
    assert (4, "repeated_attempts") in stage.rules()
    assert len(api.patterns(everyone=True)) == 2


def test_a_full_disk_is_logged_and_counted_and_loses_nothing_older(file):
    finished = python(FULL_DISK, file)
    assert finished.stdout == "1\n"
    assert "gave up on 1 write" in finished.stderr
    assert [pattern.guidance for pattern in ReasonBlocksAPI(store=file).patterns()] == ["Kept."]


def test_an_unreachable_server_is_logged_and_counted(caplog, monkeypatch):
    monkeypatch.setattr(background, "RETRY_PAUSES", (0,))
    with socket.socket() as unlistened:
        unlistened.bind(("127.0.0.1", 0))
        port = unlistened.getsockname()[1]
        api = ReasonBlocksAPI(store=f"postgresql://ann:hunter2@127.0.0.1:{port}/db")
        assert played(OVERCOMES, steering(api, enable_e3=True)).rules() == [(0, "e3")]
        with pytest.raises(StoreError, match="cannot use the store"):
            api.patterns()
    assert (api.stats.errors, api.stats.lost_writes) == (3, 1)
    assert "cannot use the store" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("password", ["open%sesame", "open sesame", "open%00sesame"])
def test_a_badly_escaped_password_is_not_quoted(password):
    with pytest.raises(StoreError, match="ProgrammingError") as raised:
        ReasonBlocksAPI(store=f"postgresql://ann:{password}@127.0.0.1:x/db").patterns()
    assert "sesame" not in str(raised.value)


def test_records_are_put_found_deleted_and_expired(store):
    kept, other = Record(("a", "b"), "k", {"n": "1"}, 3600), Record(("a", "c"), "k", {"n": "2"})
    with Store(resolved(store)).opened() as connection:
        connection.put([kept, other, Record(("a", "b"), "old", {"n": "1"}, -5)])
        connection.delete_expired()
        assert [one.namespace for one in connection.under("a", where={"n": "1"})] == [("a", "b")]
        connection.delete([other])
        assert [connection.get(*one[:2]) for one in (kept, other)] == [{"n": "1"}, None]


def test_the_store_package_imports_no_framework_and_no_policy():
    loaded = python("import sys, tokenthrift.store; print(*sys.modules)", "").stdout.split()
    assert not [name for name in loaded if name.startswith(("lang", "tokenthrift.steering"))]


def test_a_file_that_is_no_database_is_left_as_it_is(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("My notes. " * 50)
    with pytest.raises(StoreError, match=r"notes\.txt"):
        ReasonBlocksAPI(store=notes).add_pattern("Use tabs.")
    assert notes.read_text() == "My notes. " * 50


def test_the_queue_is_bounded(file, monkeypatch):
    monkeypatch.setattr(background, "MAX_QUEUED_WRITES", 3)
    api, release = ReasonBlocksAPI(store=file), threading.Event()
    for _ in range(5):
        api.background.write(lambda store: release.wait(10))
    release.set()
    assert api.close()
    assert (api.stats.writes, api.stats.lost_writes) == (3, 2)


def test_where_the_store_is_by_default(monkeypatch, tmp_path):
    monkeypatch.setenv("TOKENTHRIFT_STORE", str(tmp_path / "mine.db"))
    assert resolved(None) == tmp_path / "mine.db"
    monkeypatch.delenv("TOKENTHRIFT_STORE")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    assert resolved(None).is_relative_to(tmp_path)


@pytest.mark.parametrize("location", ["mysql://ann:hunter2@host/db", 5])
def test_a_bad_store_is_refused_without_its_password(location):
    with pytest.raises((TypeError, ValueError), match="store must be") as raised:
        ReasonBlocksAPI(store=location)
    assert "hunter2" not in str(raised.value)


def test_a_missing_extra_names_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "langgraph.store.postgres", None)
    with pytest.raises(ImportError, match=r"pip install '\.\[postgres\]'"):
        ReasonBlocksAPI(store="postgresql:///unused")
