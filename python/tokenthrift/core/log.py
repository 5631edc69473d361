"""The `tokenthrift` logger."""

import logging
import os
import traceback

logger = logging.getLogger("tokenthrift")


def unquoted(error: BaseException) -> str:
    """Its type and place, without its message, which may quote a request."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = (f"{os.path.basename(frame.filename)}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {', '.join(places)}"


class Notices:
    """Warnings that one instance gives once each, however many calls they are true of."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def give(self, text: str) -> None:
        # Bounded, since a text may quote a request.
        if text not in self._given and len(self._given) < 100:
            self._given.add(text)
            logger.warning("%s", text)
