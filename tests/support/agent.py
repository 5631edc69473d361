"""A scripted model and a tool, for the real `create_agent`."""

import random
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from pydantic import Field

_WORDS = ["the", "request", "handler", "returns", "a", "value", "when", "it", "is", "ready"]


def page(number, chars=6000):
    """Lines of text that differ from page to page."""
    rng = random.Random(number)
    lines = [f"page {number}"]
    while sum(map(len, lines)) + len(lines) < chars:
        words = " ".join(rng.choices(_WORDS, k=8))
        name = f" item_{rng.randrange(10**6)}" if len(lines) % 10 == 0 else ""
        lines.append("    " * rng.randrange(3) + words + name)
    return "\n".join(lines)[:chars]


@tool
def read(number: int, chars: int = 6000) -> str:
    """Read a page."""
    return page(number, chars)


def read_call(number, **args):
    return {"id": f"call_{number}", "name": "read", "args": {"number": number, **args}}


def history(steps, chars=6000):
    messages = [HumanMessage("Read the pages.")]
    for step in range(steps):
        messages.append(AIMessage("", tool_calls=[read_call(step)]))
        messages.append(ToolMessage(page(step, chars), tool_call_id=f"call_{step}"))
    return messages


class Scripted(BaseChatModel):
    """Reads pages until it has read `steps`. It keeps no position, so runs may share it."""

    steps: int = 0
    parallel: int = 1
    says: str = ""
    requests: list[Any] = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        self.requests.append(messages)
        done = sum(message.type == "tool" for message in messages)
        calls = [read_call(n) for n in range(done, min(done + self.parallel, self.steps))]
        reply = AIMessage(self.says, tool_calls=calls) if calls else AIMessage("Done.")
        return ChatResult(generations=[ChatGeneration(message=reply)])


TASK = {"messages": [("user", "Read the pages.")]}


def run(model, *middleware, tools=(read,), messages=None, **options):
    """The saved messages of a whole run."""
    agent = create_agent(model, list(tools), middleware=middleware, **options)
    return agent.invoke(TASK if messages is None else {"messages": messages})["messages"]


def sent(middleware, messages):
    """What a model is sent for a history."""
    model = Scripted()
    run(model, middleware, messages=messages)
    return model.requests[0]


def results(messages):
    return [message.content for message in messages if message.type == "tool"]
