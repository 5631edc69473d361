"""What the readers of logs with one event a line have in common, and the plainest of them."""

from collections.abc import Iterable
from typing import Protocol

from tokenthrift.replay.logs.agents import cline
from tokenthrift.replay.logs.draft import Draft, Message
from tokenthrift.replay.logs.faults import Warn
from tokenthrift.replay.logs.records import JsonValue
from tokenthrift.replay.logs.saved import is_message


class Session(Protocol):
    """Takes a log's events in turn, and hands back a draft whenever a context ends.

    A compaction or a rewind ends one, since the calls after it no longer send all that came before.
    """

    def __init__(self, warn: Warn) -> None: ...

    @staticmethod
    def owns(event: Message) -> bool: ...

    def add(self, record: JsonValue) -> Iterable[Draft]: ...

    def close(self) -> Iterable[Draft]: ...


class BareMessages:
    """One message a line, or the items of a list of messages."""

    def __init__(self, warn: Warn) -> None:
        self._draft, self._warn = Draft(), warn

    @staticmethod
    def owns(event: Message) -> bool:
        return is_message(event)

    def add(self, record: JsonValue) -> Iterable[Draft]:
        self._draft.add(record.line, record.value, chars=record.chars)
        return ()

    def close(self) -> Iterable[Draft]:
        yield cline.read(self._draft, self._warn) if cline.owns(self._draft) else self._draft
