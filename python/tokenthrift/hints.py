"""Hints: tagged user messages that follow a turn's results and then stay there, word for word.

A hint is never saved as a message. It is recorded on the reply that it came before, and is put
back in front of that reply in every later request. Standing rules go in front of the user's turn
instead, since other middleware takes the last user message for the question.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tokenthrift.formats.view import HINT_KEY, RECORD_KEY

STANDING = "standing"
"""The source of standing rules. Those that 0.1.0 recorded have another, and keep their place."""


class Hint(NamedTuple):
    source: str  # "monitor", "early_exit", "steering" or "standing"
    rule: str
    text: str
    evidence: str = ""  # a key for what was seen, so that one problem gets one hint


def recorded_hints(record: Mapping[str, Any] | None) -> list[Hint]:
    return [Hint(**hint) for hint in record.get("hints", ())] if record else []


def hints_given(messages: Sequence[Any]) -> list[Hint]:
    """Every hint that was sent in a conversation, oldest first, from its saved messages."""
    records = (message.response_metadata.get(RECORD_KEY) for message in messages)
    return [hint for record in records for hint in recorded_hints(record)]


def pending_hints(messages: Sequence[Any]) -> list[Hint]:
    """The hints that outer middleware has already added for this call."""
    start = len(messages)
    while start and HINT_KEY in messages[start - 1].additional_kwargs:
        start -= 1
    return [Hint(**message.additional_kwargs[HINT_KEY]) for message in messages[start:]]


def _message(hint: Hint) -> Any:
    from langchain_core.messages import HumanMessage

    return HumanMessage(hint.text, additional_kwargs={HINT_KEY: hint._asdict()})


def render_hints(messages: Sequence[Any], new: Sequence[Hint] = ()) -> list[Any]:
    """The messages with each recorded hint in its place, and then the `new` ones. Idempotent."""
    rendered: list[Any] = []
    for message in messages:
        if hints := recorded_hints(message.response_metadata.get(RECORD_KEY)):
            _place(hints, rendered)
        rendered.append(message)
    _place(new, rendered)
    return rendered


def _place(hints: Sequence[Hint], rendered: list[Any]) -> None:
    if not pending_hints(rendered):
        rendered += [_message(hint) for hint in hints if hint.source != STANDING]
    for hint in hints:
        if hint.source == STANDING:
            start = _turn_start(rendered)
            tags = [message.additional_kwargs.get(HINT_KEY) for message in rendered[start:]]
            if hint._asdict() not in tags:
                rendered.insert(start, _message(hint))


def _turn_start(messages: Sequence[Any]) -> int:
    """Where the user's latest messages start, or else where the system's end."""
    start = len(messages)
    while start and not _opens_turn(messages[start - 1]):
        start -= 1
    while start and messages[start - 1].type == "human":
        start -= 1
    if not start:
        start = next((n for n, one in enumerate(messages) if one.type != "system"), len(messages))
    return start


def _opens_turn(message: Any) -> bool:
    return message.type == "human" and HINT_KEY not in message.additional_kwargs
