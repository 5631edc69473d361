"""Bound thinking, restarts and other people's edits, against a provider that checks signatures."""

import json
import subprocess
import sys

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, wrap_model_call
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware as Caching
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.checkpoint.sqlite import SqliteSaver

from tests.support.agent import TASK, Scripted, read, run
from tests.support.claude import Claude, blocks_of, rewrites
from tokenthrift import TokenSavingMiddleware


def thinking(body):
    return [block.text for block in blocks_of(body) if block.kind == "thinking"]


@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize("strategy", ["head_tail", "digest"])
def test_a_batch_leaves_out_exactly_the_thinking_that_it_invalidates(serve, cached, strategy):
    claude, ours = (
        serve(Claude(45, checks=True, read=0.05)),
        TokenSavingMiddleware(strategy=strategy),
    )
    run(claude.chat(), ours, *[Caching()] * cached)
    batches = rewrites(claude.bodies)
    assert claude.refusals == []
    assert 0 < len(batches) == ours.stats.thinking_resets <= 3
    assert ours.stats.thinking_tokens_dropped > 0
    for call in batches:
        old, new = (blocks_of(body) for body in claude.bodies[call - 1 : call + 1])
        first = next(at for at, block in enumerate(old) if block.text != new[at].text)
        assert old[first].kind == "tool_result"
        assert thinking(claude.bodies[call]) == [
            b.text for b in old[:first] if b.kind == "thinking"
        ]


@pytest.mark.parametrize("output_version", ["v0", "v1"])
async def test_it_holds_when_replies_are_streamed(serve, output_version):
    claude = serve(Claude(14, checks=True, sizes=(20_000,)))
    model = claude.chat(output_version=output_version)
    agent = create_agent(model, [read], middleware=[TokenSavingMiddleware(), Caching()])
    async for _ in agent.astream(TASK, stream_mode="messages"):
        pass
    assert claude.bodies[0]["stream"]
    assert claude.refusals == []
    assert rewrites(claude.bodies)
    assert thinking(claude.bodies[-1])


def test_a_model_that_does_not_check_keeps_all_its_thinking(serve):
    claude = serve(Claude(10, thinks=True))
    run(claude.chat(), TokenSavingMiddleware())
    assert rewrites(claude.bodies)
    assert [len(thinking(body)) for body in claude.bodies] == list(range(11))


def test_routing_between_checking_and_other_models_is_never_refused(serve):
    strict, lax = serve(Claude(30, checks=True)), serve(Claude(30, thinks=True))
    other = lax.chat()

    @wrap_model_call
    def route(request, handler):
        return handler(
            request.override(model=other) if len(request.messages) % 14 == 9 else request
        )

    run(strict.chat(), route, TokenSavingMiddleware())
    assert strict.refusals == []
    assert all("thinking" in json.dumps(body["messages"][-2]) for body in lax.bodies)


def rewords_the_task(from_message, every=False):
    @wrap_model_call
    def reword(request, handler):
        count = len(request.messages)
        if count >= from_message:
            task = HumanMessage(f"Read on, {count if every else 'please'}.")
            request = request.override(messages=[task, *request.messages[1:]])
        return handler(request)

    return reword


@pytest.mark.parametrize("model", ["claude-sonnet-5-6", "house-alias"])
def test_an_edit_after_us_is_recovered_from_once_and_reported(serve, caplog, model):
    claude, ours = (
        serve(Claude(25, checks=True, sizes=(300,) * 8 + (6000,) * 17)),
        TokenSavingMiddleware(),
    )
    run(claude.chat(model), ours, rewords_the_task(9))
    assert len(claude.refusals) == ours.stats.thinking_recoveries == 1
    assert "refused the earlier thinking" in caplog.text
    assert len(thinking(claude.bodies[7])) == 3


def test_an_edit_after_us_on_every_call_is_not_refused_every_call(serve):
    claude = serve(Claude(15, checks=True))
    run(claude.chat(), TokenSavingMiddleware(), rewords_the_task(5, every=True))
    assert len(claude.refusals) == 2


