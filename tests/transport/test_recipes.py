"""Each recipe in docs/sdks.md, driven through a long run of its framework."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.command import run
from tests.support.agent import TASK, page
from tests.support.agent import read as read_tool
from tests.support.claude import Claude
from tests.support.http import TOKENTHRIFT, converse
from tests.support.prefix_cache import PrefixCached

ROOT = Path(__file__).parents[2]
STEPS = 38


def recipe(heading):
    manual = (ROOT / "docs" / "sdks.md").read_text("utf-8")
    return re.search(rf"## {heading}\n\n```\w+\n(.*?)```", manual, re.DOTALL)[1]


def made_by(heading):
    names = {"tools": [read_tool]}
    exec(recipe(heading), names)
    return names


def read(number: int, chars: int = 6000) -> str:
    """Read a page."""
    return page(number, chars)


@pytest.fixture
def provide(serve, monkeypatch):
    def provided(provider):
        for vendor in ("ANTHROPIC", "OPENAI"):
            monkeypatch.setenv(f"{vendor}_API_KEY", "none")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", serve(provider).url)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
        return provider

    return provided


def assert_compressed(provider):
    [totals] = json.loads(run("stats", "--json").stdout)["totals"]
    assert totals["calls"] == len(provider.bodies) > STEPS
    assert totals["estimated_dollars_saved"] > 0
    assert totals["cache_read_tokens"] > totals["input_tokens"] / 2
    [last] = [body for body in map(json.dumps, provider.bodies) if f"call_{STEPS - 1}" in body]
    assert json.dumps(page(0)) not in last
    assert json.dumps(page(STEPS - 1)) in last


def test_anthropic(provide):
    claude = provide(Claude(STEPS))
    converse(made_by("Anthropic")["client"])
    assert_compressed(claude)


def test_openai(provide):
    provider, items = provide(PrefixCached(STEPS)), [{"role": "user", "content": "Read."}]
    client = made_by("OpenAI")["client"]
    for step in range(STEPS + 1):
        items += client.responses.create(model="gpt-5.5", input=items).output
        result = {"type": "function_call_output", "call_id": f"call_{step}", "output": page(step)}
        items.append(result)
    assert_compressed(provider)


async def test_the_openai_agents_sdk(provide):
    from agents import Agent, Runner, function_tool

    provider = provide(PrefixCached(STEPS))
    made_by("OpenAI Agents SDK")
    agent = Agent("reader", model="gpt-5.5", tools=[function_tool(read)])
    assert (await Runner.run(agent, "Read.", max_turns=99)).final_output == "Done."
    assert_compressed(provider)


async def test_pydantic_ai(provide):
    from pydantic_ai import Agent

    claude = provide(Claude(STEPS))
    agent = Agent(made_by("pydantic-ai")["model"], tools=[read])
    assert (await agent.run("Read.")).output == "Done."
    assert_compressed(claude)


class Delegating(Claude):
    """Has a subagent do the reading."""

    def _content(self, blocks, signature):
        if "Read the pages." not in "".join(block.text for block in blocks):
            return super()._content(blocks, signature)
        if blocks[-1].kind == "tool_result":
            return [{"type": "text", "text": "Done."}]
        task = {"description": "Read on.", "subagent_type": "general-purpose"}
        return [{"type": "tool_use", "id": "task_1", "name": "task", "input": task}]


def test_the_subagents_of_deepagents(provide):
    claude = provide(Delegating(STEPS))
    messages = made_by("deepagents")["agent"].invoke(TASK)["messages"]
    assert len(messages) == 4
    assert_compressed(claude)


LITELLM_AGENT = """
import json, litellm
from tests.support.agent import page
tools = [{"type": "function", "function": {"name": "read", "parameters": {"type": "object"}}}]
messages = [{"role": "user", "content": "Read."}]
while True:
    reply = litellm.completion(MODEL, messages, tools=tools).choices[0].message
    if not reply.tool_calls:
        break
    call = reply.tool_calls[0]
    text = page(**json.loads(call.function.arguments))
    messages += [reply, {"role": "tool", "tool_call_id": call.id, "content": text}]
"""


@pytest.mark.parametrize(
    ("model", "kind"), [("anthropic/claude-sonnet-4-6", Claude), ("openai/gpt-4.1", PrefixCached)]
)
def test_litellm(provide, model, kind):
    provider, flags = provide(kind(STEPS)), shlex.split(recipe("LiteLLM"))[1:-2]
    agent = [sys.executable, "-Wignore", "-c", LITELLM_AGENT.replace("MODEL", repr(model))]
    subprocess.run([*TOKENTHRIFT, *flags, *agent], cwd=ROOT, check=True, timeout=180)
    assert_compressed(provider)
