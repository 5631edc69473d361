"""Scripted runs: as recorded messages, or through the real `create_agent`."""

import json
from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool

from tokenthrift.formats.langchain import HINT_KEY

TASK = "Fix the date parser."
MISSING_YAML = "ModuleNotFoundError: No module named 'yaml'"
USAGE = {
    "input_tokens": 1000,
    "output_tokens": 20,
    "total_tokens": 1020,
    "input_token_details": {"cache_read": 600, "cache_creation": 100},
}


class Step(NamedTuple):
    tool: str
    args: Any
    result: str = ""
    thought: str = ""


def sh(command, output="", code=0, thought=""):
    return Step("bash", {"command": command}, f"{output}\n[exit code {code}]", thought)


def read(name, thought=""):
    return Step(
        "read_file", {"path": name}, f"def {name}():\n" + f"    {name} += 1\n" * 60, thought
    )


def edit(name, new="b"):
    return Step("edit_file", {"path": name, "old": "a", "new": new}, "Edited.")


def word(number):
    """A made-up word with no digits, different for each number."""
    return "w" + "".join("abcdefghij"[int(digit)] for digit in str(number))


def healthy(count, start=0, thought=""):
    """Steps that each learn something new."""
    names = map(word, range(start, start + count))
    return [sh(f"python {name}.py", f"{name} is fine", thought=thought) for name in names]


FAILING_MAKE = sh("make", "io.c:4:1: error: 'fd' undeclared", 2)
PASSING_TESTS = sh("pytest -q", "12 passed in 0.31s")
FAILING_TESTS = sh("pytest -q", "FAILED test_a.py::test_a\n1 failed in 0.31s", 1)
SUBMIT = Step("submit", {}, "Submitted.")


def replies_of(script):
    """An item is a step, a list of parallel steps, or a string: a user turn after a last reply."""
    for index, item in enumerate(script):
        steps = [] if isinstance(item, str) else item if isinstance(item, list) else [item]
        yield item, {f"{index}-{place}": step for place, step in enumerate(steps)}


def recorded(script, task=TASK):
    """The run in OpenAI's chat format, up to its next model call."""
    messages = [{"role": "user", "content": task}]
    for item, steps in replies_of(script):
        calls = [
            {"id": key, "function": {"name": step.tool, "arguments": json.dumps(step.args)}}
            for key, step in steps.items()
        ]
        thought = "".join(step.thought for step in steps.values())
        messages.append({"role": "assistant", "content": thought, "tool_calls": calls})
        messages += [
            {"role": "tool", "tool_call_id": key, "content": step.result}
            for key, step in steps.items()
        ]
        messages += [] if steps else [{"role": "user", "content": item}]
    return messages


class ScriptedModel(BaseChatModel):
    """Picks a script by the conversation's first message, so one model serves many runs."""

    model: str = "claude-sonnet-4-6"
    scripts: Any
    requests: Any

    _llm_type = property(lambda self: "scripted")

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        task = next(m.text for m in messages if m.type == "human" and not is_hint(m))
        self.requests[task].append(messages)
        replies = [steps for _, steps in replies_of(self.scripts[task])] + [{}]
        steps = replies[sum(message.type == "ai" for message in messages)]
        calls = [
            {"id": json.dumps([task, key]), "name": step.tool, "args": step.args}
            for key, step in steps.items()
        ]
        thought = "".join(step.thought for step in steps.values()) if steps else "Done."
        reply = AIMessage(thought, tool_calls=calls, usage_metadata=USAGE)
        return ChatResult(generations=[ChatGeneration(message=reply)])


class ScriptedTool(BaseTool):
    description: str = "Gives the scripted result."
    scripts: Any
    ran: Any

    def _run(self):
        raise NotImplementedError

    def invoke(self, call, config=None, **kwargs):
        task, key = json.loads(call["id"])
        step = next(steps[key] for _, steps in replies_of(self.scripts[task]) if key in steps)
        self.ran.append(step)
        return ToolMessage(step.result, tool_call_id=call["id"], name=self.name)

    async def ainvoke(self, call, config=None, **kwargs):
        return self.invoke(call)


class Stage:
    """An agent that plays one script, or a dict of them by task."""

    def __init__(self, scripts, middleware, direct=(), spare=("bash",), **options):
        self.scripts = scripts if isinstance(scripts, dict) else {TASK: scripts}
        self.requests, self.ran = defaultdict(list), []
        self.model = ScriptedModel(scripts=self.scripts, requests=self.requests)
        names = {
            step.tool
            for script in self.scripts.values()
            for _, steps in replies_of(script)
            for step in steps.values()
        }
        self.tools = [
            ScriptedTool(
                name=name, scripts=self.scripts, ran=self.ran, return_direct=name in direct
            )
            for name in sorted({*names, *spare})
        ]
        self.agent = create_agent(self.model, self.tools, middleware=middleware, **options)

    def run(self, task=TASK, **config):
        messages = []
        for turn in [task, *(item for item in self.scripts[task] if isinstance(item, str))]:
            state = {"messages": [*messages, HumanMessage(turn)]}
            messages = self.agent.invoke(state, {"recursion_limit": 1000, **config})["messages"]
        return messages

    def hints(self, task=TASK):
        """(call, rule, text) for each hint, from the requests that the model received."""
        found, before = [], 0
        for call, request in enumerate(self.requests[task]):
            for message in filter(is_hint, request[before:]):
                found.append((call, message.additional_kwargs[HINT_KEY]["rule"], message.text))
            before = len(request)
        return found

    def rules(self, task=TASK):
        return [(call, rule) for call, rule, _ in self.hints(task)]

    def only_grows(self, task=TASK):
        sent = [[(m.type, m.content) for m in request] for request in self.requests[task]]
        return all(later[: len(first)] == first for first, later in pairwise(sent))


def is_hint(message):
    return HINT_KEY in message.additional_kwargs


def played(script, *middleware, **options):
    stage = Stage(script, list(middleware), **options)
    stage.messages = stage.run()
    return stage
