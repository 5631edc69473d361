"""A forked child inherits every lock, but none of the threads that would release them."""

import os
from threading import RLock


class ProcessLock:
    """A re-entrant lock that is free in a forked child."""

    def __init__(self) -> None:
        self._by_process: dict[int, RLock] = {}

    def __enter__(self) -> None:
        self._by_process.setdefault(os.getpid(), RLock()).acquire()

    def __exit__(self, *error: object) -> None:
        self._by_process[os.getpid()].release()
