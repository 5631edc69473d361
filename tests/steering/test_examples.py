"""The ways of wiring the stack that programs written for ReasonBlocks use."""

import pytest

from tests.monitors.scripts import FAILING_MAKE, SUBMIT, TASK, Step, edit, played, word
from tokenthrift import GeneralMonitorMiddleware, TokenSavingMiddleware
from tokenthrift.client import ReasonBlocks

SCRIPT = [Step("cat", {"n": n}, f"{word(n)} " * 4000) for n in range(6)] + [FAILING_MAKE] * 5


def is_compressed(stage):
    return any("chars truncated" in message.text for message in stage.requests[TASK][-1])


@pytest.fixture
def rb(file):
    return ReasonBlocks(api_key="rb_live_unused", store=file)


def test_a_handle_with_token_saving(rb):
    stage = played(SCRIPT, rb.middleware(agent_name="coder"), TokenSavingMiddleware())
    assert stage.rules() == [(0, "e3"), (10, "repeated_attempts")]
    assert is_compressed(stage)


def test_a_handle_with_the_monitor_and_token_saving(rb):
    monitor = GeneralMonitorMiddleware(
        max_tool_calls=50,
        pack="v1",
        verify_tools=frozenset({"ci"}),
        submit_tools=frozenset({"submit"}),
    )
    stage = played([*SCRIPT, edit("a"), SUBMIT], rb.middleware(), monitor, TokenSavingMiddleware())
    assert [rule for _, rule in stage.rules()] == ["e3", "repeated_attempts", "verification_skip"]
    assert is_compressed(stage)


def test_an_experiment_treats_only_its_on_arm(rb):
    treated = set()
    for unit in range(6):
        handle = rb.ab_middleware(experiment_id="trial", unit_id=unit, org_id="acme")
        treatment = [GeneralMonitorMiddleware(), TokenSavingMiddleware()] * (handle.arm == "on")
        stage = played(SCRIPT, handle, *treatment)
        treated.add((handle.arm, is_compressed(stage), bool(stage.hints())))
    assert treated == {("on", True, True), ("off", False, False)}
    assert len(rb.api.runs("trial")) == 6


def test_without_patterns_a_handle_only_steers(file):
    handle = ReasonBlocks(store=file, e_traces_enabled=False, token_budget=24_480).middleware()
    [(_, rule, text)] = played(SCRIPT, handle).hints()
    assert (rule, text.count("\n")) == ("repeated_attempts", 0)
    assert handle.state_manager.get_budget_used() == 0.5
