"""The `tokenthrift` logger."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Logger


def logger() -> "Logger":
    # A healthy run logs nothing, and `logging` would be a quarter of the compressor's import time.
    import logging

    return logging.getLogger("tokenthrift")
