"""How the stack gets on with what stands before and after it."""

import pytest
from langchain.agents.middleware import wrap_model_call
from langchain_core.caches import InMemoryCache
from langchain_core.globals import set_llm_cache
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from tests.monitors.scripts import FAILING_MAKE, TASK, Stage, healthy, is_hint, played, sh
from tests.steering.runs import steering
from tests.support.agent import Scripted, history, run, sent
from tests.support.claude import Claude, blocks_of, rewrites
from tokenthrift import (
    GeneralMonitorMiddleware,
    ReasonBlocksAPI,
    ReasonBlocksConfig,
    TokenSavingMiddleware,
    build_middleware,
)
from tokenthrift.core.record import STANDING, Hint


@pytest.fixture
def api(file):
    return ReasonBlocksAPI(store=file)


def stack(api):
    return build_middleware(ReasonBlocksConfig(enable_general_monitor=True), api)


@pytest.mark.parametrize("hinter", [steering, lambda api: GeneralMonitorMiddleware()])
def test_what_outer_middleware_masks_is_not_quoted(api, hinter):
    @wrap_model_call
    def mask(request, handler):
        masked = [
            type(message).model_validate_json(message.model_dump_json().replace("sesame", "***"))
            for message in request.messages
        ]
        return handler(request.override(messages=masked))

    stage = played([sh("unlock sesame", "Error: sesame is wrong", 1)] * 5, mask, hinter(api))
    [(_, _, text)] = stage.hints()
    assert "`unlock ***`" in text
    assert "sesame" not in text + repr(stage.requests)


def test_a_note_from_outer_middleware_starts_no_run(api):
    @wrap_model_call
    def remind(request, handler):
        return handler(request.override(messages=[*request.messages, HumanMessage("Be brief.")]))

    middleware = steering(api)
    played([FAILING_MAKE] * 5, remind, middleware)
    middleware.mark_failure()
    assert middleware.stats.by_rule == {"repeated_attempts": 1}
    assert [run["steps"] for run in api.runs()] == [6]


def test_no_hint_message_is_in_two_requests(api):
    requests = played([FAILING_MAKE] * 6, *stack(api)).requests[TASK]
    hints = [message for request in requests for message in request if is_hint(message)]
    assert len(set(map(id, hints))) == len(hints) == 7 + 3


@pytest.mark.parametrize("order", [1, -1])
def test_the_question_stays_the_last_user_message_as_the_rules_change(api, order):
    stage = Stage([*healthy(2), "More.", *healthy(2, 2)], stack(api)[::order])
    first = stage.agent.invoke({"messages": TASK})["messages"]
    api.add_pattern("Use tabs.")
    stage.agent.invoke({"messages": [*first, "More."]})
    asked = [[m.text for m in request if m.type == "human"][-1] for request in stage.requests[TASK]]
    assert asked == [TASK] * 3 + ["More."] * 3
    assert stage.rules() == [(0, "e3"), (3, "e3")]
    assert stage.only_grows()


@pytest.mark.parametrize("order", [1, -1])
def test_new_rules_keep_the_cache_and_bound_thinking(api, serve, order):
    claude, middleware = serve(Claude(2, checks=True, sizes=(500,))), stack(api)[::order]
    first = run(claude.chat(), *middleware, system_prompt="Be careful.")
    api.add_pattern("Use tabs.")
    claude.steps = 4
    run(claude.chat(), *middleware, messages=[*first, "More."], system_prompt="Be careful.")
    assert (claude.refusals, rewrites(claude.bodies)) == ([], [])
    last = blocks_of(claude.bodies[-1])
    assert sum(block.kind == "thinking" for block in last) == 5
    assert sum("Use tabs." in block.text for block in last) == 1


def test_a_run_that_is_joined_late_keeps_its_prefix(api):
    assert not any(map(is_hint, sent(steering(api, enable_e3=True), history(2))))


@pytest.mark.parametrize(("source", "place"), [(STANDING, 1), ("steering", 2)])
def test_recorded_rules_stay_where_they_were_sent(source, place):
    record = {"tokenthrift": {"v": 1, "hints": [Hint(source, "e3", "Rules.")._asdict()]}}
    saved = [SystemMessage("S"), HumanMessage("Q"), AIMessage("A", response_metadata=record)]
    for stack in ([TokenSavingMiddleware()], [GeneralMonitorMiddleware(), TokenSavingMiddleware()]):
        model = Scripted()
        run(model, *stack, messages=[*saved, HumanMessage("More.")])
        texts = [message.text for message in model.requests[0]]
        assert (texts.index("Rules."), texts.count("Rules.")) == (place, 1)


@pytest.mark.parametrize("is_global", [False, True])
def test_the_llm_cache_answers_a_repeat_and_each_run_is_still_counted(api, is_global, request):
    cache, middleware, question = InMemoryCache(), stack(api), HumanMessage("Read.")
    if is_global:
        set_llm_cache(cache)
        request.addfinalizer(lambda: set_llm_cache(None))
    for _ in range(5):  # a reply from the cache differs from the first, so each repeat gains a step
        model = Scripted(steps=2, cache=None if is_global else cache)
        run(model, *middleware, messages=[question])
        middleware[0].flush_session(outcome_status="success")
    assert model.requests == []
    assert [run["steps"] for run in api.runs()] == [3] * 5
