"""What the policies change in a request. Positions count the messages as they came."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tokenthrift.core.prompt import Path, Place
from tokenthrift.core.record import Hint

IMAGE_NOTE = "[An older image was left out here to save context.]"


class Mark(NamedTuple):
    """A cache marker on a block, or at the end of a message if `block` is -1."""

    position: int
    block: int
    ttl: str


class Note(NamedTuple):
    """A user message that goes in front of the message at `position`."""

    position: int
    text: str
    hint: Hint | None = None  # None for the note of a fold


@dataclass(slots=True)
class Patch:
    texts: Mapping[int, Mapping[Place, str]] = field(default_factory=dict)
    images: Mapping[int, Sequence[Path]] = field(default_factory=dict)  # each gives way to a note
    unthought: Collection[int] = ()  # replies that go without their thinking
    # Whole messages, under None, or some of their blocks.
    folded: Mapping[int, Collection[int] | None] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    mark: Mark | None = None
    preamble_ttl: str | None = None  # markers for the system prompt and the request's end
    end_ttl: str | None = None
    asks_to_drop_thinking: bool = False
    # Lives as long as the conversation's memo. A format may keep its own copies of messages here.
    copies: dict[int, object] = field(default_factory=dict)
