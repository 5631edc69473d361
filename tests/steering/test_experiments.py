import gc
import hashlib
import random

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_model_call
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.types import Command

from tests.monitors.scripts import SUBMIT, TASK, Stage, healthy, played
from tests.steering.runs import OVERCOMES, STAYS_STUCK
from tokenthrift import ReasonBlocksConfig, TraceStateManager, build_middleware
from tokenthrift.client import ReasonBlocks
from tokenthrift.core.prices import Prices
from tokenthrift.formats.langchain import LANGCHAIN_MESSAGES
from tokenthrift.steering import assign_arm
from tokenthrift.steering.report import METRICS, build_report
from tokenthrift.steering.runs import RecentRuns, Totals


@pytest.fixture
def rb(file):
    return ReasonBlocks(store=file)


def run(arm, unit, outcome="success", steps=1, **rest):
    zeros = dict.fromkeys((*METRICS, "input_cost", "unmetered_steps"), 0)
    given = {"arm": arm, "unit": unit, "outcome": outcome, "steps": steps}
    return {**zeros, "on_fraction": 0.5, "models": ["a"], **given, **rest}


def test_the_arm_follows_the_published_hash():
    for unit in range(200):
        point = int(hashlib.sha256(f"trial:{unit}".encode()).hexdigest()[:16], 16) / 2**64
        assert assign_arm("trial", unit, on_fraction=0.3) == ("on" if point < 0.3 else "off")
    with pytest.raises(ValueError, match="on_fraction"):
        assign_arm("trial", 1, on_fraction=50)


def test_the_off_arm_sends_the_request_untouched_and_learns_nothing(rb):
    handle = rb.ab_middleware(experiment_id="x", on_fraction=0)
    sent = [
        [[(m.type, m.content) for m in request] for request in stage.requests[TASK]]
        for stage in (played(STAYS_STUCK + OVERCOMES, *stack) for stack in ([handle], []))
    ]
    assert (handle.arm, rb.middleware().arm) == ("off", "")
    assert sent[0] == sent[1]
    assert rb.api.patterns() == []


@pytest.mark.parametrize("on_fraction", [0, 1])
def test_both_arms_record_steps_tokens_cache_use_and_cost(store, on_fraction):
    rb = ReasonBlocks(store=store)
    labels = {"agent_name": "coder", "metadata": {"api_key": "abc", "note": "\0"}}
    with rb.ab_middleware(experiment_id="x", on_fraction=on_fraction, **labels) as handle:
        played(healthy(1), handle)
        handle.flush_session(outcome_status="success")
    [stored] = rb.api.runs("x")
    assert stored["labels"] == {"agent_name": "coder", "api_key": "...", "note": ""}
    arm = getattr(rb.api.report("x"), handle.arm)
    assert (arm.units, arm.success_rate) == (1, 1)
    assert list(arm.means.values()) == [2, 2000, 40, 1200, 200, 2 * (300 + 60 + 125 + 5 * 20)]


def test_an_outcome_that_was_never_given_is_unknown(rb):
    with rb.ab_middleware(experiment_id="x") as handle:
        played(healthy(1), handle)
    handle.flush_session()
    assert [run["outcome"] for run in rb.api.runs("x")] == ["unknown"]
    with pytest.raises(ValueError, match="outcome_status"):
        handle.flush_session(outcome_status="passed")


def test_an_exception_is_a_failure_unless_the_outcome_was_given(rb):
    with pytest.raises(GraphRecursionError), rb.ab_middleware(experiment_id="x") as handle:
        Stage(healthy(9), [handle]).run(recursion_limit=6)
    with pytest.raises(KeyError), rb.ab_middleware(experiment_id="x"):
        raise KeyError
    graded = rb.ab_middleware(experiment_id="x")
    graded.flush_session(outcome_status="success")
    with pytest.raises(KeyError), graded:
        raise KeyError
    runs = [(run["outcome"], run["steps"]) for run in rb.api.runs("x")]
    assert runs == [("failure", 3), ("failure", 0), ("success", 0)]


def test_a_run_with_no_last_reply_counts_once_its_handle_is_gone(rb):
    played(healthy(1), rb.ab_middleware(experiment_id="x"), direct=["bash"])
    gc.collect()
    assert [run["steps"] for run in rb.api.runs("x")] == [1]


def test_a_resumed_run_is_one_run_with_all_its_steps(rb):
    options = {"experiment_id": "x", "unit_id": 7}
    messages = played(healthy(4), rb.ab_middleware(**options)).messages
    Stage(healthy(6), [rb.ab_middleware(**options)]).agent.invoke({"messages": messages[:5]})
    assert [run["steps"] for run in rb.api.runs("x")] == [7]


def outcomes(runs):
    return [(run["steps"], run["outcome"]) for run in runs]


