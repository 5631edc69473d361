"""Remembers the conversations in progress, so that a call does work only for its new messages.

A memo only makes things faster: whatever it holds can be derived again from the messages and their
records. It finds a conversation by a hash of its content.
"""

import random
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from tokenthrift._core import Scan
from tokenthrift.core.hints import HintPlaces
from tokenthrift.core.locks import ProcessLock

MEMO_BYTES = 1 << 30
# It grows past this only as evicted conversations come back, so finished ones cannot fill it.
_FIRST_BYTES = 12 << 20
_MOST_FORGOTTEN = 20_000
_IDLE_SECONDS = 2 * 3600


@dataclass(slots=True, eq=False)
class Conversation:
    """What has been derived from one conversation's messages so far."""

    count: int = 0  # of the messages read
    step_start: int = 0  # the position of the latest reply
    is_mid_reply: bool = False  # a further message could be part of that reply
    states: dict[int, Any] = field(default_factory=dict)  # by policy
    hints: HintPlaces = field(default_factory=HintPlaces)
    marked: set[int] = field(default_factory=set)  # the messages that we marked at the last call
    bytes: int = 0
    names: list[Hashable] = field(default_factory=list)  # under which the memo holds it
    kept_at: float = 0.0


class Memo:
    """`take` a conversation, bring it up to date, then `keep` it.

    While taken it belongs to one caller, so it needs no lock. One that is not kept, as after an
    error, is derived afresh next time.
    """

    def __init__(self, most_bytes: int = MEMO_BYTES) -> None:
        self._most_bytes = most_bytes
        self._room = min(most_bytes, _FIRST_BYTES)
        self._forgotten: dict[Hashable, int] = {}  # the sizes of those let go for room
        self._by_name: dict[Hashable, Conversation] = {}
        self._held: dict[Conversation, None] = {}  # oldest first
        self._bytes = 0
        self._lock = ProcessLock()
        self._random = random.Random(0)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._most_bytes,)

    def take(self, owner: Hashable, scan: Scan) -> Conversation:
        """The one that shares most messages with the scan, or else a new one."""
        with self._lock:
            for count in range(len(scan), 0, -1):
                name = (owner, scan.key(count))
                if found := self._by_name.get(name):
                    self._drop(found)
                    return found
                if size := self._forgotten.pop(name, 0):
                    # Others that it let go are likely to come back too.
                    self._room = min(self._room + 8 * size, self._most_bytes)
        return Conversation()

    def keep(self, owner: Hashable, conversation: Conversation, *keys: int) -> None:
        conversation.names = [(owner, key) for key in set(keys)]
        conversation.kept_at = now = time.monotonic()
        with self._lock:
            for name in conversation.names:
                if twin := self._by_name.get(name):
                    self._drop(twin)
            while self._held and now - (oldest := next(iter(self._held))).kept_at > _IDLE_SECONDS:
                self._drop(oldest)
            # Not the oldest: when conversations take turns, that is always the next one needed.
            while self._held and self._bytes + conversation.bytes > self._room:
                self._forget(
                    next(islice(self._held, self._random.randrange(len(self._held)), None))
                )
            self._by_name.update(dict.fromkeys(conversation.names, conversation))
            self._held[conversation] = None
            self._bytes += conversation.bytes

    def _forget(self, conversation: Conversation) -> None:
        self._drop(conversation)
        if len(self._forgotten) >= _MOST_FORGOTTEN:
            self._forgotten.clear()
        self._forgotten.update(dict.fromkeys(conversation.names, conversation.bytes))

    def _drop(self, conversation: Conversation) -> None:
        for name in conversation.names:
            del self._by_name[name]
        del self._held[conversation]
        self._bytes -= conversation.bytes
