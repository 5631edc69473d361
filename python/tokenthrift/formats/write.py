"""Copies of messages with one thing changed, in the format that they came in."""

from collections.abc import Mapping
from typing import Any

from tokenthrift.formats.read import THINKING_BLOCKS, fields, is_langchain, text_of_block
from tokenthrift.formats.view import Entry

_set = object.__setattr__


def replaced(item: Any, key: str, value: Any) -> Any:
    """A shallow copy of a dict or a pydantic model, with one field set."""
    if isinstance(item, dict):
        return {**item, key: value}
    # As `model_copy`, in a quarter of the time. These are the slots that pydantic itself copies.
    copy, extra, private = (
        object.__new__(type(item)),
        item.__pydantic_extra__,
        item.__pydantic_private__,
    )
    _set(copy, "__dict__", {**item.__dict__, key: value})
    _set(copy, "__pydantic_fields_set__", {*item.__pydantic_fields_set__, key})
    _set(copy, "__pydantic_extra__", extra if extra is None else extra.copy())
    _set(copy, "__pydantic_private__", private if private is None else private.copy())
    return copy


def with_block(message: Any, index: int, block: Any) -> Any:
    blocks = list(fields(message)["content"])
    blocks[index] = block
    return replaced(message, "content", blocks)


def with_texts(message: Any, entry: Entry, texts: Mapping[int, str]) -> Any:
    """`texts` maps the number of a text in the entry to its new form."""
    if entry.block < 0:
        return _with_texts(message, texts)
    return with_block(
        message, entry.block, _with_texts(fields(message)["content"][entry.block], texts)
    )


def _with_texts(holder: Any, texts: Mapping[int, str]) -> Any:
    found = fields(holder)
    key = "content" if "content" in found else "output"
    if isinstance(found[key], str):
        return replaced(holder, key, texts[0])
    blocks = list(found[key])
    places = [place for place, block in enumerate(blocks) if text_of_block(block) is not None]
    for number, text in texts.items():
        block = blocks[places[number]]
        blocks[places[number]] = text if isinstance(block, str) else replaced(block, "text", text)
    return replaced(holder, key, blocks)


def without_thinking(message: Any) -> Any | None:
    """A reply without its Claude thinking. None if that leaves nothing, which no API accepts."""
    found = fields(message)
    content = found.get("content")
    provider = found["response_metadata"].get("model_provider") if is_langchain(found) else None
    if not isinstance(content, list | tuple) or str(provider).startswith(("openai", "google_g")):
        return message
    kept = [block for block in content if fields(block).get("type") not in THINKING_BLOCKS]
    if len(kept) == len(content):
        return message
    return replaced(message, "content", kept) if kept or found.get("tool_calls") else None
