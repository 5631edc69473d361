"""The messages of one request, with their records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tokenthrift._core import Scan, hash_text
from tokenthrift.core.boundary import Boundary
from tokenthrift.core.entries import entries_of
from tokenthrift.core.format import Format
from tokenthrift.core.memo import Conversation
from tokenthrift.core.prompt import REPLY, Entry
from tokenthrift.core.records import RecordStore


@dataclass(slots=True)
class Transcript:
    format: Format[Any]
    messages: Sequence[object]
    scan: Scan
    caller: str
    records: RecordStore | None
    is_tool_output: Callable[[str], bool] | None
    boundary: Boundary

    def record_key(self, history_key: int) -> str:
        return f"{hash_text(self.caller):016x}{history_key:016x}"

    def entries_from(self, start: int) -> list[Entry]:
        entries = entries_of(self.format, self.messages, start, self.is_tool_output)
        if self.records:
            self._fetch_records(self.records, entries)
        for entry in entries:
            if entry.unknown:
                self.boundary.notices.give(
                    f"{self.format.name} parts of the type {entry.unknown!r:.60} cannot be "
                    "shortened, and are sent whole. A tool of your own can return text instead."
                )
        return entries

    def unread_by(self, conversation: Conversation) -> list[Entry]:
        """The entries that are new to it. It counts them as read."""
        count = conversation.count
        fresh = self.entries_from(count)
        if count and fresh and (fresh[0].role != REPLY or conversation.is_mid_reply):
            # A result can be tied to its call only if the two are read together.
            step = self.entries_from(conversation.step_start)
            fresh = [entry for entry in step if entry.position >= count]
        for entry in fresh:
            if entry.role == REPLY and not entry.continues:
                conversation.step_start = entry.position
            conversation.is_mid_reply = entry.role == REPLY or entry.is_inline
        conversation.count = len(self.messages)
        return fresh

    def _fetch_records(self, records: RecordStore, entries: list[Entry]) -> None:
        replies = {
            self.record_key(self.scan.key(entry.position)): entry
            for entry in entries
            if entry.role == REPLY and not entry.continues and entry.record is None
        }
        found = self.boundary.guarded(records.get, list(replies)) if replies else None
        for key, record in (found or {}).items():
            reply = replies[key]
            reply.record = record
            reply.usage, reply.model = reply.usage or record.usage, record.model or reply.model
