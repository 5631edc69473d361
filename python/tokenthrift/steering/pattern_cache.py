"""A copy in memory of the stored patterns, which is cheap to keep current.

The patterns of one scope and tier are spread over shards, and each write also changes its shard's
stamp. A reader fetches the stamps, and then only the shards that have changed.
"""

from typing import NamedTuple

from tokenthrift._core import Topic
from tokenthrift.core.locks import ProcessLock
from tokenthrift.steering.patterns import Pattern
from tokenthrift.steering.records import is_readable, pattern_of
from tokenthrift.store import Connection

MAX_SCOPES_HELD = 256
MAX_PATTERNS_HELD = 100_000


class Candidate(NamedTuple):
    pattern: Pattern
    topic: Topic  # of its situation


class _Shard(NamedTuple):
    stamp: str
    candidates: list[Candidate]


class PatternCache:
    def __init__(self) -> None:
        self._held: dict[tuple[str, str], dict[str, _Shard]] = {}  # by scope and tier
        self._lock = ProcessLock()

    def load(self, connection: Connection, scope: str, tier: str) -> list[Candidate]:
        stamps = {one.key: one.value["stamp"] for one in connection.under("stamps", scope, tier)}
        held = self._held.get((scope, tier), {})
        shards = {key: shard for key, shard in held.items() if stamps.get(key) == shard.stamp}
        stale = stamps.keys() - shards.keys()
        shards |= {key: _Shard(stamps[key], []) for key in stale}
        # One query for all the shards is quicker than one for each of many.
        for wanted in [()] if len(stale) > 32 else [(key,) for key in stale]:
            for record in connection.under("patterns", scope, tier, *wanted):
                if (key := record.namespace[-1]) in stale and is_readable(record):
                    pattern = pattern_of(record)
                    shards[key].candidates.append(Candidate(pattern, Topic(pattern.situation)))
        self._hold((scope, tier), shards)
        return [candidate for shard in shards.values() for candidate in shard.candidates]

    def _hold(self, key: tuple[str, str], shards: dict[str, _Shard]) -> None:
        with self._lock:
            held = self._held
            held.pop(key, None)
            held[key] = shards
            sizes = [sum(len(shard.candidates) for shard in one.values()) for one in held.values()]
            while len(sizes) > MAX_SCOPES_HELD or (sizes[1:] and sum(sizes) > MAX_PATTERNS_HELD):
                del held[next(iter(held))], sizes[0]
