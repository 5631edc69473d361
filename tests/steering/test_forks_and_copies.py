import copy
import gc
import pickle

import pytest
from langgraph.errors import GraphRecursionError
from langgraph.store.memory import InMemoryStore

from tests.monitors.scripts import Stage, healthy, played
from tests.steering.runs import OVERCOMES, STAYS_STUCK, steering
from tests.steering.test_storage import python
from tokenthrift import ReasonBlocksAPI

# Each fork comes while threads of the parent write and read. An alarm ends a child that hangs.
FORKS = """
import os, signal, sys, threading
from tokenthrift import ReasonBlocks

def work(name):
    rb.ab_middleware(experiment_id="x", run_id=name, customer_id="acme").mark_failure()

def read():
    while True:
        rb.api.runs("other")

rb = ReasonBlocks(store=sys.argv[1])
rb.api.add_pattern("Use tabs.")
threading.Thread(target=read, daemon=True).start()
children = []
for n in range(10):
    work(f"parent {n}")
    if not (child := os.fork()):
        signal.alarm(30)
        work(f"child {n}")
        os._exit(not rb.api.close())
    children.append(child)
os._exit(any([os.waitpid(child, 0)[1] for child in children]))
"""
# The child ends last, and knows only that the run has no outcome.
LATE_CHILD = """
import os, sys
from tests.monitors.scripts import healthy, played
from tokenthrift import ReasonBlocks

handle = ReasonBlocks(store=sys.argv[1]).ab_middleware(experiment_id="x")
played(healthy(1), handle)
[run] = handle._run_metrics.find(None, all_are_one=True)
run.is_saved = False  # as in mid run
wait, go = os.pipe()
if os.fork():
    handle.flush_session(outcome_status="success")
    handle.close(30)
    os.write(go, b"!")
    os.wait()
else:
    os.read(wait, 1)
"""


def test_forks_just_after_runs_neither_hang_nor_lose_a_write(store):
    python(FORKS, store)
    assert len(ReasonBlocksAPI(store=store).runs("x")) == 20


def test_a_child_leaves_its_parents_runs_alone(file):
    python(LATE_CHILD, file)
    assert [run["outcome"] for run in ReasonBlocksAPI(store=file).runs("x")] == ["success"]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_of_used_middleware_works_on_the_same_store(file, clone):
    api = ReasonBlocksAPI(store=file)
    original = steering(api, enable_e3=True)
    played(OVERCOMES, original)
    twin = clone(original)
    assert played(STAYS_STUCK, twin).hints() == played(STAYS_STUCK, original).hints()
    with pytest.raises(GraphRecursionError):
        Stage(OVERCOMES + healthy(9), [twin]).run(recursion_limit=14)
    del twin
    gc.collect()
    assert [pattern.seen for pattern in api.patterns(customer_id="acme")] == [2]


def test_a_deep_copy_does_not_copy_a_store_in_memory():
    api = ReasonBlocksAPI(store=InMemoryStore())
    played(OVERCOMES, copy.deepcopy(steering(api)))
    assert len(api.patterns(customer_id="acme")) == 1
