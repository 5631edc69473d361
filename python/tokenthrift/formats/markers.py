"""Anthropic's `cache_control` markers, which gateways take too: finding them, and placing one."""

from typing import Any

from tokenthrift.formats.values import fields, listed, replaced, without

KEY = "cache_control"


def marker(ttl: str) -> dict[str, str]:
    return {"type": "ephemeral", "ttl": ttl} if ttl == "1h" else {"type": "ephemeral"}


def cache_point(ttl: str) -> dict[str, Any]:
    """Bedrock's form of a marker, which is a block of its own."""
    return {"cachePoint": {"type": "default", "ttl": ttl} if ttl == "1h" else {"type": "default"}}


def lifetime(holder: Any) -> str | None:
    """The lifetime of the marker on a block, a tool or a request, if it has one."""
    found = fields(holder)
    mark = found.get(KEY) or found.get("cachePoint")
    return fields(mark).get("ttl") or "5m" if mark else None


def lifetimes(blocks: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(lifetime, listed(blocks))))


def marked(content: Any, ttl: str, block: int = -1) -> Any:
    """The content with a marker on one block, unless that has one or cannot take one."""
    blocks = [content] if isinstance(content, str) else list(content or ())
    if not blocks or lifetime(blocks[block]):
        return content
    last = blocks[block]
    found = {"type": "text", "text": last} if isinstance(last, str) else fields(last)
    if found.get("type") == "text" and not found.get("text", "").strip():
        return content
    blocks[block] = replaced(found if isinstance(last, str) else last, KEY, marker(ttl))
    return blocks


def unmarked(content: Any) -> Any:
    """Undoes `marked`, or the adding of a cache point."""
    if not isinstance(content, list | tuple):
        return content
    blocks = [without(block, KEY) for block in content if "cachePoint" not in fields(block)]
    is_one_text = len(blocks) == 1 and fields(blocks[0]).keys() == {"type", "text"}
    return fields(blocks[0])["text"] if is_one_text else blocks
