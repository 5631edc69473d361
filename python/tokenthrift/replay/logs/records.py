"""Streams JSON values from bytes: one document, JSON Lines, or the items of a long list."""

import codecs
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from typing import Any, NamedTuple

from zstandard import ZstdError

from tokenthrift.replay.logs.faults import (
    MAX_RUN_CHARS,
    TOO_DEEP,
    TOO_LARGE,
    LogError,
    NotALog,
    Warn,
)

CHUNK_BYTES = 1 << 20

_decode = json.JSONDecoder().raw_decode
# Files that were joined end to end have byte-order marks between their values.
_VALUE_START = re.compile(r"[^ \t\r\n\ufeff]")
_SEPARATORS = re.compile(r"[\s,:]*")
# What can be left of a literal, a number or an escape that the end of the text cuts short.
_STUB = re.compile(r"(t|tru?|f|fal?|fals|n|nul?|-|[.eE][-+]?|\\|\\?u[0-9a-fA-F\\u]{0,10})?\s*")


class JsonValue(NamedTuple):
    value: Any
    line: int
    chars: int
    item_lines: dict[int, int]  # by the id of each item of the value's lists, where they differ

    def line_of(self, item: object) -> int:
        return self.item_lines.get(id(item), self.line)


def read_records(stream: BufferedIOBase, warn: Warn) -> Iterator[JsonValue | None]:
    """Each value in turn. An outermost list gives its items, and then None."""
    text = _Text(stream)
    try:
        while first := text.peek():
            if first == "[":
                yield from _items(text)
                yield None
            else:
                yield text.record()
        if text.broken_off:
            raise _CutOff
    except _CutOff:
        # A cut line among others is dropped. A lone document would leave nothing to read.
        if not text.records and (partial := text.partial_record()):
            yield partial
        warn(text.last_line(), "the log is cut off here, and was read up to that point")


class _CutOff(Exception):
    pass


def _items(text: "_Text") -> Iterator[JsonValue]:
    text.skip(1)
    following = "]" if text.peek() == "]" else ","
    while following == ",":
        yield text.record()
        following = text.peek()
        if not following:
            raise _CutOff
        if following not in ",]":
            raise LogError(text.line, "invalid JSON: expecting ',' or ']'")
        text.skip(following == ",")
    text.skip(1)


class _Text:
    """A window on the stream that holds at least the value being read."""

    def __init__(self, stream: BufferedIOBase) -> None:
        self._stream = stream
        self._decoder: codecs.IncrementalDecoder | None = None
        self._text, self._at = "", 0
        self.line = 1
        self.records = 0
        self.broken_off = False

    def skip(self, chars: int) -> None:
        self.line += self._text.count("\n", self._at, self._at + chars)
        self._at += chars

    def last_line(self) -> int:
        return self.line + self._text[self._at :].rstrip().count("\n")

    def peek(self) -> str:
        """The next character that is not blank, or "" at the end."""
        while not (found := _VALUE_START.search(self._text, self._at)):
            self.skip(len(self._text) - self._at)
            if not self._read_more():
                return ""
        self.skip(found.start() - self._at)
        return found[0]

    def record(self) -> JsonValue:
        self.peek()
        value, end = self._parse()
        start, line = self._at, self.line
        self.skip(end - start)
        self.records += 1
        spread = self.line > line and isinstance(value, dict)
        if spread:
            value, lines = _walk_object(self._text[start:end], line)
        return JsonValue(value, line, end - start, lines if spread else {})

    def partial_record(self) -> JsonValue | None:
        if not self._text.startswith("{", self._at):
            return None
        value, lines = _walk_object(self._text[self._at :], self.line)
        return JsonValue(value, self.line, len(self._text) - self._at, lines) if lines else None

    def _parse(self) -> tuple[Any, int]:
        while True:
            try:
                return _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                unterminated = error.msg.startswith("Unterminated")
                if not (unterminated or _STUB.fullmatch(self._text, error.pos)):
                    raise self._syntax_error(error) from error
            except RecursionError as error:
                raise LogError(self.line, TOO_DEEP) from error
            except ValueError as error:
                raise LogError(self.line, "a number has too many digits") from error
            if not self._read_more():
                raise _CutOff

    def _syntax_error(self, error: json.JSONDecodeError) -> LogError:
        line = self.line + self._text.count("\n", self._at, error.pos)
        if not self.records and error.pos == self._at:
            return NotALog(line, "this is not JSON")
        near = self._text[error.pos : error.pos + 20].partition("\n")[0]
        cause = f"invalid JSON: {error.msg.removesuffix(' at')} at {near or 'the line break'!r}"
        if line > self.line:
            cause += f", in the value that starts on line {self.line}"
        return LogError(line, cause)

    def _read_more(self) -> bool:
        """Reads as much again as is held, so that parsing a long value anew stays linear."""
        held = self._text[self._at :]
        if len(held) > MAX_RUN_CHARS:
            raise LogError(self.line, TOO_LARGE)
        wanted = min(max(CHUNK_BYTES, len(held)), MAX_RUN_CHARS + 1 - len(held))
        data = bytearray()
        try:
            # Unlike `read`, `read1` hands over all that comes before a break in a gzip file.
            while len(data) < wanted and (chunk := self._stream.read1(CHUNK_BYTES)):
                data += chunk
        except EOFError:
            self.broken_off = True
        except (OSError, zlib.error, ZstdError) as error:
            raise LogError(self.last_line() + data.count(b"\n"), str(error)) from error
        if self._decoder is None:
            encoding = json.detect_encoding(bytes(data[:4]))
            self._decoder = codecs.getincrementaldecoder(encoding)("surrogatepass")
        try:
            self._text, self._at = held + self._decoder.decode(data), 0
        except UnicodeDecodeError as error:
            line = self.line + held.count("\n") + error.object.count(b"\n", 0, error.start)
            raise LogError(line, f"this is not {error.encoding} text: {error.reason}") from error
        return bool(data)


def _walk_object(text: str, line: int) -> tuple[dict[str, Any], dict[int, int]]:
    """As much of an object as is there, and the line of each item of its lists.

    The parser has accepted `text` up to its end, so the punctuation needs no check.
    """
    members: dict[str, Any] = {}
    lines: dict[int, int] = {}
    counted = 0

    def after(end: int) -> int:
        return next(_SEPARATORS.finditer(text, end)).end()

    with suppress(json.JSONDecodeError):
        end = 1
        while True:
            key, end = _decode(text, after(end))
            if not text.startswith("[", start := after(end)):
                members[key], end = _decode(text, start)
                continue
            members[key], end = [], start + 1
            while not text.startswith("]", start := after(end)):
                item, end = _decode(text, start)
                members[key].append(item)
                line, counted = line + text.count("\n", counted, start), start
                lines[id(item)] = line
            end = start + 1
    return members, lines
