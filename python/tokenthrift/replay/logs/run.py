"""The one form that all runs are replayed in, whatever their logs looked like."""

import json
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from tokenthrift.core.prompt import REPLY, RESULT, SYSTEM, Entry
from tokenthrift.formats import format_of
from tokenthrift.formats.converse import CONVERSE
from tokenthrift.formats.gemini import GEMINI
from tokenthrift.formats.langchain import LANGCHAIN_MESSAGES
from tokenthrift.replay.logs import faults
from tokenthrift.replay.logs.draft import Agent, Draft, Message, Reply
from tokenthrift.replay.logs.faults import LogError, Warn, blaming, expect
from tokenthrift.replay.logs.saved import as_sent, reply_in

_AGENTS = {LANGCHAIN_MESSAGES: Agent.LANGCHAIN, GEMINI: Agent.UNPROXIED, CONVERSE: Agent.UNPROXIED}


class Run(NamedTuple):
    """An Anthropic request that ends on the last reply."""

    name: str
    system: str
    messages: list[Message]
    replies: list[Reply]  # one for each of the assistant's messages
    marks: list[int]  # for each reply, a hash of what it said, to know it by in another log
    agent: Agent = Agent.OTHER
    tools: str = ""  # their definitions, as JSON
    is_request: bool = False


def finish(draft: Draft, name: str, warn: Warn) -> Run | None:
    """The run, or None if the model made no reply of its own in it."""
    builder, agent = _Builder(draft), draft.agent
    unknown: dict[str, int] = {}  # by type of block, its first line
    for position, (line, logged, reply) in enumerate(draft.messages):
        with blaming(line, f"message {position + 1}"):
            message = as_sent(expect(logged, dict, "it"))
            format = format_of([message])
            agent = _AGENTS.get(format, agent)
            for entry in format.entries(message, position):
                if entry.unknown:
                    unknown.setdefault(entry.unknown, line)
                if entry.role == REPLY:
                    builder.add_reply(entry, reply or reply_in(message), line)
                else:
                    builder.add_input(entry, line)
    replies = builder.replies
    if all(reply.is_repeat for reply in replies):
        return None
    if not any(reply.usage for reply in replies):
        for kind, line in unknown.items():
            warn(line, f"blocks of the type {kind!r:.60} are not counted")
    if builder.first_gap:
        warn(builder.first_gap.line, builder.first_gap.cause)
    if (unanswered := builder.unanswered()) and not draft.is_request:
        warn(unanswered.line, f"the run ends on an unanswered call to {unanswered.tool!r:.60}")
    with blaming(draft.messages[0].line, "'tools'"):
        tools = json.dumps(draft.tools, ensure_ascii=False) if draft.tools else ""
    system, messages = "\n".join(builder.system), builder.finished_messages()
    return Run(name, system, messages, replies, builder.marks, agent, tools, draft.is_request)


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

    Of thinking only the size is kept, and of a result's images only their number.
    """

    def __init__(self, draft: Draft) -> None:
        self.system: list[str] = []
        self.replies: list[Reply] = []
        self.marks: list[int] = []
        self.first_gap: LogError | None = None
        self._draft = draft
        self._messages: list[Message] = []
        self._calls = 0
        self._waiting: dict[str, deque[_Waiting]] = {}
        self._logged_reply: Reply | None = None
        self._is_replying = False
        self._blocks: list[Message] = []  # of the latest reply
        self._results: list[Message] = []

    def unanswered(self) -> _Waiting | None:
        """A call of the latest reply that has no result."""
        return next((calls[0] for calls in self._waiting.values() if calls), None)

    def finished_messages(self) -> list[Message]:
        while self._messages[-1]["role"] != "assistant":
            self._messages.pop()
        for blocks in (message["content"] for message in self._messages):
            if not blocks:
                _add_text(blocks, "")
            if blocks[0]["type"] == "text":
                blocks[0]["text"] = "\n".join(blocks[0]["text"])
        return self._messages

    def add_input(self, entry: Entry, line: int) -> None:
        self._is_replying = False
        if entry.role == RESULT and (waiting := self._waiting.get(str(entry.call_id))):
            result = waiting.popleft().result
            result["content"] = entry.text
            if entry.is_error:
                result["is_error"] = True
            if entry.images:
                result["images"] = len(entry.images)
        elif entry.role == RESULT:
            self._gap(line, f"the result of {entry.call_id!r:.60} answers no call just before it")
        elif entry.role == SYSTEM and not self._messages:
            self.system += filter(None, entry.texts)
        elif entry.text:
            last = self._messages[-1] if self._messages else {"role": ""}
            if last["role"] != "user" or last["content"] is self._results:
                self._messages.append({"role": "user", "content": []})
            _add_text(self._messages[-1]["content"], entry.text)

    def add_reply(self, entry: Entry, logged: Reply | None, line: int) -> None:
        text = entry.text if entry.text.strip() else ""
        if not (logged is self._logged_reply if logged else self._is_replying):
            if not (entry.calls or text or entry.thinking or (logged and logged.usage)):
                return
            self._start_reply(logged, is_inherited=entry.position < self._draft.inherited)
        self._is_replying = True
        self.replies[-1].thinking += entry.thinking
        if text:
            _add_text(self._blocks, text)
        self.marks[-1] += hash(text)
        for call in entry.calls:
            self._add_call(str(call.id), call.name, call.args, line)

    def _start_reply(self, logged: Reply | None, is_inherited: bool) -> None:
        if call := self.unanswered():
            self._gap(call.line, f"the call to {call.tool!r:.60} has no result")
        self._logged_reply = logged
        self._blocks, self._results, self._waiting = [], [], {}
        self._messages.append({"role": "assistant", "content": self._blocks})
        model = expect((logged and logged.model) or self._draft.model or "", str, "the model")
        self.replies.append(replace(logged or Reply(), model=model, is_repeat=is_inherited))
        self.marks.append(0)

    def _add_call(self, call_id: str, name: Any, arguments: Any, line: int) -> None:
        if not expect(name, str, "a tool's name"):
            raise TypeError("a tool call has no name")
        if not isinstance(arguments, dict):
            arguments = {"input": arguments} if arguments else {}
        self.marks[-1] += hash((call_id, *strings_in(arguments)))
        if not self._results:
            self._messages.append({"role": "user", "content": self._results})
        self._calls += 1
        if self._calls > faults.MAX_RUN_MESSAGES:
            raise LogError(line, faults.TOO_LONG)
        own_id = f"call_{self._calls}"
        self._blocks.append({"type": "tool_use", "id": own_id, "name": name, "input": arguments})
        self._results.append({"type": "tool_result", "tool_use_id": own_id, "content": ""})
        self._waiting.setdefault(call_id, deque()).append(_Waiting(self._results[-1], name, line))

    def _gap(self, line: int, cause: str) -> None:
        if not self._draft.has_gaps:
            raise LogError(line, cause)
        self.first_gap = self.first_gap or LogError(line, cause)


def _add_text(blocks: list[Message], text: str) -> None:
    """The parts stay a list until the end, as joining them one by one would take quadratic time."""
    if blocks and blocks[0]["type"] == "text":
        blocks[0]["text"].append(text)
    else:
        blocks.insert(0, {"type": "text", "text": [text]})
