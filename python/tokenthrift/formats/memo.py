"""Remembers the conversations in progress, so that a call does work only for its new messages.

A memo only makes things faster: whatever it holds can be derived again from the messages.
"""

from collections.abc import Callable
from operator import is_
from typing import Any, Generic, TypeVar

from tokenthrift._core import Watch
from tokenthrift.formats.read import read_message
from tokenthrift.formats.view import REPLY, Entry

State = TypeVar("State")

MAX_CONVERSATIONS = 128
MAX_CHARS = 64_000_000
_CHARS_BETWEEN_SWEEPS = 100_000


class Transcript(Generic[State]):
    """A conversation as read so far, and what its owner has derived from it."""

    __slots__ = ("chars", "entries", "fed", "messages", "sent", "state", "sweep_at", "watch")

    def __init__(self, state: State) -> None:
        self.state = state
        self.messages: list[Any] = []
        self.sent: list[Any] = []  # what the owner last made of them, if that may come back
        self.entries: list[Entry] = []
        self.watch = Watch()
        self.fed = 0
        self.chars = 0
        self.sweep_at = 0

    def unread(self) -> list[Entry]:
        """The entries that have come since this was last called."""
        fresh, self.fed = self.entries[self.fed :], len(self.entries)
        return fresh

    def read(self, messages: list[Any]) -> None:
        entries, watch = self.entries, self.watch
        for position in range(len(self.messages), len(messages)):
            message = messages[position]
            read_message(message, position, entries)
            self.chars += watch.append(message, entries[-1].role != REPLY)
            self.messages.append(message)


class TranscriptMemo(Generic[State]):
    """`take` a transcript, bring its state up to date from `unread()`, then `keep` it.

    A taken transcript belongs to one caller, so its state needs no lock. One that is not kept,
    as after an error, is read afresh next time.
    `dict.pop` is atomic, so the memo needs no lock either.
    """

    def __init__(self, new_state: Callable[[], State]) -> None:
        self._new_state = new_state
        self._by_last_message: dict[int, Transcript[State]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._new_state,)

    def take(self, messages: list[Any]) -> Transcript[State]:
        held = self._by_last_message
        for message in reversed(messages):
            if transcript := held.pop(id(message), None):
                if transcript.watch.holds(messages):
                    transcript.read(messages)
                    return transcript
                held[id(message)] = transcript  # its state may still fit by content
                break
        if originals := self._originals(messages):
            return self.take(originals)
        fresh = Transcript(self._new_state())
        fresh.read(messages)
        if equal := self._take_by_content(fresh.entries):
            fresh.state, fresh.fed = equal.state, equal.fed
        return fresh

    def keep(self, transcript: Transcript[State]) -> None:
        if not transcript.messages:
            return
        self._by_last_message[id(transcript.messages[-1])] = transcript
        if transcript.chars >= transcript.sweep_at:
            transcript.sweep_at = transcript.chars + _CHARS_BETWEEN_SWEEPS
            self._sweep()

    def _sweep(self) -> None:
        """Lets go of the conversations that have waited longest."""
        chars = 0
        for rank, (last_id, held) in enumerate(reversed(self._by_last_message.copy().items())):
            chars += held.chars
            if rank >= MAX_CONVERSATIONS or (rank and chars > MAX_CHARS):
                self._by_last_message.pop(last_id, None)

    def _originals(self, messages: list[Any]) -> list[Any] | None:
        """The history behind messages that start with what we last sent, unchanged."""
        for held in self._by_last_message.copy().values():
            if not held.sent:
                continue
            sent, originals = held.sent, held.messages.copy()
            if (
                len(sent) <= len(messages)
                and all(map(is_, reversed(sent), reversed(messages[: len(sent)])))
                and not all(map(is_, sent, originals))
                and held.watch.holds(originals)
            ):
                return originals + messages[len(sent) :]
        return None

    def _take_by_content(self, entries: list[Entry]) -> Transcript[State] | None:
        """Finds a conversation whose messages were loaded anew, as from a checkpoint."""
        for last_id, held in reversed(self._by_last_message.copy().items()):
            last = held.entries[-1:]
            if last and last == entries[len(held.entries) - 1 : len(held.entries)]:
                taken = self._by_last_message.pop(last_id, None)
                if taken and taken.entries == entries[: len(taken.entries)]:
                    return taken
                if taken:
                    self._by_last_message[last_id] = taken
        return None
