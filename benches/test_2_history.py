"""`Compressor` and the middleware, over whole runs. Figures are for one model call."""

import asyncio
import time
from functools import partial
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

import tokenthrift as ours
from benches.inputs import SHAPES, chat, convert

STRATEGIES = ["head_tail", "digest"]


def each_call(table, make, calls, form="chat", identical=False):
    def prepare():
        compress, messages = make(), convert(chat(calls, identical), form)
        return lambda: [compress(messages[:end]) and None for end in range(1, 2 * calls, 2)]

    return table.time(prepare, calls)


@pytest.mark.parametrize("form", ["chat", "Responses", "Anthropic", "LangChain"])
def test_compressor(table, form):
    def prepare():
        compressor, messages = ours.Compressor(), convert(chat(210), form)
        compressor.compress(messages[:381])
        return lambda: [compressor.compress(messages[:end]) for end in range(383, 423, 2)]

    table.row(
        f"`Compressor`, {form}, a warm call at 400 messages", table.time(prepare, 20), under=100e-6
    )


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_compressor_runs(table, strategy):
    def make():
        return ours.Compressor(strategy=strategy).compress

    def request():
        compressor = ours.Compressor(strategy=strategy, enable_prompt_caching=True)
        return lambda messages: compressor.compress_request(
            model="claude-sonnet-4-6", system="Fix it.", messages=messages
        )

    table.row(
        f"`compress_request`, {strategy}, 200 calls", each_call(table, request, 200, "Anthropic")
    )
    table.row(f"`Compressor`, {strategy}, 2,000 calls", each_call(table, make, 2000))
    table.row(
        f"`Compressor`, {strategy}, 2,000 identical results",
        each_call(table, make, 2000, identical=True),
    )


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_cold_history(table, strategy):
    import headroom

    def cold(compress, make):
        return table.time(lambda: partial(compress, make()))

    def compress(messages):
        return ours.Compressor(strategy=strategy).compress(messages)

    def theirs(messages):
        return headroom.compress(messages, model="gpt-4o", kompress_model="disabled")

    peers = {"headroom-ai": cold(theirs, lambda: chat(200))}
    table.row(
        f"`Compressor`, {strategy}, 400 messages seen for the first time",
        cold(compress, lambda: chat(200)),
        peers,
    )
    [giant] = SHAPES["50 MB"]()
    history = chat(5)
    history[2]["content"] = giant
    table.row(f"`Compressor`, {strategy}, a 50 MB result", cold(compress, lambda: history))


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


def test_token_saving_hooks(table):
    def no_signals(steps):
        return {}

    theirs = hooks(table, reasonblocks.TokenSavingMiddleware)
    peers = {
        "reasonblocks": theirs,
        "`ContextEditingMiddleware`": hooks(table, ContextEditingMiddleware),
    }
    name = "`TokenSavingMiddleware` hooks"
    table.row(f"{name}, defaults", hooks(table, ours.TokenSavingMiddleware), peers, times=2)
    alone = hooks(table, lambda: ours.TokenSavingMiddleware(enable_early_exit=False))
    table.row(f"{name}, no early exit", alone, {"reasonblocks": theirs}, times=2)
    signalled = {
        "reasonblocks with an empty `signals_fn`": hooks(
            table, lambda: reasonblocks.TokenSavingMiddleware(signals_fn=no_signals)
        )
    }
    table.row(
        f"{name}, early exit on in both",
        hooks(table, ours.TokenSavingMiddleware),
        signalled,
        times=2,
    )
    table.row(f"{name}, async", hooks(table, ours.TokenSavingMiddleware, is_async=True))
    table.row(
        f"{name}, digest", hooks(table, lambda: ours.TokenSavingMiddleware(strategy="digest"))
    )
    mine, theirs = (
        hooks(table, module.TokenSavingMiddleware, 2000) for module in (ours, reasonblocks)
    )
    table.row(f"{name}, 2,000 calls", mine, {"reasonblocks": theirs})


