"""The record of a call: what was decided for it, and cannot be derived again.

It travels as JSON, on the reply or in a store. docs/architecture.md has the format.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

from tokenthrift.core.usage import Usage

VERSION = 1
STANDING = "standing"
"""The source of standing rules. Those that 0.1.0 recorded have another, and keep their place."""


class Hint(NamedTuple):
    source: str  # "monitor", "early_exit", "steering" or "standing"
    rule: str
    text: str
    evidence: str = ""  # a key for what was seen, so that one problem gets one hint

    @property
    def holds_rules(self) -> bool:
        """Whether the agent must go on obeying it, so that no fold may take it."""
        return self.rule == "e3"

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(*(str(data.get(name, "")) for name in cls._fields))


@dataclass(slots=True)
class Record:
    """A field that has its default is not written."""

    # Compression. Messages are named by a hash of their content, since a summariser shifts them.
    preamble: int | None = None
    prefix: int | None = None
    after: int | None = None
    edits: int | None = None
    pace: str | None = None
    relief: list[str] = field(default_factory=list)
    masks: dict[str, str] = field(default_factory=dict)
    at: int | None = None
    # What refusals have shown.
    recovered: str | None = None
    unmarked: bool = False
    limit: int | None = None
    # The monitors and steering.
    hints: list[Hint] = field(default_factory=list)
    calls: int | None = None
    nudged: bool = False
    tool_calls: int | None = None
    steered: int | None = None
    run: str | None = None
    began: float | None = None
    # Only where the reply itself does not keep them.
    model: str | None = None
    usage: Usage | None = None

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {"v": VERSION}
        for name, key, unset in _FIELDS:
            if (value := getattr(self, name)) != unset:
                # A store that speaks JSON may round a 64-bit number.
                data[key] = f"{value:x}" if name in _HASHES else value
        if self.hints:
            data["hints"] = [hint._asdict() for hint in self.hints]
        if self.usage:
            data["usage"] = list(self.usage)
        return data

    @classmethod
    def from_json(cls, data: object) -> Self | None:
        """None if it is damaged. Of a later version's record, only the hints can be trusted."""
        if not isinstance(data, dict):
            return None
        record = cls()
        try:
            if data.get("v", VERSION) == VERSION:
                for key, value in data.items():
                    if reader := _READERS.get(key):
                        setattr(record, _NAMES[key], reader(value))
            record.hints = list(map(Hint.from_json, data.get("hints", ())))
        except (AttributeError, OverflowError, TypeError, ValueError):
            return None
        return record

    def over(self, inner: object) -> dict[str, Any]:
        """As JSON, with what inner middleware has recorded for the same call."""
        data = self.to_json()
        if not isinstance(inner, dict):
            return data
        if self.hints:
            data["hints"] += [hint for hint in inner.get("hints", ()) if hint not in data["hints"]]
        return inner | data


def _hash(text: str) -> int:
    return int.from_bytes(bytes.fromhex(text.zfill(16))[:8])


def _count(value: Any) -> int:
    return min(max(int(value), 0), 2**40)


def _masks(masks: Mapping[str, str]) -> dict[str, str]:
    return {f"{_hash(key):x}": str(mask) for key, mask in masks.items()}


_HASHES = frozenset({"preamble", "prefix", "after", "edits"})
_KEYS = {one.name: one.name for one in fields(Record)} | {"preamble": "head"}
_NAMES = {key: name for name, key in _KEYS.items()}
_FIELDS = [(name, key, getattr(Record(), name)) for name, key in _KEYS.items()]
_READERS: dict[str, Any] = {
    **dict.fromkeys(("head", "prefix", "after", "edits"), _hash),
    **dict.fromkeys(("at", "limit", "calls", "tool_calls", "steered"), _count),
    **dict.fromkeys(("unmarked", "nudged"), bool),
    **dict.fromkeys(("pace", "recovered", "run", "model"), str),
    "began": float,
    "relief": lambda steps: list(map(str, steps)),
    "masks": _masks,
    "usage": lambda counts: Usage(*map(_count, counts)),
}
