"""The `tokenthrift` logger."""

import logging

logger = logging.getLogger("tokenthrift")


class Notices:
    """Warnings that one instance gives once each, however many calls they are true of."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def give(self, text: str) -> None:
        # Bounded, since a text may quote a request.
        if text not in self._given and len(self._given) < 100:
            self._given.add(text)
            logger.warning("%s", text)
