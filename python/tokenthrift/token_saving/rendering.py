"""A conversation's messages with the edits made so far. The others stay the same objects."""

from collections.abc import Callable, Iterable
from typing import Any

from tokenthrift._core import Watch
from tokenthrift.formats.markers import lifetimes, with_marker
from tokenthrift.formats.read import fields
from tokenthrift.formats.view import REPLY, Entry
from tokenthrift.formats.write import with_texts, without_thinking

Footer = Callable[[Entry], str]
_NO_WATCH = Watch()
_MARKED_SLOT = 2**32 - 1  # beyond any message's position


class Rendering:
    __slots__ = (
        "_marked",
        "_texts",
        "_unthought",
        "_watch",
        "_watches_copies",
        "has_gaps",
        "markers",
        "messages",
    )

    def __init__(self) -> None:
        self._texts: dict[int, dict[int, str]] = {}  # by entry, then by text
        self._unthought: set[int] = set()
        self._watch = _NO_WATCH
        self._watches_copies = False
        self.messages: list[Any] = []
        self._marked: tuple[Any, int, str, Any] | None = None
        self.markers: list[tuple[int, str]] = []  # the user's own: position and lifetime
        self.has_gaps = False  # whether a message is None, as it held only thinking

    def extend(
        self, messages: list[Any], entries: list[Entry], watch: Watch, watches_copies: bool
    ) -> None:
        """Takes in new messages. Under another watch, all of them are new objects."""
        is_new = watch is not self._watch
        if is_new:
            self._watch, self._watches_copies = watch, watches_copies
            self.messages, self.markers, self._marked = [], [], None
        for message in messages[len(self.messages) :]:
            found = fields(message)
            content = found.get("content")
            if type(content) is not str or "cache_control" in found:
                self.markers += [(len(self.messages), ttl) for ttl in lifetimes([found], 3)]
            self.messages.append(message)
        if is_new:
            self._rewrite({*self._texts, *self._unthought}, entries, messages)

    def clear_edits(self, messages: list[Any]) -> None:
        self._texts, self._unthought, self.messages = {}, set(), list(messages)

    def edit(
        self,
        edits: list[tuple[int, int, str, bool]],
        unthought: list[int],
        entries: list[Entry],
        messages: list[Any],
        footer: Footer | None,
    ) -> None:
        for index, part, text, omits in edits:
            if footer and omits:
                longer = text + footer(entries[index])
                text = longer if len(longer) < len(entries[index].texts[part]) else text
            self._texts.setdefault(index, {})[part] = text
        self._unthought.update(unthought)
        self._rewrite([edit[0] for edit in edits] + unthought, entries, messages)

    def _rewrite(self, changed: Iterable[int], entries: list[Entry], messages: list[Any]) -> None:
        by_position = {}
        for index in changed:
            entry = entries[index]
            # Results that share a message build on each other's copies.
            copy = (self.messages if entry.block >= 0 else messages)[entry.position]
            if index in self._texts:
                copy = with_texts(copy, entry, self._texts[index])
            if index in self._unthought:
                copy = without_thinking(copy)
                self.has_gaps |= copy is None
            self.messages[entry.position] = copy
            by_position[entry.position] = entry
        for position, entry in by_position.items():
            self._follow(position, entry, messages[position], self.messages[position])

    def _follow(self, slot: int, entry: Entry, original: Any, copy: Any) -> None:
        """A copy is made again if its original changes, or if the caller changes the copy."""
        watched = [(original, entry.role == REPLY)]  # the memo watches other content in depth
        self._watch.whole(slot, [*watched, (copy, True)] if self._watches_copies else watched)

    def markers_around(self, entry: Entry) -> tuple[list[str], list[str]]:
        """The lifetimes before and after an entry. Those in its own message count on both sides."""
        before = [ttl for position, ttl in self.markers if position <= entry.position]
        return before, [ttl for position, ttl in self.markers if position >= entry.position]

    def marked(self, entry: Entry, ttl: str) -> Any:
        """The entry's message with our breakpoint: the same copy for as long as that stays."""
        message = self.messages[entry.position]
        held = self._marked
        if not (held and held[0] is message and held[1:3] == (entry.block, ttl)):
            held = self._marked = (message, entry.block, ttl, with_marker(message, entry, ttl))
            self._follow(_MARKED_SLOT, entry, message, held[3])
        return held[3]
