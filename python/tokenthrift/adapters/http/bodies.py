"""Turns the bytes of a body into JSON values, and back."""

import gzip
import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import Any

from pydantic_core import from_json, to_json
from zstandard import ZstdDecompressor, ZstdError

MAX_BODY_BYTES = 64 << 20
DAMAGE = (EOFError, OSError, RecursionError, ValueError, ZstdError, zlib.error)
"""What reading bytes that are not as they claim may raise."""

_PIECE_BYTES = 1 << 20


class TooLarge(Exception):
    """A body is over the limit."""


def parsed_body(body: bytes, encoding: str, most_bytes: int) -> Any:
    """None if it cannot be read."""
    try:
        return parsed_json(_unpacked(body, encoding.strip().lower(), most_bytes))
    except DAMAGE:
        return None


def parsed_json(data: bytes | bytearray) -> Any:
    try:
        return from_json(data, cache_strings="keys")
    except ValueError:
        # Five times slower, but it takes a lone surrogate, as a client's cut in an emoji leaves.
        return json.loads(data.decode())


def written_body(value: object) -> bytes:
    """Raises `ValueError` rather than write a number, such as 1e999, as what is not JSON."""
    with suppress(ValueError):
        if b"Infinity" not in (data := to_json(value)):
            return data
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # Python's escape for a lone surrogate is JSON's too.
    return text.encode(errors="backslashreplace")


def _unpacked(body: bytes, encoding: str, most_bytes: int) -> bytes | bytearray:
    read: Callable[[int], bytes]
    if encoding in ("", "identity"):
        return body
    if encoding == "gzip":
        read = gzip.GzipFile(fileobj=BytesIO(body)).read
    elif encoding == "zstd":
        read = ZstdDecompressor().stream_reader(body, read_across_frames=True).read
    else:
        raise ValueError("an unknown encoding")
    whole = bytearray()
    while piece := read(_PIECE_BYTES):
        whole += piece
        if len(whole) > most_bytes:
            raise TooLarge
    return whole


def readable_encodings(accepted: str) -> str:
    """An `accept-encoding` header, less the encodings in which we could not read the usage."""
    offers = (offer.strip() for offer in accepted.split(","))
    known = ("gzip", "deflate", "zstd", "identity")
    return ", ".join(offer for offer in offers if offer.lower().startswith(known)) or "identity"


def unpacker(encoding: str) -> Callable[[bytes], bytes]:
    """Takes the pieces of a reply in turn."""
    if encoding in ("gzip", "deflate"):
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress  # with either header
    if encoding == "zstd":
        return ZstdDecompressor().decompressobj(read_across_frames=True).decompress
    return bytes
