"""Reads a reply as it passes, for its usage or its error. It changes nothing."""

import re
from collections.abc import Mapping
from typing import Any

from tokenthrift.adapters.http.bodies import DAMAGE, MAX_BODY_BYTES, parsed_json, unpacker
from tokenthrift.adapters.http.routes import Headers
from tokenthrift.formats.values import fields

# Not 429, whose words about token limits are not about the window.
_REFUSING_STATUSES = (400, 413, 422)
# These say nothing yet, and a refusal may follow them.
_OPENING_EVENTS = ("response.created", "response.queued", "response.in_progress", "ping")
_DONE = "[DONE]"
_LAST_EVENTS = (_DONE, "message_stop", "response.completed", "response.incomplete")
_WORTH_PARSING = re.compile(
    rb'"usage"\s*:(?! ?null)|message_stop|response\.(?:in)?complete|\[DONE\]'
)
_EVENT_END = re.compile(rb"\n\r?\n")


class Reply:
    """While it `may_be_refusal`, its bytes are best held back, since a retry would replace them."""

    def __init__(self, status: int, headers: Headers) -> None:
        self.is_accepted = 200 <= status < 300
        self.is_over = False
        self.error: str | None = None  # if it came before any of the answer
        self.usage: dict[str, Any] = {}
        self._is_stream = self.is_accepted and "json" not in headers.get("content-type", "")
        self.may_be_refusal = self._is_stream or status in _REFUSING_STATUSES
        self._is_readable = self.is_accepted or self.may_be_refusal
        self._unpack = unpacker(headers.get("content-encoding", "").strip().lower())
        self._unread = bytearray()
        self._bytes = 0

    def feed(self, piece: bytes) -> None:
        if not self._is_readable:
            return
        searched = max(len(self._unread) - 2, 0)
        try:
            self._unread += self._unpack(piece)
        except DAMAGE:
            return self._give_up()
        if self._is_stream and _EVENT_END.search(self._unread, searched):
            *events, rest = _EVENT_END.split(self._unread)
            self._unread = bytearray(rest)
            for event in events:
                if self.may_be_refusal or _WORTH_PARSING.search(event):
                    self._read_event(event)
        self._bytes += len(piece)
        if len(self._unread) > MAX_BODY_BYTES:
            self._give_up()
        self.may_be_refusal &= self._bytes <= MAX_BODY_BYTES

    def end(self) -> None:
        rest, self._unread = bytes(self._unread), bytearray()
        if self.is_accepted and rest:
            self._read_event(rest)
            self._take_usage(_parsed(rest))
        elif self.may_be_refusal and not self._is_stream:
            # Parsed, as some servers escape the `>` that comes before a limit.
            self.error = str(_parsed(rest) or rest.decode(errors="replace"))
        self.may_be_refusal, self.is_over = False, True

    def _give_up(self) -> None:
        self._is_readable = self.may_be_refusal = False
        self._unread.clear()

    def _read_event(self, lines: bytes) -> None:
        data = b"\n".join(line[5:] for line in lines.splitlines() if line.startswith(b"data:"))
        if not data:
            return
        event = {"type": _DONE} if data.strip() == b"[DONE]" else _parsed(data)
        kind, holder = event.get("type"), fields(event.get("response") or event.get("message"))
        error = event.get("error") or holder.get("error") or (kind == "error" and event)
        if error and self.may_be_refusal:
            self.is_accepted = False
            self.error = None if "rate_limit" in str(error) else str(error)
        self.may_be_refusal &= kind in _OPENING_EVENTS
        self._take_usage(holder or event)
        self.is_over |= kind in _LAST_EVENTS

    def _take_usage(self, holder: Mapping[str, Any]) -> None:
        """A later event gives only the counts that it knows."""
        counts = fields(holder.get("usage"))
        self.usage |= {name: count for name, count in counts.items() if count}


def _parsed(data: bytes) -> Mapping[str, Any]:
    try:
        return fields(parsed_json(data))
    except DAMAGE:
        return {}
