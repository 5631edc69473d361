"""Counters that many runs may share."""

from dataclasses import dataclass

from tokenthrift.core.locks import ProcessLock

_LOCK = ProcessLock()


@dataclass
class Stats:
    errors: int = 0
    """Internal errors. Each was logged, and the run went on without that step of ours."""

    def add(self, **counts: float) -> None:
        with _LOCK:
            for name, count in counts.items():
                self.__dict__[name] += count

    def tally(self, counter: dict[str, int], key: str) -> None:
        with _LOCK:
            counter[key] = counter.get(key, 0) + 1
