"""What all of a process's handles on one store have in common."""

from functools import lru_cache
from pathlib import Path

from tokenthrift.steering.pattern_cache import PatternCache
from tokenthrift.steering.runs import RecentRuns
from tokenthrift.store import Background, Place, Store


class SharedStore:
    def __init__(self, place: Place) -> None:
        self.store = Store(place)
        self.background = Background(self.store)
        self.patterns = PatternCache()
        self.standing: dict[str | None, tuple[float, list[str]]] = {}  # fresh until, and the rules
        self.recent_runs = RecentRuns()


_by_address = lru_cache(maxsize=64)(SharedStore)


def shared_store(place: Place) -> SharedStore:
    return _by_address(place) if isinstance(place, Path | str) else SharedStore(place)
