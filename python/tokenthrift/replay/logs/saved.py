"""Undoes what saving does to a message, and finds what would be read as less than it holds."""

import json
from collections.abc import Iterator
from typing import Any

from tokenthrift.formats.content import TEXT_BLOCKS
from tokenthrift.formats.langchain import THINKING_BLOCKS
from tokenthrift.replay.logs.faults import expect, json_name

Message = dict[str, Any]

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_LANGCHAIN_KINDS = {
    saved: name.lower()
    for name in ("Human", "AI", "System", "Tool")
    for saved in (name.lower(), f"{name}Message", f"{name}MessageChunk")
}
_CALL_BLOCKS = {"tool_use", "tool_result", "tool_call", "function_call", "tool_reference"}
_IMAGE_BLOCKS = {"image", "image_url", "input_image"}
_KNOWN_BLOCKS = TEXT_BLOCKS | THINKING_BLOCKS | _CALL_BLOCKS | _IMAGE_BLOCKS


def is_message(value: dict[str, Any]) -> bool:
    kind = value.get("type")
    if "role" in value or not isinstance(kind, str):
        return "role" in value
    if kind in _LANGCHAIN_KINDS:
        return "content" in value or "data" in value
    return kind in ("constructor", "reasoning") or kind.endswith(("_call", "_output"))


def as_sent(message: Message) -> Message:
    if "role" not in message:
        message = _from_langchain(message)
    elif message["role"] not in _ROLES:
        raise TypeError(f"its role is {message['role']!r:.40}, not one of {', '.join(_ROLES)}")
    for call in expect(message.get("tool_calls") or [], list, "'tool_calls'"):
        expect(call, dict, "a tool call")
    if (message.get("role") or message["type"]) in ("tool", "function"):
        return _with_text(message, "content")
    content = message.get("content")
    if not _is_content(content):
        raise TypeError(f"'content' must be a string or blocks, not {json_name(content)}")
    if "parts" in message and content is None:
        raise TypeError("it has 'parts' in place of 'content', a format that is not supported")
    if isinstance(content, list):
        blocks = [_with_text(b, "content") if isinstance(b, dict) else b for b in content]
        return {**message, "content": blocks}
    return _with_text(message, "output")


def unknown_blocks(message: Message) -> Iterator[str]:
    content = message.get("content") or message.get("output")
    for block in content if isinstance(content, list) else ():
        if isinstance(block, dict) and block["type"] not in _KNOWN_BLOCKS:
            yield str(block["type"])
        elif isinstance(block, dict) and block["type"] == "tool_result":
            yield from unknown_blocks(block)


def _with_text(result: Message, key: str) -> Message:
    """A result that was saved as data was sent as its JSON."""
    if _is_content(result.get(key)):
        return result
    return {**result, key: json.dumps(result[key], ensure_ascii=False)}


def _is_content(content: Any) -> bool:
    if isinstance(content, list):
        return all(isinstance(b, str) or (isinstance(b, dict) and "type" in b) for b in content)
    return content is None or isinstance(content, str)


def _from_langchain(message: Message) -> Message:
    """Reads the output of `dumpd`, `messages_to_dict` or `model_dump`. Other items pass."""
    if "type" not in message:
        raise TypeError("it has no 'role' or 'type'")
    kind = expect(message["type"], str, "'type'")
    if kind == "constructor":
        message = expect(message["kwargs"], dict, "'kwargs'")
        kind = message["type"]
    elif kind in _LANGCHAIN_KINDS:
        message = expect(message.get("data", message), dict, "'data'")
    if kind not in _LANGCHAIN_KINDS:
        if "content" in message and kind != "reasoning":
            raise TypeError(f"it has no 'role', and its type {kind!r:.40} is not known")
        return message
    calls = [*(message.get("tool_calls") or ()), *(message.get("invalid_tool_calls") or ())]
    return {**message, "type": _LANGCHAIN_KINDS[kind], "tool_calls": calls, "response_metadata": {}}
