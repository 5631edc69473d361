"""Logs that hold one event a line: Claude Code's and Codex's, and bare messages.

Each reader takes the records that are its own, and hands back a draft when its context ends.
A compaction ends one, since the calls after it no longer send what came before.
"""

from collections.abc import Iterator
from typing import Any

from tokenthrift.replay.logs.draft import Draft
from tokenthrift.replay.logs.faults import expect
from tokenthrift.replay.logs.records import Record
from tokenthrift.replay.logs.saved import is_message


class BareMessages:
    """One message a line, or the items of a list of messages."""

    def __init__(self) -> None:
        self._draft = Draft()

    owns = staticmethod(is_message)

    def add(self, record: Record) -> Iterator[Draft]:
        self._draft.add(record.line, record.value, record.chars)
        yield from ()

    def close(self) -> Iterator[Draft]:
        yield self._draft


class Codex:
    def __init__(self) -> None:
        self._draft = Draft(has_gaps=True)
        self._instructions = ""

    @staticmethod
    def owns(event: dict[str, Any]) -> bool:
        return "payload" in event and "type" in event

    def add(self, record: Record) -> Iterator[Draft]:
        kind, payload = record.value["type"], record.value["payload"]
        if kind == "response_item":
            self._draft.add(record.line, payload, record.chars)
        elif kind in ("session_meta", "compacted"):
            yield self._draft
            history: list[Any] = []
            if kind == "session_meta":
                base = expect(payload, dict, "'payload'").get("base_instructions") or {}
                self._instructions = base.get("text") or ""
            else:
                summary = {"role": "user", "content": payload.get("message")}
                history = payload.get("replacement_history") or [summary]
            self._draft = Draft(has_gaps=True)
            for message in ({"role": "system", "content": self._instructions}, *history):
                self._draft.add(record.line, message)

    def close(self) -> Iterator[Draft]:
        yield self._draft


class ClaudeCode:
    """A subagent has a context of its own, so it is a run of its own."""

    def __init__(self) -> None:
        self._threads: dict[str, _Thread] = {}

    @staticmethod
    def owns(event: dict[str, Any]) -> bool:
        marks = ("uuid", "sessionId", "session_id", "leafUuid", "messageId")
        return "type" in event and "role" not in event and not event.keys().isdisjoint(marks)

    def add(self, record: Record) -> Iterator[Draft]:
        event = record.value
        agent = event.get("parent_tool_use_id") or ""
        if event.get("isSidechain"):
            agent = event.get("agentId") or "subagent"
        # A session's first event has no parent, and nor has a compaction.
        if event.get("parentUuid", "") is None and agent in self._threads:
            yield self._threads.pop(agent).draft
        if agent not in self._threads:
            self._threads[agent] = _Thread(str(agent))
        self._threads[agent].add(record)

    def close(self) -> Iterator[Draft]:
        return (thread.draft for thread in self._threads.values())


class _Thread:
    def __init__(self, agent: str) -> None:
        self.draft = Draft(label=agent, has_gaps=True)
        self._length_after: dict[str, int] = {}  # by event
        self._reply_id: object = None
        self._reply: list[Any] = []

    def add(self, record: Record) -> None:
        event = record.value
        if event.get("uuid") in self._length_after:
            return
        if event["type"] == "user":
            self._rewind(event)
            self.draft.add(record.line, event["message"], record.chars)
        elif event["type"] == "assistant":
            self._add_reply(expect(event["message"], dict, "'message'"), record)
        if event.get("uuid"):
            self._length_after[event["uuid"]] = len(self.draft.messages)

    def _rewind(self, event: dict[str, Any]) -> None:
        """A prompt in the place of an earlier one abandons all that followed from that one."""
        messages = self.draft.messages
        fork = self._length_after.get(event.get("parentUuid", ""), len(messages))
        if fork < len(messages) and _is_prompt(event["message"]) and _is_prompt(messages[fork][1]):
            del messages[fork:]

    def _add_reply(self, message: dict[str, Any], record: Record) -> None:
        """Each block of a reply is an event, and results may be logged between them."""
        if message.get("model") == "<synthetic>":  # the program's own notice, not a model's reply
            return
        if message.get("id") is None or message["id"] != self._reply_id:
            self._reply_id, self._reply = message.get("id"), []
            self.draft.add(record.line, {"role": "assistant", "content": self._reply})
        content = message["content"]
        self._reply += [content] if isinstance(content, str) else expect(content, list, "'content'")
        self.draft.chars += record.chars


def _is_prompt(message: dict[str, Any]) -> bool:
    content = message["content"]
    return message["role"] == "user" and (
        isinstance(content, str) or all(block["type"] != "tool_result" for block in content)
    )


Session = BareMessages | Codex | ClaudeCode
SESSIONS: tuple[type[Session], ...] = (Codex, ClaudeCode, BareMessages)
