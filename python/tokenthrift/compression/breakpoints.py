"""The cache markers of one request, and whether ours can stand among them."""

from collections.abc import Sequence

from tokenthrift.core.prompt import Markers

MAX_BREAKPOINTS = 4


class Breakpoints:
    __slots__ = ("_in_messages", "_markers", "_reported", "count", "has_room", "own_ttl", "ttl")

    def __init__(
        self,
        markers: Markers,
        in_messages: Sequence[tuple[int, str]],
        reported: str | None,
        wished_ttl: str | None,
    ) -> None:
        """`reported` is what the last usage showed. With `wished_ttl`, we may place them all."""
        self._markers, self._in_messages, self._reported = markers, in_messages, reported
        visible = [*markers.on_preamble, *(ttl for _, ttl in in_messages)]
        visible += [markers.last] if markers.last else []
        self.count = len(visible)
        self.own_ttl = wished_ttl if markers.are_allowed and not visible else None
        self.ttl = visible[-1] if visible else reported or self.own_ttl or reported
        has_place = self.count + markers.unseen < MAX_BREAKPOINTS
        self.has_room = bool(self.ttl) and markers.are_allowed and has_place

    def lifetime_at(self, position: int) -> str | None:
        """One that keeps all 1h markers before all 5m ones; None if no choice is sure to."""
        if self.own_ttl:  # caching middleware after us overwrites our other markers with its own
            return self._reported or self.own_ttl
        earlier = [*self._markers.on_preamble]
        earlier += [ttl for at, ttl in self._in_messages if at <= position]
        later = [ttl for at, ttl in self._in_messages if at >= position]
        # The usage tells of a marker that is added after us.
        later += filter(None, [self._markers.last or self._reported])
        if "1h" in later:
            return None if "5m" in earlier else "1h"
        return "5m" if later or "5m" in earlier else "1h"
