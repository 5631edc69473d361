"""The view of a history that compression, the monitors and replay share."""

from collections.abc import Mapping
from typing import Any, Final, NamedTuple

SYSTEM: Final = 0
USER: Final = 1
REPLY: Final = 2
RESULT: Final = 3
HINT: Final = 4

RECORD_KEY: Final = "tokenthrift"
"""Where a reply's `response_metadata` holds the record of what was decided for its call."""

HINT_KEY: Final = "tokenthrift_hint"
"""Where a hint's `additional_kwargs` holds its tag."""


class ToolCall(NamedTuple):
    id: str
    name: str
    args: Any  # parsed JSON, or the raw string where it is not JSON


class Entry(NamedTuple):
    """A message, or one result of an Anthropic message that holds several. Texts are borrowed."""

    role: int
    position: int  # of its message in the list
    texts: tuple[str, ...]
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""  # the call that a result answers
    is_error: bool = False
    thinking: int = 0  # characters of thinking and signatures in a reply
    continues: bool = False  # a further item of one model call, or a summary within a user turn
    record: Mapping[str, Any] | None = None
    usage: Mapping[str, Any] | None = None  # LangChain's `usage_metadata`
    block: int = -1  # of a `tool_result` in its message's content
    tool: str = ""  # a result's tool, where the result itself names it
    media: tuple[Any, ...] = ()  # a result's blocks that are not text, borrowed

    @property
    def text(self) -> str:
        return "\n".join(self.texts)
