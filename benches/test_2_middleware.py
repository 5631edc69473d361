"""The LangChain middleware. Figures are for one model call."""

import asyncio
import time
from itertools import pairwise

import pytest
import reasonblocks
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ContextEditingMiddleware,
    ModelRequest,
    ModelResponse,
    wrap_model_call,
)
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver

import tokenthrift as ours
from benches.inputs import SHAPES, chat, convert


class Playback(GenericFakeChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


def hooks(table, make, calls=200, messages=None, is_async=False):
    """The middleware's own hooks, called as the graph would call them."""
    model = Playback(messages=iter(()))
    var_child_runnable_config.set({"configurable": {}})

    def prepare():
        middleware, run = make(), convert(messages or chat(calls), "LangChain")
        history = run[:1]
        request = ModelRequest(model=model, messages=history, state={"messages": history})
        turns = [
            (ModelResponse([reply]), result)
            for reply, result in zip(run[1::2], run[2::2], strict=True)
        ]
        has_node = "before_model" in vars(type(middleware))
        wraps = "wrap_model_call" in vars(type(middleware)) or not has_node

        def work():
            for response, result in turns:
                if has_node:
                    for message in (middleware.before_model(request.state, None) or {}).get(
                        "messages", ()
                    ):
                        if message.type == "tool":
                            history[int(message.id)] = message
                if wraps:
                    response = middleware.wrap_model_call(request, lambda _, given=response: given)
                history.extend((response.result[0], result))

        async def awaited():
            for response, result in turns:

                async def handler(_, given=response):
                    return given

                history.extend(
                    ((await middleware.awrap_model_call(request, handler)).result[0], result)
                )

        return (lambda: asyncio.run(awaited())) if is_async else work

    return table.time(prepare, calls)


@pytest.mark.parametrize("calls", [5, 50, 500])
def test_token_saving_hooks(table, calls):
    name = f"`TokenSavingMiddleware` hooks, {calls} calls"
    peers = {
        "reasonblocks": hooks(table, reasonblocks.TokenSavingMiddleware, calls),
        "`ContextEditingMiddleware`": hooks(table, ContextEditingMiddleware, calls),
    }
    table.row(name, hooks(table, ours.TokenSavingMiddleware, calls), peers)
    table.row(f"{name}, async", hooks(table, ours.TokenSavingMiddleware, calls, is_async=True))
    digesting = hooks(table, lambda: ours.TokenSavingMiddleware(strategy="digest"), calls)
    table.row(f"{name}, digest", digesting)


def test_monitor_hooks(table):
    mine, theirs = (
        lambda m=module: m.GeneralMonitorMiddleware(max_tool_calls=250)
        for module in (ours, reasonblocks)
    )
    name = "`GeneralMonitorMiddleware` hooks, 200 calls"
    table.row(name, hooks(table, mine), {"reasonblocks": hooks(table, theirs)})
    messages = chat(2)
    [messages[2]["content"]] = SHAPES["50 MB"]()
    table.row("The same, a 50 MB result", hooks(table, mine, 1, messages))


def test_steering_hooks(table):
    name, make = "`ReasonBlocksMiddleware` hooks, 200 calls", ours.ReasonBlocks().middleware
    table.row(name, hooks(table, make))
    table.row(f"{name}, async", hooks(table, make, is_async=True))


def step_times(stack, calls, checkpointer=None):
    """The CPU time from each tool call to the next, in a real agent."""
    run, stamps = convert(chat(calls), "LangChain"), []
    answers = iter(run[2::2])

    def answer(**_):
        stamps.append(time.process_time())
        return next(answers).content

    names = {message.tool_calls[0]["name"] for message in run[1::2]}
    tools = [
        StructuredTool(name=name, description=name, func=answer, args_schema={"type": "object"})
        for name in names
    ]
    for reply in run[1::2]:
        reply.id = None
    agent = create_agent(
        Playback(messages=iter([*run[1::2], AIMessage("Done.")])),
        tools,
        middleware=stack,
        checkpointer=checkpointer,
    )
    agent.invoke({"messages": run[:1]}, {"recursion_limit": 10 * calls, "thread_id": "1"})
    return [later - earlier for earlier, later in pairwise(stamps)]


@pytest.mark.parametrize(("calls", "saves"), [(50, False), (200, False), (50, True)])
def test_agent_step(table, calls, saves):
    """A difference of two noisy times, so the arms take turns and each step's best time counts."""
    arms = {
        "bare": list,
        "ours": lambda: [ours.TokenSavingMiddleware()],
        "reasonblocks": lambda: [reasonblocks.TokenSavingMiddleware()],
        "`ContextEditingMiddleware`": lambda: [ContextEditingMiddleware()],
        "a hook that does nothing": lambda: [
            wrap_model_call(lambda request, handler: handler(request), name="empty")
        ],
    }
    rounds = [
        {
            name: step_times(make(), calls, InMemorySaver() if saves else None)
            for name, make in arms.items()
        }
        for _ in range(9)
    ]
    step = {
        name: sum(map(min, zip(*(one[name] for one in rounds), strict=True))) / (calls - 1)
        for name in arms
    }
    bare = step.pop("bare")
    added = {name: seconds - bare for name, seconds in step.items()}
    setting = f"{calls} calls{', with a checkpointer' if saves else ''}"
    table.row(f"A bare `create_agent` step, {setting}", bare)
    table.row(f"Added to it by `TokenSavingMiddleware`, {setting}", added.pop("ours"), added)
