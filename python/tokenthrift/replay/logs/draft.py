"""A run's messages as logged, and the one form that they are all replayed in."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tokenthrift.core.prompt import REPLY, RESULT, SYSTEM, Entry
from tokenthrift.formats import format_of
from tokenthrift.replay.logs import faults
from tokenthrift.replay.logs.faults import LogError, Warn, blaming, expect
from tokenthrift.replay.logs.saved import Message, as_sent, unknown_blocks


class Run(NamedTuple):
    """An Anthropic request that ends on the last reply, whatever format the log was in."""

    name: str
    system: str
    messages: list[Message]


@dataclass
class Draft:
    """Messages in any of the formats that the compressor reads, each with its line."""

    label: str = ""
    # An agent's own log may show a call that was interrupted. A list of messages may not.
    has_gaps: bool = False
    # The record of one request, which the record of the next one repeats and extends.
    is_request: bool = False
    messages: list[tuple[int, Any]] = field(default_factory=list)
    chars: int = 0

    def add(self, line: int, message: Any, chars: int = 0) -> None:
        self.messages.append((line, message))
        self.chars += chars
        if len(self.messages) > faults.MAX_RUN_MESSAGES:
            raise LogError(line, faults.TOO_LONG)
        if self.chars > faults.MAX_RUN_CHARS:
            raise LogError(line, faults.TOO_LARGE)


def finish(draft: Draft, name: str, warn: Warn) -> Run | None:
    """The run, or None if the model never replied."""
    builder = _Builder(draft.has_gaps)
    unknown: dict[str, int] = {}  # by type of block, its first line
    for number, (line, message) in enumerate(draft.messages, 1):
        with blaming(line, f"message {number}"):
            message = as_sent(expect(message, dict, "it"))
            for kind in unknown_blocks(message):
                unknown.setdefault(kind, line)
            for entry in format_of([message]).entries(message, number):
                builder.add(entry, line)
    for kind, line in unknown.items():
        warn(line, f"blocks of the type {kind!r:.60} are not counted")
    if builder.first_gap:
        warn(builder.first_gap.line, builder.first_gap.cause)
    if unanswered := builder.unanswered():
        warn(unanswered.line, f"the run ends on an unanswered call to {unanswered.tool!r:.60}")
    messages = builder.messages
    while messages and messages[-1]["role"] != "assistant":
        messages.pop()
    for first, *_ in (message["content"] for message in messages):
        if first["type"] == "text":
            first["text"] = "\n".join(first["text"])
    return Run(name, "\n".join(builder.system), messages) if messages else None


def strings_in(value: Any, depth: int = 1) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        if depth > faults.MAX_NESTING:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item, depth + 1)


class _Waiting(NamedTuple):
    result: Message
    tool: str
    line: int


class _Builder:
    """Formats split a turn in different ways, so its texts are joined and its calls renumbered.

    Thinking and images are left out: most logs do not keep them in a form that can be counted.
    """

    def __init__(self, has_gaps: bool) -> None:
        self.system: list[str] = []
        self.messages: list[Message] = []
        self.first_gap: LogError | None = None
        self._has_gaps = has_gaps
        self._calls = 0
        self._waiting: dict[str, deque[_Waiting]] = {}
        self._reply: list[Message] | None = None  # the blocks of the reply in progress
        self._results: list[Message] = []

    def unanswered(self) -> _Waiting | None:
        """A call of the latest reply that has no result."""
        return next((calls[0] for calls in self._waiting.values() if calls), None)

    def add(self, entry: Entry, line: int) -> None:
        if entry.role == REPLY:
            if entry.calls or entry.text.strip():
                self._add_reply(entry, line)
            return
        self._reply = None
        if entry.role == RESULT and (waiting := self._waiting.get(str(entry.call_id))):
            result = waiting.popleft().result
            result["content"] = entry.text
            if entry.is_error:
                result["is_error"] = True
        elif entry.role == RESULT:
            self._gap(line, f"the result of {entry.call_id!r:.60} answers no call just before it")
        elif entry.role == SYSTEM and not self.messages:
            self.system += filter(None, entry.texts)
        elif entry.text:
            last = self.messages[-1] if self.messages else {"role": ""}
            if last["role"] != "user" or last["content"] is self._results:
                self.messages.append({"role": "user", "content": []})
            _add_text(self.messages[-1]["content"], entry.text)

    def _gap(self, line: int, cause: str) -> None:
        if not self._has_gaps:
            raise LogError(line, cause)
        self.first_gap = self.first_gap or LogError(line, cause)

    def _add_reply(self, entry: Entry, line: int) -> None:
        if self._reply is None:
            if call := self.unanswered():
                self._gap(call.line, f"the call to {call.tool!r:.60} has no result")
            self._reply, self._results, self._waiting = [], [], {}
            self.messages.append({"role": "assistant", "content": self._reply})
        if entry.text.strip():
            _add_text(self._reply, entry.text)
        for call_id, name, arguments, _ in entry.calls:
            if not expect(name, str, "a tool's name"):
                raise TypeError("a tool call has no name")
            if not isinstance(arguments, dict):
                arguments = {"input": arguments} if arguments else {}
            deque(strings_in(arguments), maxlen=0)
            if not self._results:
                self.messages.append({"role": "user", "content": self._results})
            self._calls += 1
            if self._calls > faults.MAX_RUN_MESSAGES:
                raise LogError(line, faults.TOO_LONG)
            own_id = f"call_{self._calls}"
            self._reply.append({"type": "tool_use", "id": own_id, "name": name, "input": arguments})
            self._results.append({"type": "tool_result", "tool_use_id": own_id, "content": ""})
            waiting = _Waiting(self._results[-1], name, line)
            self._waiting.setdefault(str(call_id), deque()).append(waiting)


def _add_text(blocks: list[Message], text: str) -> None:
    """The parts stay a list until the end, as joining them one by one would take quadratic time."""
    if blocks and blocks[0]["type"] == "text":
        blocks[0]["text"].append(text)
    else:
        blocks.insert(0, {"type": "text", "text": [text]})
