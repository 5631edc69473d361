"""Anthropic's `cache_control` markers: finding them, and placing one."""

from typing import Any

from tokenthrift.formats.read import fields, text_of_block
from tokenthrift.formats.view import Entry
from tokenthrift.formats.write import replaced, with_block

KEY = "cache_control"


def marker(ttl: str) -> dict[str, str]:
    return {"type": "ephemeral", "ttl": ttl} if ttl == "1h" else {"type": "ephemeral"}


def lifetime(holder: Any) -> str | None:
    """The lifetime of the marker on a block, a tool or a request, if it has one."""
    found = fields(holder).get(KEY)
    return fields(found).get("ttl") or "5m" if found else None


def lifetimes(content: Any, depth: int = 2) -> list[str]:
    """Those of the markers in some content, in order. A result's own blocks count too."""
    found: list[str] = []
    if isinstance(content, list | tuple):
        for block in map(fields, content):
            if depth > 1 and "content" in block:
                found += lifetimes(block["content"], depth - 1)
            if KEY in block and (ttl := lifetime(block)):
                found.append(ttl)
    return found


def marked_content(content: Any, ttl: str) -> list[Any] | None:
    """The content with a marker on its last block. None if that has one, or cannot take one."""
    blocks = [content] if isinstance(content, str) else list(content or ())
    if not blocks or lifetimes(blocks[-1:]):
        return None
    text = text_of_block(blocks[-1])
    if text is not None and (not text or text.isspace()):
        return None
    last = {"type": "text", "text": text} if isinstance(blocks[-1], str) else blocks[-1]
    return [*blocks[:-1], replaced(last, KEY, marker(ttl))]


def with_marker(message: Any, entry: Entry, ttl: str) -> Any:
    """The message with a marker at the end of the entry, where one can go."""
    content = fields(message).get("content")
    if entry.block >= 0:
        block = fields(message)["content"][entry.block]
        marked = replaced(block, KEY, marker(ttl))
        return message if lifetimes([block]) else with_block(message, entry.block, marked)
    blocks = marked_content(content, ttl)
    return message if blocks is None else replaced(message, "content", blocks)
