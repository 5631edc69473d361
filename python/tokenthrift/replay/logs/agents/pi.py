"""The sessions of the pi coding agent, which are trees of entries."""

from collections.abc import Iterator
from typing import Any

from tokenthrift.replay.logs.draft import (
    Draft,
    Logged,
    Message,
    Reply,
    calling,
    said,
    tool_call,
    tool_result,
)
from tokenthrift.replay.logs.faults import Warn
from tokenthrift.replay.logs.records import JsonValue
from tokenthrift.replay.logs.usage import seconds, tokens, usage


class Pi:
    def __init__(self, warn: Warn) -> None:
        self._draft = Draft(has_gaps=True)
        self._ends: dict[Any, tuple[Draft, int]] = {}  # by entry, where the history ends after it
        self._lines: dict[Any, int] = {}  # by entry
        self._entries = 0

    @staticmethod
    def owns(event: Message) -> bool:
        return event.get("type") == "session" and "cwd" in event

    def add(self, record: JsonValue) -> Iterator[Draft]:
        entry, kind = record.value, record.value["type"]
        here = self._draft, len(self._draft.messages)
        if kind == "session" or entry.get("parentId", "") is None:
            parent = self._draft, 0
        else:
            parent = self._ends.get(entry.get("parentId"), here)
        if parent[0] is not here[0] or parent[1] != here[1]:
            yield self._draft
            self._draft = parent[0].branch(parent[1])
        if kind == "compaction":
            yield self._draft
            self._compact(entry, record.line)
        elif kind == "message":
            self._add_message(entry["message"], record)
        elif kind in ("custom_message", "branch_summary"):
            self._draft.add(record.line, said("user", entry.get("content") or entry.get("summary")))
        # The first version of the format has no ids, and names an entry by its index.
        self._entries = 0 if kind == "session" else self._entries + 1
        self._lines[entry.get("id")] = self._lines[self._entries] = record.line
        if "id" in entry:
            self._ends[entry["id"]] = self._draft, len(self._draft.messages)

    def close(self) -> Iterator[Draft]:
        yield self._draft

    def _compact(self, entry: Message, line: int) -> None:
        first = entry.get("firstKeptEntryId", entry.get("firstKeptEntryIndex", ""))
        first_line = self._lines.get(first, line)
        kept = [logged for logged in self._draft.messages if logged.line >= first_line]
        summary = Logged(max(first_line - 1, 1), said("user", entry["summary"]))
        self._draft = self._draft.compacted([summary, *kept])

    def _add_message(self, message: Message, record: JsonValue) -> None:
        role, content, reply = message["role"], message.get("content"), None
        if role == "assistant":
            reply = _reply(message, record.value.get("timestamp"))
            calls = [
                tool_call(block["id"], block["name"], block.get("arguments"))
                for block in message["content"]
                if block["type"] == "toolCall"
            ]
            # The calls of a reply that was broken off are never run, nor sent again.
            is_whole = message.get("stopReason") not in ("aborted", "error")
            blocks = [block for block in message["content"] if block["type"] != "toolCall"]
            sent = calling(blocks, calls) if is_whole else said("assistant", "")
        elif role == "toolResult":
            sent = tool_result(message["toolCallId"], content, message.get("isError"))
        elif role == "bashExecution" and not message.get("excludeFromContext"):
            sent = said("user", f"{message['command']}\n{message['output']}")
        else:
            sent = said("user", content)
        self._draft.add(record.line, sent, reply, record.chars)


def _reply(message: Message, logged_at: Any) -> Reply:
    counts = message.get("usage")
    whole, output = tokens(counts, "input", "cacheRead", "cacheWrite"), tokens(counts, "output")
    read, written = tokens(counts, "cacheRead"), tokens(counts, "cacheWrite")
    used = usage(whole, read, written, output, tokens(counts, "cacheWrite1h"))
    started = message.get("timestamp")
    return Reply(str(started or ""), message.get("model", ""), seconds(started or logged_at), used)
