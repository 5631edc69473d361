"""Hints: tagged user messages that follow a turn's results and then stay there, word for word.

A hint is never saved as a message. It is recorded on the reply that it came before, and is put
back in front of that reply in every later request.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from tokenthrift.formats.view import HINT_KEY, RECORD_KEY


class Hint(NamedTuple):
    source: str  # "monitor", "early_exit" or "steering"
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


# Cached so that a hint is the same object in each request, which keeps inner memos warm.
@lru_cache(maxsize=1024)
def _message(hint: Hint) -> Any:
    from langchain_core.messages import HumanMessage

    return HumanMessage(hint.text, additional_kwargs={HINT_KEY: hint._asdict()})


def render_hints(messages: Sequence[Any], new: Sequence[Hint] = ()) -> list[Any]:
    """The messages with each recorded hint in its place and `new` at the end. Idempotent."""
    rendered: list[Any] = []
    for message in messages:
        record = message.response_metadata.get(RECORD_KEY)
        if record and "hints" in record and not pending_hints(rendered):
            rendered += map(_message, recorded_hints(record))
        rendered.append(message)
    rendered += map(_message, new)
    return rendered