def test_monitor_hooks(table):
    mine, theirs = (
        lambda m=module: m.GeneralMonitorMiddleware(max_tool_calls=250)
        for module in (ours, reasonblocks)
    )
    name = "`GeneralMonitorMiddleware` hooks"
    table.row(name, hooks(table, mine), {"reasonblocks": hooks(table, theirs)}, times=10)
    table.row(f"{name}, async", hooks(table, mine, is_async=True))
    messages = chat(2)
    [messages[2]["content"]] = SHAPES["50 MB"]()
    table.row(f"{name}, a 50 MB result", hooks(table, mine, 1, messages), under=0.2)


def test_steering_hooks(table):
    name, make = "`ReasonBlocksMiddleware` hooks", ours.ReasonBlocks().middleware
    table.row(name, hooks(table, make), under=1e-3)
    table.row(f"{name}, async", hooks(table, make, is_async=True), under=1e-3)


def test_steps(table):
    from reasonblocks.token_saving import build_steps_from_messages

    messages = convert(chat(200), "LangChain")
    mine, theirs = (
        table.time(lambda f=f: lambda: f(messages))
        for f in (ours.build_steps_from_messages, build_steps_from_messages)
    )
    table.row("`build_steps_from_messages`, 400 messages", mine, {"reasonblocks": theirs})


def step_times(stack, calls):
    """The time from each tool call to the next, in a real agent."""
    run, stamps = convert(chat(calls), "LangChain"), []
    answers = iter(run[2::2])

    def answer(**_):
        stamps.append(time.perf_counter())
        return next(answers).content

    names = {message.tool_calls[0]["name"] for message in run[1::2]}
    tools = [
        StructuredTool(name=name, description=name, func=answer, args_schema={"type": "object"})
        for name in names
    ]
    for reply in run[1::2]:
        reply.id = None
    agent = create_agent(
        Playback(messages=iter([*run[1::2], AIMessage("Done.")])), tools, middleware=stack
    )
    agent.invoke({"messages": run[:1]}, {"recursion_limit": 10 * calls})
    return [later - earlier for earlier, later in pairwise(stamps)]


def test_agent_step(table):
    """A difference of two noisy times, so the arms take turns and each step's best time counts."""
    full = ours.ReasonBlocksConfig(
        enable_general_monitor=True, gm_max_tool_calls=250, gm_disabled_rules=["verification_skip"]
    )
    arms = {
        "bare": list,
        "empty": lambda: [wrap_model_call(lambda request, handler: handler(request), name="empty")],
        "ours": lambda: [ours.TokenSavingMiddleware()],
        "reasonblocks": lambda: [reasonblocks.TokenSavingMiddleware()],
        "`ContextEditingMiddleware`": lambda: [ContextEditingMiddleware()],
        "our stack": lambda: ours.build_middleware(full),
        "their pair": lambda: [
            reasonblocks.GeneralMonitorMiddleware(max_tool_calls=250),
            reasonblocks.TokenSavingMiddleware(),
        ],
    }
    rounds = [{name: step_times(make(), 200) for name, make in arms.items()} for _ in range(7)]
    step = {
        name: sum(map(min, zip(*(one[name] for one in rounds), strict=True))) / 199 for name in arms
    }
    added = {name: seconds - step["bare"] for name, seconds in step.items()}
    table.row("A bare `create_agent` step, for scale", step["bare"])
    table.row("Added to a step by a hook that does nothing, for scale", added["empty"])
    peers = {name: added[name] for name in ("reasonblocks", "`ContextEditingMiddleware`")}
    table.row("Added to a step by `TokenSavingMiddleware`", added["ours"], peers, times=10)
    table.row(
        "Added to a step by all three middlewares",
        added["our stack"],
        {"reasonblocks' local two": added["their pair"]},
    )
