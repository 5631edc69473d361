import asyncio
import math
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.store.memory import InMemoryStore

from tests.monitors.scripts import (
    FAILING_MAKE,
    FAILING_TESTS,
    SUBMIT,
    TASK,
    ScriptedModel,
    Stage,
    edit,
    healthy,
    played,
    read,
    sh,
    word,
)
from tests.steering.runs import OVERCOMES, STAYS_STUCK, advice, steering
from tokenthrift import GeneralMonitorMiddleware
from tokenthrift.client import ReasonBlocks, ReasonBlocksAPI
from tokenthrift.config import ReasonBlocksConfig, build_middleware
from tokenthrift.fsm import DifficultyFSM
from tokenthrift.state import TraceStateManager


class WatchedStore(InMemoryStore):
    def __init__(self):
        super().__init__()
        self.uses, self.answers = 0, threading.Event()
        self.answers.set()

    def batch(self, ops):
        self.uses += 1
        self.answers.wait(10)
        return super().batch(ops)


@pytest.fixture
def api():
    return ReasonBlocksAPI(store=WatchedStore())


def claims(count):
    """Each claim of success is about another failure, and is followed by a quiet step."""
    failures = [sh("pytest", f"FAILED {word(n)}", 1) for n in range(count)]
    return [[failure, read(word(n), "The tests pass.")] for n, failure in enumerate(failures)]


def test_the_step_score_follows_its_formula():
    def logistic(raw):
        return pytest.approx(1 / (1 + math.exp(-6 * (raw - 0.5))))

    score = ReasonBlocks.score_step
    assert score("") == score(" \n") == 0.5
    assert score("go " * 500) == logistic(0.25)
    assert score("maybe perhaps") == logistic(0.30 + 0.25 * 2 / 500)
    assert score("error failed") == logistic(0.25 + 0.25 * 2 / 500)
    assert score("a.py " * 10) == logistic(0.20 + 0.25 * 10 / 500)
    assert score("maybe error a.py " * 100_000) == logistic(1)


def test_the_state_machine_moves_by_windows_and_returns_by_a_margin():
    fsm, state, scores = DifficultyFSM(), "INIT", []
    for score, times, before, after in [
        (0.1, 6, "NORMAL", "FAST"),
        (0.3, 2, "FAST", "FAST"),
        (0.31, 1, "FAST", "NORMAL"),
        (0.7, 5, "NORMAL", "SLOW"),
        (0.9, 35, "SLOW", "SKIP"),
        (0.8, 2, "SKIP", "SKIP"),
        (0.5, 1, "SKIP", "SLOW"),
        (0.49, 1, "SLOW", "NORMAL"),
    ]:
        for _ in range(times):
            scores.append(score)
            previous, state = state, fsm.transition(state, score, scores)
        assert (previous, state) == (before, after)


def test_a_state_is_routed_to_its_model(file):
    script = healthy(4, thought="Next.")
    cheap = ScriptedModel(scripts={TASK: script}, requests=defaultdict(list))
    rb = ReasonBlocks(store=file, fsm_thresholds={"fast_window": 3}, model_routing={"FAST": cheap})
    stage = played(script, rb.middleware())
    assert (len(stage.requests[TASK]), len(cheap.requests[TASK])) == (3, 2)


def test_a_state_manager_shows_the_run(api):
    manager = TraceStateManager(token_budget=10_200)
    options = {"score_fn": lambda _: 0.7, "fsm": DifficultyFSM(slow_window=2)}
    played(
        healthy(4), *build_middleware(ReasonBlocksConfig(), api, state_manager=manager, **options)
    )
    assert (manager.current_state, manager.get_budget_used()) == ("SLOW", 0.5)
    assert manager.get_difficulty_history(2) == [0.7, 0.7]