@pytest.mark.parametrize("change", ["task", "result", "system", "tools"])
def test_an_edit_before_us_is_noticed_before_the_provider_does(serve, change):
    @wrap_model_call
    def edit(request, handler):
        messages = list(request.messages)
        if len(messages) < 9:
            return handler(request)
        at = 0 if change == "task" else 4
        messages[at] = messages[at].model_copy(update={"content": "cleared"})
        changes = {
            "system": {"system_message": SystemMessage("Be brief.")},
            "tools": {"tools": [read.model_copy(update={"description": "Read more."})]},
        }
        return handler(request.override(**changes.get(change, {"messages": messages})))

    claude = serve(Claude(10, checks=True, sizes=(300,)))
    run(claude.chat(), edit, TokenSavingMiddleware())
    assert claude.refusals == []
    assert len(thinking(claude.bodies[-1])) == 6 + 2 * (change == "result")


def test_a_system_prompt_that_changes_at_the_second_call_is_noticed(serve):
    @wrap_model_call
    def instruct(request, handler):
        text = "Begin." if len(request.messages) == 1 else "Go on."
        return handler(request.override(system_message=SystemMessage(text)))

    claude = serve(Claude(4, checks=True))
    saved = run(claude.chat(), instruct, TokenSavingMiddleware())
    run(claude.chat(), instruct, TokenSavingMiddleware(), messages=saved[:-1])
    assert claude.refusals == []
    assert [len(thinking(body)) for body in claude.bodies] == [0, 0, 1, 2, 3, 3]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("strategy", ["head_tail", "digest"])
def test_it_carries_on_after_a_summary(serve, order, strategy):
    claude, ours = serve(Claude(40, checks=True)), TokenSavingMiddleware(strategy=strategy)
    summariser = SummarizationMiddleware(
        Scripted(), trigger=("messages", 36), keep=("messages", 12)
    )
    saved = run(claude.chat(), *[summariser, ours][::order], Caching())
    assert len(saved) < 40
    assert (claude.refusals, ours.stats.errors, ours.stats.thinking_recoveries) == ([], 0, 0)
    assert len(rewrites(claude.bodies)) < 8
    assert ours.stats.compressions >= 2 * 4  # each summary is a free moment for a batch


def thread_agent(claude, saver, strategy):
    middleware = [TokenSavingMiddleware(strategy=strategy), Caching()]
    return create_agent(claude.chat(), [read], middleware=middleware, checkpointer=saver)


_RESUME = """
import sys
from tests.token_saving.test_thinking import Claude, SqliteSaver, thread_agent
claude = Claude(0, checks=True)
claude.url, path, strategy, *checkpoints = sys.argv[1:]
with SqliteSaver.from_conn_string(path) as saver:
    for checkpoint in checkpoints:
        config = {"configurable": {"thread_id": "1", "checkpoint_id": checkpoint}}
        thread_agent(claude, saver, strategy).invoke(None, config)
"""


@pytest.mark.parametrize("strategy", ["head_tail", "digest"])
def test_a_fork_in_a_new_process_sends_the_same_bytes(serve, tmp_path, pytestconfig, strategy):
    claude, path = (
        serve(Claude(24, checks=True, sizes=(20_000, 700))),
        str(tmp_path / "threads.sqlite"),
    )
    config = {"configurable": {"thread_id": "1"}}
    with SqliteSaver.from_conn_string(path) as saver:
        agent = thread_agent(claude, saver, strategy)
        agent.invoke(TASK, config)
        states = [state for state in agent.get_state_history(config) if state.next == ("model",)][
            ::-1
        ]
    first, claude.bodies = claude.bodies, []
    batch = rewrites(first)[-1]
    calls = [batch, min(batch + 2, 24)]
    checkpoints = [states[call].config["configurable"]["checkpoint_id"] for call in calls]
    command = [sys.executable, "-c", _RESUME, claude.url, path, strategy, *checkpoints]
    subprocess.run(command, check=True, cwd=pytestconfig.rootpath)
    assert claude.bodies == first[calls[0] :] + first[calls[1] :]
