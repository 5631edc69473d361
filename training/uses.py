"""What an agent took from earlier results: the labels for training, and the test in validation."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

Kind = Literal["names", "lines", "numbers", "edits"]
KINDS: tuple[Kind, ...] = ("names", "lines", "numbers", "edits")
SHORTEST_LINE = 20

_TOKEN = re.compile(r"(?:\w|(?<=\d)\.(?=\d)){3,}", re.ASCII)
_NUMBER = re.compile(r"\d{3,5}|\d+\.\d+")
_NAME = re.compile(r"(?=.*(?:[_\d]|[a-z][A-Z]))\w{5,}")
_LINE_NUMBER = re.compile(r"^ *\d+[\t→:-]", re.MULTILINE)


@dataclass(frozen=True)
class Use:
    turn: int
    kind: Kind
    text: str
    in_call: bool  # and not only in the reply's prose


def uses(messages: list[dict[str, Any]]) -> list[Use]:
    """Whatever the agent was the first to write. Much of it stands in no result."""
    found: list[Use] = []
    said: set[tuple[Kind, str]] = set()
    written: list[str] = []
    turn = 0
    for message in messages:
        if message["role"] == "tool":
            continue
        leaves = [leaf for call in message.get("tool_calls") or [] for leaf in arguments(call)]
        in_calls = set(_pieces("\n".join(value for _, value in leaves)))
        new = {*_pieces(message.get("content") or ""), *in_calls} - said
        said |= new
        if message["role"] == "assistant":
            turn += 1
            found += [Use(turn, *piece, piece in in_calls) for piece in sorted(new)]
            for passage in map(bare, _replaced(leaves)):
                if len(passage) >= SHORTEST_LINE and not any(passage in text for text in written):
                    found.append(Use(turn, "edits", passage, True))
        written += [bare(value) for _, value in leaves]
    return found


def is_in(use: Use, text: str) -> bool:
    if use.kind in ("names", "numbers"):
        return use.text in _tokens(text)
    return use.text in bare(text)


@cache
def bare(text: str) -> str:
    """Without line numbers, indentation or blank lines."""
    lines = _LINE_NUMBER.sub("", text).split("\n")
    return "\n".join(filter(None, map(str.strip, lines)))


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


@cache
def _tokens(text: str) -> frozenset[str]:
    return frozenset(_TOKEN.findall(bare(text)))


def _pieces(text: str) -> Iterator[tuple[Kind, str]]:
    for token in _TOKEN.findall(text):
        if _NUMBER.fullmatch(token):
            yield "numbers", token
        elif _NAME.fullmatch(token):
            yield "names", token
    for line in text.split("\n"):
        if len(line := re.sub(r"^[-+](?![-+])", "", line).strip()) >= SHORTEST_LINE:
            yield "lines", line


def _replaced(leaves: list[tuple[str, str]]) -> Iterator[str]:
    """The passages that an editing tool or a patch quotes in order to replace them."""
    for key, value in leaves:
        if key.startswith("old"):
            yield value
        elif "*** Update File:" in value:
            for hunk in value.split("\n@@")[1:]:
                lines = hunk.split("\n*** ")[0].split("\n")[1:]
                yield "\n".join(line[1:] for line in lines if not line.startswith("+"))
