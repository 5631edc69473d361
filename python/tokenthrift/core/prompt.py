"""A request as the policies see it, whatever its format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from tokenthrift.core.models import CacheKind
from tokenthrift.core.record import Hint, Record
from tokenthrift.core.usage import Usage

Path = tuple[str | int, ...]
"""The keys and indices that lead from a message to something in it."""


class Role(IntEnum):
    SYSTEM = 0
    USER = 1
    REPLY = 2
    RESULT = 3
    HINT = 4


SYSTEM, USER, REPLY, RESULT, HINT = Role


class ToolCall(NamedTuple):
    id: str
    name: str
    args: object  # parsed JSON, or the raw string where it is not JSON
    is_from_code: bool = False  # the model's own program made it, and parses its result


class Place(NamedTuple):
    """Where a text stands in its message."""

    path: Path
    key: str = ""  # set if a JSON value stands there, which gives way to `{key: text}`


@dataclass(slots=True)
class Entry:
    """A message, or one result of a message that holds several."""

    role: Role
    position: int  # of its message in the list
    texts: list[str] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)  # one for each text
    block: int = -1  # of a result, among its message's blocks
    continues: bool = False  # a further item of one model call, or a summary within a user turn
    is_kept: bool = False  # it is never shortened or folded
    is_fresh_start: bool = False  # the provider ignores all that comes before it
    image_tokens: int = 0  # estimates: of its images, and of what else is no text or call
    other_tokens: int = 0
    unknown: str = ""  # the type of a part that its format does not know
    hint: Hint | None = None

    # A reply's.
    calls: Sequence[ToolCall] = ()
    thinking: int = 0  # an estimate, in tokens
    is_signed: bool = False  # its thinking is Claude's, which may be bound to the history
    model: str = ""
    usage: Usage | None = None
    record: Record | None = None

    # A result's.
    call_id: str = ""
    tool: str = ""
    answers: int = -1  # which of its reply's calls, counted over all the reply's items
    call: ToolCall | None = None
    is_error: bool = False
    is_inline: bool = False  # the provider ran the tool, so the model has seen the result
    is_for_code: bool = False
    is_recalled: bool = False  # the recall tool gave it
    images: Sequence[Path] = ()
    media: Sequence[object] = ()  # its parts that are not text, borrowed
    recall_id: str = ""

    @property
    def text(self) -> str:
        return "\n".join(self.texts)


class Preamble(NamedTuple):
    """The system prompt and the tools."""

    key: int = 0  # a hash, by which records tell that it has changed
    content: int = 0  # a hash of all of it, which holds in this process only
    written_out: Callable[[], str] = str  # slow, so it is called once for each preamble


class Markers(NamedTuple):
    """The lifetimes of the cache markers that are not in the messages."""

    on_preamble: tuple[str, ...] = ()
    last: str | None = None  # the top-level one, which follows the messages
    unseen: int = 0  # how many more may be added after us
    are_allowed: bool = False  # whether we may add one


@dataclass(slots=True)
class Prompt:
    messages: Sequence[object]
    model: str = ""
    preamble: Preamble = Preamble()
    markers: Markers = Markers()
    cache: CacheKind = "unknown"  # of the API, for a model whose name does not tell
    window: int | None = None  # where the request knows better than the price list
    max_output: int = 0
    tool_names: Sequence[str] = ()  # for the monitor
    is_remote: bool = False  # the provider holds the history, and old messages are not sent
    has_pending_hint: bool = False  # outer middleware has given this call's hint
    must_repeat: bool = False  # records are part of a cache's key, so they can hold no time
    can_drop_thinking: bool = False  # the provider can be asked to drop what it would refuse
