"""Recorded runs, and how to play one through a digester."""

import gzip
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenthrift._core import Digester
from training.uses import Use, arguments, is_in, uses


@dataclass
class Result:
    turn: int
    text: str
    tidied: str
    shown: str


@dataclass
class Run:
    agent: str
    task: str
    messages: list[dict[str, Any]]

    @cached_property
    def turns(self) -> int:
        return sum(message["role"] == "assistant" for message in self.messages)

    @cached_property
    def sources(self) -> dict[Use, list[int]]:
        """Each thing that the agent took from results, with the results that held it by then."""
        results = list(self.feed(Digester(0.0)))[-1][1]
        found = {
            use: [
                index
                for index, result in enumerate(results)
                if result.turn < use.turn and is_in(use, result.tidied)
            ]
            for use in uses(self.messages)
        }
        return {use: holders for use, holders in found.items() if holders}

    def feed(self, digester: Digester) -> Iterator[tuple[int, list[Result]]]:
        """Pauses before each model call, with its turn and the results so far."""
        results: list[Result] = []
        calls: dict[str, int] = {}
        turn = 0
        for message in self.messages:
            role, text = message["role"], message.get("content") or ""
            if role == "tool":
                _, tidied = digester.add_result(calls.get(message["tool_call_id"]), text)
                results.append(Result(turn, text, tidied, tidied))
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


def _task(run_id: str) -> str:
    """Ids read `agent/task` or `agent/task/attempt`. Several agents may try one task."""
    return run_id.split("/")[1]
