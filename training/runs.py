"""Recorded runs, and what their agents went on to use."""

import gzip
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokenthrift._core import Digester

SHORTEST_LINE = 20


@dataclass
class Result:
    turn: int
    text: str
    shown: str


@dataclass
class Run:
    agent: str
    task: str
    messages: list[dict[str, Any]]
    turns: int = 0
    # Each word and line that the agent was the first to write, with that turn.
    first_used: dict[str, int] = field(default_factory=dict)
    # Those of them that it wrote in a call's arguments.
    used_in_calls: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        said: set[str] = set()
        for message in self.messages:
            if message["role"] == "tool":
                continue
            calls = message.get("tool_calls") or []
            in_calls = _pieces("\n".join(value for call in calls for _, value in arguments(call)))
            new = (_pieces(message.get("content") or "") | in_calls) - said
            said |= new
            if message["role"] == "assistant":
                self.turns += 1
                self.first_used |= dict.fromkeys(new, self.turns)
                self.used_in_calls |= new & in_calls

    def feed(self, digester: Digester, tidy: bool = True) -> Iterator[tuple[int, list[Result]]]:
        """Pauses before each model call, with its turn and the results so far."""
        results: list[Result] = []
        calls: dict[str, int] = {}
        turn = 0
        for message in self.messages:
            role, text = message["role"], message.get("content") or ""
            if role == "tool":
                _, tidied = digester.add_result(calls.get(message["tool_call_id"]), text)
                results.append(Result(turn, text, tidied if tidy else text))
            elif role == "user":
                digester.add_text(text, False)
            elif role == "assistant":
                turn += 1
                yield turn, results
                digester.next_turn()
                digester.add_text(text, True)
                for call in message.get("tool_calls") or []:
                    calls[call["id"]] = digester.add_call(call["function"]["name"], arguments(call))


def load(paths: Iterable[Path]) -> list[Run]:
    """Each file holds one agent's runs, a JSON object a line: `id`, and OpenAI chat `messages`."""
    runs = []
    for path in paths:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for record in map(json.loads, lines):
                runs.append(Run(path.name.split(".")[0], _task(record["id"]), record["messages"]))
    return runs


def arguments(call: dict[str, Any]) -> list[tuple[str, str]]:
    return list(_leaves("", json.loads(call["function"]["arguments"])))


def _leaves(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(name, item)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(key, item)
    elif value is not None:
        yield key, str(value)


def _pieces(text: str) -> set[str]:
    lines = (re.sub(r"^[-+](?![-+])", "", line).strip() for line in text.split("\n"))
    return {*re.findall(r"\w+", text), *(line for line in lines if len(line) >= SHORTEST_LINE)}


def _task(run_id: str) -> str:
    """Ids read `agent/task` or `agent/task/attempt`. Several agents may try one task."""
    return run_id.split("/")[1]
