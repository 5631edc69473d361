"""Claude Code's sessions, and its `stream-json` output."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tokenthrift.core.usage import Usage
from tokenthrift.replay.logs.draft import Agent, Draft, Message, Reply, said
from tokenthrift.replay.logs.faults import Warn, expect
from tokenthrift.replay.logs.records import JsonValue
from tokenthrift.replay.logs.usage import seconds, usage_in

_MARKS = ("uuid", "sessionId", "session_id", "leafUuid", "messageId")


@dataclass
class _Thread:
    """The main conversation, or a subagent's."""

    draft: Draft
    last_input_time: Any = None
    last_counts: object = None  # most events repeat those of the one before
    last_usage: Usage | None = None
    replies: dict[str, tuple[Reply, list[Any]]] = field(default_factory=dict)  # with their blocks


class _Place(NamedTuple):
    """Where a thread stood after an event."""

    thread: _Thread
    draft: Draft
    length: int


class ClaudeCode:
    def __init__(self, warn: Warn) -> None:
        self._threads: list[_Thread] = []
        self._latest: dict[str, _Thread] = {}  # by agent
        self._places: dict[str, _Place] = {}  # by event

    @staticmethod
    def owns(event: Message) -> bool:
        return "type" in event and "role" not in event and not event.keys().isdisjoint(_MARKS)

    def add(self, record: JsonValue) -> Iterator[Draft]:
        event = record.value
        # A resumed session writes its history again.
        if "type" not in event or event.get("uuid") in self._places:
            return
        parent = self._places.get(event.get("parentUuid", ""))
        thread = self._thread_of(event, parent)
        parent = parent if parent and parent.thread is thread else None
        if is_compaction := event.get("subtype") == "compact_boundary":
            yield thread.draft
            thread.draft = thread.draft.compacted([])
        elif event["type"] == "user":
            if parent and _is_prompt(event["message"]) and _rewinds_to(parent):
                yield thread.draft
                thread.draft = parent.draft.branch(parent.length)
            thread.draft.add(record.line, event["message"], chars=record.chars)
            thread.last_input_time = event.get("timestamp")
        elif event["type"] == "assistant":
            _add_reply(thread, expect(event["message"], dict, "'message'"), record)
        if event.get("uuid"):
            place = _Place(thread, thread.draft, len(thread.draft.messages))
            # A notice may stand between a rewound prompt and the reply that it follows.
            is_notice = event["type"] not in ("user", "assistant") and not is_compaction
            self._places[event["uuid"]] = parent if parent and is_notice else place

    def close(self) -> Iterator[Draft]:
        return (thread.draft for thread in self._threads)

    def _thread_of(self, event: Message, parent: _Place | None) -> _Thread:
        agent = str(event.get("parent_tool_use_id") or "")
        if event.get("isSidechain"):
            agent = str(event.get("agentId") or "subagent")
        # Early releases name no agent, so only the parents tell parallel subagents apart.
        if parent and parent.draft.label == agent:
            self._latest[agent] = parent.thread
        elif agent not in self._latest or _starts_afresh(event):
            self._latest[agent] = _Thread(Draft(agent, Agent.CLAUDE_CODE, has_gaps=True))
            self._threads.append(self._latest[agent])
        return self._latest[agent]


def _starts_afresh(event: Message) -> bool:
    return event.get("parentUuid", "") is None and event.get("subtype") != "microcompact_boundary"


def _rewinds_to(place: _Place) -> bool:
    """Whether a prompt there takes the place of an earlier one, or goes back to another branch.

    Parallel calls fork the events too, and are no rewind.
    """
    messages = place.draft.messages
    if place.length == len(messages):
        return place.draft is not place.thread.draft
    return _is_prompt(messages[place.length].message)


def _is_prompt(message: Message) -> bool:
    content = message["content"]
    return message["role"] == "user" and (
        isinstance(content, str) or all(block["type"] != "tool_result" for block in content)
    )


def _add_reply(thread: _Thread, message: Message, record: JsonValue) -> None:
    """Each block of a reply is an event with the usage so far, and results may come between."""
    if message.get("model") == "<synthetic>" or record.value.get("isApiErrorMessage"):
        return
    reply_id = str(message.get("id") or "")
    if (counts := message.get("usage")) != thread.last_counts:
        thread.last_counts, thread.last_usage = counts, usage_in(message)
    usage = thread.last_usage
    if not (reply_id in thread.replies and _is_same_call(thread, reply_id, usage)):
        at = seconds(thread.last_input_time or record.value.get("timestamp"))
        reply, blocks = thread.replies[reply_id] = Reply(reply_id, message.get("model", ""), at), []
        thread.draft.add(record.line, said("assistant", blocks), reply)
        thread.last_input_time = None
    reply, blocks = thread.replies[reply_id]
    if usage and (reply.usage is None or usage.output >= reply.usage.output):
        reply.usage, reply.is_partial = usage, message.get("stop_reason", "") is None
    content = message["content"]
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    for block in expect(content, list, "'content'"):
        _add_block(blocks, block)
    thread.draft.chars += record.chars


def _is_same_call(thread: _Thread, reply_id: str, usage: Usage | None) -> bool:
    """A gateway, or a redactor, may give every reply one id."""
    reply, _ = thread.replies[reply_id]
    is_under_way = bool(thread.draft.messages) and thread.draft.messages[-1].reply is reply
    has_grown = usage and reply.usage and usage.input != reply.usage.input
    return bool(reply_id) and (is_under_way or not has_grown)


def _add_block(blocks: list[Message], block: Message) -> None:
    """A streamed block may be logged again, as it was or further on."""
    kind = block["type"]
    for at, earlier in enumerate(blocks):
        if earlier["type"] == kind and (
            earlier.get("id") == block["id"]
            if "id" in block
            else earlier == block or (kind == "text" and block["text"].startswith(earlier["text"]))
        ):
            blocks[at] = block
            return
    blocks.append(block)
