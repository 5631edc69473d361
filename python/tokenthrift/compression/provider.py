"""What a conversation's records and replies have shown of its provider."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tokenthrift.core.models import describe_model
from tokenthrift.core.prompt import REPLY, RESULT, USER, Entry
from tokenthrift.core.record import Record
from tokenthrift.core.usage import Usage

# Two refusals this close together mean that something after us edits every request.
_CALLS_BETWEEN_CHANCE_REFUSALS = 3
_LONG_MESSAGE_CHARS = 1000


@dataclass(slots=True)
class Provider:
    # By kind of cache, as routing may mix models: a lifetime, "" if that is unknown, or None.
    caches: dict[str, str | None] = field(default_factory=dict)
    thinking: dict[str, str] = field(default_factory=dict)  # by a model that refused its thinking
    limit: int | None = None  # in tokens, once a request was too long
    refused_marker: bool = False
    has_signed_thinking: bool = False
    results: int = 0
    long_user_messages: int = 0
    _calls: int = 0
    _refused_at: int | None = None

    def read(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.role == RESULT:
                self.results += 1
            elif entry.role == USER:
                self.long_user_messages += sum(map(len, entry.texts)) > _LONG_MESSAGE_CHARS
            elif entry.role == REPLY:
                self._calls += not entry.continues
                self.has_signed_thinking |= entry.is_signed
                if entry.usage:
                    self._read_usage(entry.usage, entry.model)
                if entry.record:
                    self._read_record(entry.record)

    def _read_usage(self, usage: Usage, model: str) -> None:
        kind = describe_model(model).cache
        if usage.written:
            self.caches[kind] = "5m" if usage.cache_write else "1h"
        else:
            self.caches[kind] = (self.caches.get(kind) or "") if usage.cache_read else None
        if kind == "unknown":  # an alias or a gateway's name: it may be any model's reply
            self.caches["breakpoints"] = self.caches[kind]

    def _read_record(self, record: Record) -> None:
        self.refused_marker |= record.unmarked
        self.limit = record.limit or self.limit
        if record.recovered is not None:
            last, self._refused_at = self._refused_at, self._calls
            if last is not None and self._calls - last <= _CALLS_BETWEEN_CHANCE_REFUSALS:
                self.thinking[record.recovered] = "refused"
            self.thinking.setdefault(record.recovered, "bound")
