"""After a customer is deleted, nothing more is written of the runs that had begun."""

import pytest
from langchain_core.language_models import FakeListChatModel
from langgraph.errors import GraphRecursionError

from tests.cli.command import run as command
from tests.monitors.scripts import Stage, healthy, played
from tests.steering.runs import OVERCOMES, advice, steering
from tokenthrift import ReasonBlocks, ReasonBlocksAPI
from tokenthrift.steering import records
from tokenthrift.steering.runs import RecentRuns
from tokenthrift.store import Connection


def stored(api):
    return api.patterns(everyone=True) + api.runs()


def test_a_run_in_progress_writes_nothing_and_a_later_one_does(store):
    api = ReasonBlocksAPI(store=store)
    middleware = steering(api)
    with pytest.raises(GraphRecursionError):
        Stage(OVERCOMES + healthy(9), [middleware]).run(recursion_limit=14)
    assert command("patterns", "delete", "--customer", "acme", "--store", store).exit_code == 0
    middleware.mark_failure()
    assert stored(api) == []
    played(OVERCOMES, middleware)
    middleware.mark_failure()
    assert len(stored(api)) == 2


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_run_that_another_process_resumes_is_as_old_as_its_first_call(file, is_deleted):
    api = ReasonBlocksAPI(store=file)
    api.delete_customer("acme")
    paused = played(OVERCOMES, steering(api, enable_distillation=False)).messages[:-1]
    api.delete_customer("acme" if is_deleted else "globex")
    api.recent_runs = RecentRuns()
    Stage(OVERCOMES, [steering(api)]).agent.invoke({"messages": paused})
    assert len(stored(api)) == (not is_deleted)


def test_a_late_outcome_does_not_bring_a_run_back(file):
    rb = ReasonBlocks(store=file)
    played(healthy(1), rb.middleware(customer_id="acme", run_id="r"))
    rb.api.delete_customer("acme")
    rb.middleware(customer_id="acme", run_id="r").mark_failure()
    assert stored(rb.api) == []


def test_a_deletion_while_a_lesson_is_worded_holds(file):
    class Deleting(FakeListChatModel):
        def _call(self, *args, **kwargs):
            with api.background.store.opened() as connection:
                records.delete_customer(connection, "acme")
            return "Install it."

    api = ReasonBlocksAPI(store=file, distillation_model=Deleting(responses=[]))
    advice(api, OVERCOMES)
    assert (stored(api), api.stats.writes) == ([], 1)


def test_a_write_that_just_misses_a_deletion_is_undone(file, monkeypatch):
    def delete_first(connection, batch):
        monkeypatch.setattr(Connection, "put", put)
        records.delete_customer(connection, "acme")
        put(connection, batch)

    api, put = ReasonBlocksAPI(store=file), Connection.put
    monkeypatch.setattr(Connection, "put", delete_first)
    advice(api, OVERCOMES)
    assert (stored(api), api.stats.writes) == ([], 1)
