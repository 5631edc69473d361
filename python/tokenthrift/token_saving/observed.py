"""What a conversation's records and replies tell about its next call."""

from collections.abc import Sequence
from typing import Any

from tokenthrift.formats.view import REPLY, Entry
from tokenthrift.models import describe_model
from tokenthrift.token_saving.terms import reported_cache

# Two refusals this close together mean that something after us edits every request.
_CALLS_BETWEEN_CHANCE_REFUSALS = 3


class Observed:
    __slots__ = (
        "_calls",
        "_refused_at",
        "caches",
        "has_hints",
        "masks",
        "refused_marker",
        "thinking",
    )

    def __init__(self) -> None:
        self.caches: dict[str, str | None] = {}  # by kind of cache, as routing may mix models
        self.thinking: dict[str, str] = {}  # by the name of a model that refused its thinking
        self.masks: dict[str, str] = {}
        self.has_hints = False
        self.refused_marker = False
        self._calls = 0
        self._refused_at: int | None = None

    def read(self, entries: Sequence[Entry], messages: Sequence[Any]) -> dict[str, str]:
        """Takes in new entries, and returns the masks that they record."""
        masks: dict[str, str] = {}
        for entry in entries:
            if entry.role != REPLY:
                continue
            self._calls += 1
            if entry.usage:
                self._read_usage(entry.usage, messages[entry.position].response_metadata)
            if record := entry.record:
                self.has_hints |= "hints" in record
                self.refused_marker |= "unmarked" in record
                if "masks" in record:
                    masks |= record["masks"]
                if "recovered" in record:
                    self._read_refusal(record["recovered"])
        return masks

    def _read_usage(self, usage: Any, metadata: dict[str, Any]) -> None:
        kind = describe_model(metadata.get("model_name") or metadata.get("model")).cache
        self.caches[kind] = reported_cache(usage, self.caches.get(kind))
        if kind == "unknown":  # an alias or a gateway's name: it may be any model's reply
            self.caches["breakpoints"] = self.caches[kind]

    def _read_refusal(self, model: str) -> None:
        last, self._refused_at = self._refused_at, self._calls
        if last is not None and self._calls - last <= _CALLS_BETWEEN_CHANCE_REFUSALS:
            self.thinking[model] = "refused"
        self.thinking.setdefault(model, "bound")
