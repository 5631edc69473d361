"""The patterns in the store, with a copy in memory that is cheap to keep current.

A shelf is one tier of one scope. Its patterns are spread over shards, and each write also changes
its shard's stamp. A reader fetches the stamps, and then only the shards that have changed.
"""

from threading import Lock
from typing import TYPE_CHECKING, NamedTuple
from uuid import uuid4

from tokenthrift._core import Topic
from tokenthrift.steering.patterns import Pattern
from tokenthrift.steering.storage import FORMAT, MAX_BATCH, ROOT, is_readable, records

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore, PutOp, SearchItem

MAX_SHELVES = 256
MAX_PATTERNS_HELD = 100_000


class Shelved(NamedTuple):
    pattern: Pattern
    topic: Topic  # of its situation


class Shelves:
    def __init__(self) -> None:
        # By scope and tier, then by shard: its stamp and its patterns.
        self._held: dict[tuple[str, str], dict[str, tuple[str, list[Shelved]]]] = {}
        self._lock = Lock()

    def load(self, store: "BaseStore", scope: str, tier: str) -> list[Shelved]:
        stamps = {
            found.key: found.value["stamp"] for found in records(store, "stamps", scope, tier)
        }
        held = self._held.get((scope, tier), {})
        shelf = {key: shard for key, shard in held.items() if stamps.get(key) == shard[0]}
        stale = stamps.keys() - shelf.keys()
        shelf |= {key: (stamps[key], []) for key in stale}
        # One query for all of a shelf is quicker than one for each of many shards.
        for shard in [()] if len(stale) > 32 else [(key,) for key in stale]:
            for record in records(store, "patterns", scope, tier, *shard):
                if record.namespace[-1] in stale and is_readable(record):
                    pattern = from_record(record)
                    shelf[record.namespace[-1]][1].append(
                        Shelved(pattern, Topic(pattern.situation))
                    )
        self._hold((scope, tier), shelf)
        return [shelved for _, patterns in shelf.values() for shelved in patterns]

    def _hold(self, key: tuple[str, str], shelf: dict[str, tuple[str, list[Shelved]]]) -> None:
        with self._lock:
            held = self._held
            held.pop(key, None)
            held[key] = shelf
            sizes = [sum(len(shard[1]) for shard in one.values()) for one in held.values()]
            while len(sizes) > MAX_SHELVES or (len(sizes) > 1 and sum(sizes) > MAX_PATTERNS_HELD):
                del held[next(iter(held))], sizes[0]


def from_record(record: "SearchItem") -> Pattern:
    return Pattern._make([record.value[field] for field in Pattern._fields])


def save(store: "BaseStore", scope: str, pattern: Pattern) -> None:
    from langgraph.store.base import PutOp

    namespace = (ROOT, "patterns", scope, pattern.tier, pattern.id[:2])
    value = {"v": FORMAT, **pattern._asdict()}
    store.batch([PutOp(namespace, pattern.id, value, index=False), _new_stamp(namespace)])


def delete(store: "BaseStore", found: "list[SearchItem]") -> None:
    """Deletes records of any kind."""
    from langgraph.store.base import PutOp

    for start in range(0, len(found), MAX_BATCH):
        batch = [PutOp(one.namespace, one.key, None) for one in found[start : start + MAX_BATCH]]
        shards = {one.namespace for one in batch if one.namespace[1] == "patterns"}
        store.batch([*batch, *map(_new_stamp, sorted(shards))])


def _new_stamp(namespace: tuple[str, ...]) -> "PutOp":
    from langgraph.store.base import PutOp

    *shelf, shard = namespace[2:]
    return PutOp((ROOT, "stamps", *shelf), shard, {"v": FORMAT, "stamp": uuid4().hex}, index=False)
