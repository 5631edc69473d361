"""A run as a log has it: its messages, in any shape, and what the log says of each model call."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

from tokenthrift.core.usage import Usage
from tokenthrift.formats.values import parsed
from tokenthrift.replay.logs import faults
from tokenthrift.replay.logs.faults import LogError, expect

Message = dict[str, Any]


class Agent(StrEnum):
    """What wrote a log, as far as that decides how its user turns compression on."""

    CLAUDE_CODE = "claude"
    CODEX = "codex"
    LANGCHAIN = "langchain"
    TEXT = "text"  # its tools' output goes in user messages
    UNPROXIED = "unproxied"  # it calls an API that the proxy does not serve
    OTHER = "other"


@dataclass(slots=True)
class Reply:
    """What a log says of one model call. All the messages that the call produced share it."""

    id: str = ""  # the same in each log that repeats the reply
    model: str = ""
    at: float | None = None  # when the request was sent, in seconds
    usage: Usage | None = None
    shows_cache: bool = True  # whether the usage tells cached tokens from others
    is_partial: bool = False  # the usage was logged before the output was complete
    thinking: int = 0  # an estimate, in tokens
    is_repeat: bool = False  # it is history here, and is billed in another run


class Logged(NamedTuple):
    line: int
    message: Any
    reply: Reply | None = None


@dataclass
class Draft:
    label: str = ""
    agent: Agent = Agent.OTHER
    # An agent's own log may show a call that was interrupted. A list of messages may not.
    has_gaps: bool = False
    # The record of one request, which the record of the next one repeats and extends.
    is_request: bool = False
    model: str = ""  # of the replies that name none
    tools: Any = None  # their definitions
    messages: list[Logged] = field(default_factory=list)
    inherited: int = 0  # how many of the first messages an earlier draft has too
    chars: int = 0

    def add(self, line: int, message: Any, reply: Reply | None = None, chars: int = 0) -> None:
        self.messages.append(Logged(line, message, reply))
        self.chars += chars
        if len(self.messages) > faults.MAX_RUN_MESSAGES:
            raise LogError(line, faults.TOO_LONG)
        if self.chars > faults.MAX_RUN_CHARS:
            raise LogError(line, faults.TOO_LARGE)

    def branch(self, length: int) -> "Draft":
        """The draft that goes on after a rewind. The calls that it abandons were still paid for."""
        return replace(self, messages=self.messages[:length], inherited=length, chars=0)

    def compacted(self, history: list[Logged]) -> "Draft":
        """The draft that goes on from a shortened history, which no logged usage describes."""
        kept = [Logged(line, message) for line, message, _ in history]
        return replace(self, messages=kept, inherited=len(kept), chars=0)


def said(role: str, content: Any) -> Message:
    return {"role": role, "content": content}


def calling(content: Any, calls: list[Message]) -> Message:
    """`content` is a text, or a list of texts and of Anthropic's blocks."""
    return said("assistant", [*(content if isinstance(content, list) else [content or ""]), *calls])


def tool_call(call_id: Any, name: Any, arguments: Any) -> Message:
    name = expect(name, str, "a tool's name")
    return {"type": "tool_use", "id": call_id, "name": name, "input": parsed(arguments)}


def tool_result(call_id: Any, content: Any, failed: object = False) -> Message:
    status = "error" if failed else "success"
    return {"role": "tool", "tool_call_id": call_id, "content": content, "status": status}
