"""Remembers the conversations in progress, so that a call does work only for its new messages.

A memo only makes things faster: whatever it holds can be derived again from the messages.
"""

from collections.abc import Callable
from threading import Lock
from typing import Any, Generic, TypeVar

from tokenthrift._core import Watch
from tokenthrift.formats.read import read_message
from tokenthrift.formats.view import REPLY, Entry

State = TypeVar("State")

MAX_CONVERSATIONS = 128
MAX_CHARS = 64_000_000


class Transcript(Generic[State]):
    """A conversation as read so far, and what its owner has derived from it."""

    __slots__ = ("chars", "entries", "fed", "last_id", "state", "watch")

    def __init__(self, state: State) -> None:
        self.state = state
        self.entries: list[Entry] = []
        self.watch = Watch()
        self.fed = 0
        self.chars = 0
        self.last_id = 0

    def unread(self) -> list[Entry]:
        """The entries that have come since this was last called."""
        fresh, self.fed = self.entries[self.fed :], len(self.entries)
        return fresh

    def read(self, messages: list[Any]) -> None:
        entries, watch = self.entries, self.watch
        known = len(entries)
        for position in range(len(watch), len(messages)):
            read_message(messages[position], position, entries)
            watch.append(messages[position], entries[-1].role != REPLY)
        for entry in entries[known:]:
            self.chars += sum(map(len, entry.texts))
        self.last_id = id(messages[-1]) if messages else 0


class TranscriptMemo(Generic[State]):
    """`take` a transcript, bring its state up to date from `unread()`, then `keep` it.

    A taken transcript belongs to one caller, so its state needs no lock. One that is not kept,
    as after an error, is read afresh next time.
    """

    def __init__(self, new_state: Callable[[], State]) -> None:
        self._new_state = new_state
        self._by_last_message: dict[int, Transcript[State]] = {}
        self._chars = 0
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._new_state,)

    def take(self, messages: list[Any]) -> Transcript[State]:
        transcript = self._take_by_identity(messages)
        if transcript is not None and transcript.watch.holds(messages):
            transcript.read(messages)
            return transcript
        fresh = Transcript(self._new_state())
        fresh.read(messages)
        if (equal := self._take_by_content(fresh.entries)) is not None:
            fresh.state, fresh.fed = equal.state, equal.fed
        return fresh

    def keep(self, transcript: Transcript[State]) -> None:
        with self._lock:
            held = self._by_last_message
            if transcript.last_id in held:
                self._remove(transcript.last_id)
            held[transcript.last_id] = transcript
            self._chars += transcript.chars
            while len(held) > MAX_CONVERSATIONS or (self._chars > MAX_CHARS and len(held) > 1):
                self._remove(next(iter(held)))

    def _remove(self, last_id: int) -> Transcript[State]:
        transcript = self._by_last_message.pop(last_id)
        self._chars -= transcript.chars
        return transcript

    def _take_by_identity(self, messages: list[Any]) -> Transcript[State] | None:
        with self._lock:
            for message in reversed(messages):
                if id(message) in self._by_last_message:
                    return self._remove(id(message))
        return None

    def _take_by_content(self, entries: list[Entry]) -> Transcript[State] | None:
        """Finds a conversation whose messages were loaded anew, as from a checkpoint."""
        with self._lock:
            for last_id, held in reversed(self._by_last_message.items()):
                count = len(held.entries)
                if (
                    0 < count <= len(entries)
                    and held.entries[-1] == entries[count - 1]
                    and held.entries == entries[:count]
                ):
                    return self._remove(last_id)
        return None