def test_a_thread_names_its_run_beside_a_state_manager(rb):
    stack = build_middleware(ReasonBlocksConfig(), rb.api, state_manager=TraceStateManager())
    Stage(healthy(2), stack).run(configurable={"thread_id": "t"})
    stack[0].flush_session(outcome_status="success", run_id="t")
    assert outcomes(rb.api.runs(run_id="t")) == [(3, "success")]
    assert rb.api.runs(run_id="other") == []


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("names", [{"run_id": "r"}, {"unit_id": 7}, {"run_id": "r", "unit_id": 7}])
def test_an_outcome_from_a_new_handle_reaches_the_run(store, names, restarts):
    rb = ReasonBlocks(store=store)
    played(healthy(2), rb.ab_middleware(experiment_id="x", **names))
    played(healthy(1), rb.ab_middleware(experiment_id="x", run_id="other"))
    if restarts:
        rb.api.recent_runs = RecentRuns()
    rb.ab_middleware(experiment_id="x", **names).flush_session(outcome_status="success")
    assert outcomes(rb.api.runs("x")) == [(3, "success"), (2, "unknown")]


def test_a_new_handle_finds_a_run_outside_any_experiment(rb):
    played(healthy(2), rb.middleware(run_id="r"))
    rb.middleware(run_id="r").mark_failure()
    assert outcomes(rb.api.runs()) == [(3, "failure")]


def test_a_units_next_run_leaves_the_last_outcome_alone(rb):
    with rb.ab_middleware(experiment_id="x", unit_id=7) as handle:
        played(healthy(2), handle)
        handle.flush_session(outcome_status="success")
    rb.ab_middleware(experiment_id="x", unit_id=7).mark_failure()
    assert outcomes(rb.api.runs("x")) == [(3, "success"), (0, "failure")]


@pytest.mark.parametrize(("direct", "steps"), [(["submit"], 1), ([], 2)])
def test_a_run_that_waited_for_approval_is_one_run(rb, direct, steps):
    saver, config, handles = InMemorySaver(), {"configurable": {"thread_id": "t"}}, []
    for given in ({"messages": TASK}, Command(resume={"decisions": [{"type": "approve"}]})):
        handles.append(rb.ab_middleware(experiment_id="x", unit_id=7))
        stack = [handles[-1], HumanInTheLoopMiddleware({"submit": True})]
        Stage([SUBMIT], stack, direct, checkpointer=saver).agent.invoke(given, config)
    handles[1].flush_session(outcome_status="success")
    handles[0].close()
    assert outcomes(rb.api.runs("x")) == [(steps, "success")]


def test_a_reply_from_langchains_cache_is_unmetered():
    totals = Totals()
    cached = AIMessage("Done.").model_copy(update={"usage_metadata": {"total_cost": 0}})
    totals.add(LANGCHAIN_MESSAGES.usage(cached), Prices())
    assert (totals.steps, totals.unmetered_steps) == (1, 1)


def test_a_retried_first_call_is_one_run_and_two_equal_tasks_are_two(rb):
    @wrap_model_call
    def twice(request, handler):
        handler(request)
        return handler(request)

    handle = rb.ab_middleware(experiment_id="x")
    for _ in range(2):
        played(healthy(1), twice, handle)
    assert [run["steps"] for run in rb.api.runs("x")] == [4, 4]


def test_a_summary_in_mid_run_loses_no_tokens(rb):
    handle = rb.ab_middleware(experiment_id="x")
    messages = played(healthy(4), handle).messages
    Stage(healthy(1), [handle]).agent.invoke({"messages": [HumanMessage(TASK), *messages[7:9]]})
    assert [run["steps"] for run in rb.api.runs("x")] == [6]


def test_the_runs_of_a_unit_are_added_up():
    runs = [run("on", 1, "failure", 3), run("on", 1, "success", 4), run("on", 2, "unknown", 1)]
    report = build_report("x", runs, 5)
    assert (report.on.units, report.on.runs, report.on.unknown) == (2, 3, 1)
    assert (report.on.success_rate, report.on.means["steps"]) == (1, 4)
    assert report.differences == {}
    assert "too small" in report.warnings[0]


def test_the_success_interval_is_newcombes():
    # His own worked example: 56 of 70 against 48 of 80.
    runs = [run("on", n, "success" if n < 56 else "failure") for n in range(70)]
    runs += [run("off", n, "success" if n < 48 else "failure") for n in range(80)]
    report = build_report("x", runs, 5)
    change = report.differences["success_rate"]
    assert (change.low, change.high) == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert report.warnings == []


def test_the_interval_of_a_mean_covers_the_truth_95_times_in_100():
    rng, covered = random.Random(3), 0
    for _ in range(200):
        runs = [run("on", n, "unknown", rng.gauss(20, 9)) for n in range(12)]
        runs += [run("off", n, "unknown", rng.gauss(25, 3)) for n in range(20)]
        change = build_report("x", runs, 5).differences["steps"]
        covered += change.low <= -5 <= change.high
    assert 182 <= covered <= 197


def test_lopsided_arms_fail_the_sample_ratio_check():
    runs = [run("on", n) for n in range(40)] + [run("off", n) for n in range(90)]
    report = build_report("x", runs, 5)
    assert report.sample_ratio_p < 0.001
    assert "do not fit on_fraction" in report.warnings[0]