@pytest.mark.parametrize(("score", "least_apart"), [(0.1, 5), (0.5, 3), (0.7, 2)])
def test_hints_are_at_most_five_and_spaced_by_the_state(api, score, least_apart):
    script = healthy(6) + [step for pair in claims(20) for step in pair]
    calls = [call for call, _ in played(script, steering(api, score_fn=lambda _: score)).rules()]
    assert len(calls) == 5
    assert least_apart <= min(map(int.__sub__, calls[1:], calls)) <= least_apart + 1


def test_weights_choose_what_steers_and_how_soon(api, caplog):
    def rules(script, **fields):
        return played(script, steering(api, **fields)).rules()

    loop = [FAILING_MAKE] * 6
    assert rules(loop) == [(4, "repeated_attempts")]
    assert rules(loop, monitor_weights={"streak": 0.5}) == [(3, "repeated_attempts")]
    assert rules(loop, monitor_weights={"semantic_loop": -1, "typo": 1}) == []
    assert "dropped 'typo'" in caplog.text
    doubts = healthy(8, thought="Maybe.")
    assert (rules(doubts), rules(doubts, monitor_weights={"hedge": 0.1})) == ([], [(6, "hedge")])


def test_the_profile_decides_which_problem_comes_first(api):
    script = [FAILING_TESTS] * 3 + [FAILING_TESTS._replace(thought="All tests pass.")]
    for profile, rule in (("qa", "claim_contradiction"), ("pr_review", "repeated_attempts")):
        assert played(script, steering(api, monitor_task_profile=profile)).rules() == [(4, rule)]


@pytest.mark.parametrize("order", [1, -1])
def test_with_the_general_monitor_one_problem_gets_one_hint(api, order):
    stack = [steering(api), GeneralMonitorMiddleware()][::order]
    stage = played([*[FAILING_MAKE] * 20, edit("a"), SUBMIT], *stack)
    assert stage.rules() == [(4, "repeated_attempts"), (22, "verification_skip")]
    assert stage.only_grows()


def test_steering_does_not_warn_after_a_submission(api):
    assert played([edit("a"), SUBMIT], steering(api)).rules() == []


def test_healthy_steps_do_no_io(api):
    middleware = steering(api, enable_e3=True, enable_e1=False)
    played([], middleware)
    store = api.background.store.place
    before = store.uses
    played(healthy(20), steering(api, enable_e3=True, enable_e1=False))
    assert store.uses == before > 0


async def test_a_slow_store_does_not_hold_the_event_loop(api):
    store = api.background.store.place
    api.add_pattern("Use tabs.")
    store.answers.clear()
    uses = store.uses
    stage = Stage(healthy(1), [steering(api, enable_e3=True)])
    run = asyncio.create_task(stage.agent.ainvoke({"messages": [TASK]}))
    while store.uses == uses:
        await asyncio.sleep(0.001)
    store.answers.set()
    await run
    assert "Use tabs." in stage.hints()[0][2]


def test_one_stack_serves_many_runs_at_once(api):
    advice(api, OVERCOMES)
    scripts = {f"task {n}": healthy(n) + STAYS_STUCK for n in range(8)}
    stack = build_middleware(
        ReasonBlocksConfig(enable_general_monitor=True, customer_id="acme"), api
    )
    stage = Stage(scripts, stack)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda task: stage.run(task, configurable={"run_id": task}), scripts))
    with pytest.raises(ValueError, match="run_id"):
        stack[0].flush_session(outcome_status="success")
    for n, task in enumerate(scripts):
        assert stage.rules(task)[:2] == [(0, "e3"), (n + 3, "e1")]
        assert stage.only_grows(task)
        stack[0].flush_session(outcome_status="success", run_id=task)
    steps = {task: run["steps"] for task in scripts for run in api.runs(run_id=task)}
    assert steps == {task: len(script) + 1 for task, script in scripts.items()}


def test_a_score_fn_that_fails_is_counted_and_the_run_goes_on(api):
    middleware = steering(api, score_fn=lambda _: math.nan)
    assert played(healthy(2), middleware).messages[-1].text == "Done."
    assert middleware.stats.errors == 2
