"""Where hints go: tagged user messages that follow a step's results, and then stay there.

A hint is never saved as a message. It is recorded with the reply that it came before, and is put
back in front of that reply in every later request. Standing rules go in front of the user's turn
instead, since other middleware takes the last user message for the question.
"""

from collections.abc import Iterable

from tokenthrift.core.patch import Note
from tokenthrift.core.prompt import HINT, REPLY, SYSTEM, USER, Entry
from tokenthrift.core.record import STANDING, Hint


class HintPlaces:
    """The recorded hints of one conversation that outer middleware has not put back already."""

    def __init__(self) -> None:
        self.notes: list[Note] = []
        self.has_room = True  # the API allows no text beside a result that goes to code
        self._turn_start: int | None = None
        self._user_start: int | None = None  # of the user messages and hints that were just read
        self._in_turn: set[Hint] = set()
        self._pending: list[Hint] = []

    def read(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if self._turn_start is None and entry.role != SYSTEM:
                self._turn_start = entry.position
            if entry.role == REPLY:
                if entry.record and entry.record.hints:
                    self.notes += self.notes_for(entry.record.hints, entry.position)
                self.has_room = True
            self.has_room &= not entry.is_for_code
            if entry.role not in (USER, HINT):
                self._user_start, self._pending = None, []
                continue
            if self._user_start is None:
                self._user_start = entry.position
            if entry.hint:
                self._pending.append(entry.hint)
                self._in_turn.add(entry.hint)
            else:
                self._turn_start, self._in_turn = self._user_start, set(self._pending)

    def notes_for(self, hints: Iterable[Hint], position: int) -> list[Note]:
        """Where the hints of the call at `position` go."""
        are_back = any(hint.source != STANDING for hint in self._pending)
        notes = []
        for hint in hints:
            if hint.source != STANDING:
                notes += [] if are_back else [Note(position, hint.text, hint)]
            elif hint not in self._in_turn:
                note = Note(self._turn_start or 0, hint.text, hint)
                notes += [] if note in self.notes else [note]
        return notes
