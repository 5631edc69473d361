"""The edits made to one conversation so far, by where they stand in its messages."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tokenthrift._core import Plan
from tokenthrift.core.patch import Mark, Note, Patch
from tokenthrift.core.prompt import REPLY, Entry, Path, Place


class Address(NamedTuple):
    position: int
    block: int
    places: Sequence[Place]
    images: Sequence[Path]
    is_in_reply: bool


class Edits:
    """Rust numbers the entries in the order in which they were added."""

    def __init__(self) -> None:
        self._addresses: list[Address] = []
        self._texts: dict[int, dict[Place, str]] = {}
        self._images: dict[int, list[Path]] = {}
        self._unthought: set[int] = set()
        self._folded: dict[int, set[int] | None] = {}
        self._note: list[Note] = []
        self._copies: dict[int, object] = {}
        self._edits_replies = False

    def add(self, entries: Iterable[Entry]) -> None:
        self._addresses += [
            Address(it.position, it.block, it.places, it.images, it.role == REPLY or it.is_inline)
            for it in entries
        ]

    @property
    def moves_blocks(self) -> bool:
        """Whether a text that may be edited again no longer stands where it was read."""
        return bool(self._unthought) and self._edits_replies

    def take_in(self, plan: Plan) -> None:
        addresses = self._addresses
        for edit in plan.edits:
            address = addresses[edit.entry]
            self._texts.setdefault(address.position, {})[address.places[edit.part]] = edit.text
            self._copies.pop(address.position, None)
            self._edits_replies |= address.is_in_reply
        for entry in plan.unpictured:
            self._images.setdefault(addresses[entry].position, []).extend(addresses[entry].images)
        self._unthought.update(addresses[entry].position for entry in plan.unthought)
        if plan.note is not None:
            self._fold(plan.folded)
            self._note = [Note(addresses[plan.note_before].position, plan.note)]

    def _fold(self, entries: list[int]) -> None:
        addresses, gone = self._addresses, set(entries)
        for entry in entries:
            position, block = addresses[entry][:2]
            # The user's own text may share a message with results, and follows them.
            last = entry
            while last + 1 < len(addresses) and addresses[last + 1].position == position:
                last += 1
            self._folded[position] = (
                None if last in gone else {*(self._folded.get(position) or ()), block}
            )
            for edits in (self._texts, self._images, self._copies):
                edits.pop(position, None)
            self._unthought.discard(position)

    def patch(self) -> Patch:
        notes = self._note.copy()
        return Patch(
            self._texts, self._images, self._unthought, self._folded, notes, copies=self._copies
        )

    def position(self, entry: int) -> int:
        return self._addresses[entry].position

    def mark(self, entry: int, ttl: str) -> Mark:
        return Mark(self._addresses[entry].position, self._addresses[entry].block, ttl)
