"""What a provider reports of one call."""

from typing import NamedTuple


class Usage(NamedTuple):
    """In tokens. `input` includes those that were read from the cache or written to it."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0  # for five minutes, or for a time that is not stated
    cache_write_1h: int = 0

    @property
    def written(self) -> int:
        return self.cache_write + self.cache_write_1h
