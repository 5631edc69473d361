"""Keeps a fork from copying a database driver in the middle of its work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

_MAX_DELAY_SECONDS = 7  # more than opening a locked file takes to fail


class _Gate:
    """Lets a fork happen only while no thread is inside a driver, whose locks are out of reach."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = Condition()
        self._inside = self._forks = 0

    @contextmanager
    def delaying_forks(self) -> Iterator[None]:
        """It must not be nested."""
        with self._changed:
            self._changed.wait_for(lambda: not self._forks)
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._forks += 1
            self._changed.wait_for(lambda: not self._inside, _MAX_DELAY_SECONDS)

    def open(self) -> None:
        with self._changed:
            self._forks -= 1
            self._changed.notify_all()


_gate = _Gate()
delaying_forks = _gate.delaying_forks
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_gate.close, after_in_parent=_gate.open, after_in_child=_gate.reset)
