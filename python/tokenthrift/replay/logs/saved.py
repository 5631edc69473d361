"""Undoes what saving does to a message."""

import json
from typing import Any

from tokenthrift.replay.logs.draft import Message, Reply
from tokenthrift.replay.logs.faults import expect, json_name
from tokenthrift.replay.logs.usage import seconds, usage_in

_ROLES = ("system", "developer", "user", "assistant", "model", "tool", "function")
_LANGCHAIN_KINDS = {
    saved: name.lower()
    for name in ("Human", "AI", "System", "Tool")
    for saved in (name.lower(), f"{name}Message", f"{name}MessageChunk")
}
# Saving leaves out the fields that have these values.
_LANGCHAIN_DEFAULTS: Message = {
    "response_metadata": {},
    "additional_kwargs": {},
    "name": None,
    "status": "success",
}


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
    if message.get("role") == "assistant" and "parts" in message:
        raise TypeError("it has 'parts', but Gemini's role for a reply is 'model'")
    if (message.get("role") or message["type"]) in ("tool", "function"):
        return _with_text(message, "content")
    content = message.get("content")
    if not isinstance(content, str | list | None):
        raise TypeError(f"'content' must be a string or blocks, not {json_name(content)}")
    if isinstance(content, list):
        blocks = [_with_text(b, "content") if isinstance(b, dict) else b for b in content]
        return {**message, "content": blocks}
    return _with_text(message, "output")


def reply_in(message: Message) -> Reply | None:
    """What a saved reply, or a whole response, says of its call."""
    metadata = message.get("response_metadata") or {}
    model = message.get("model") or message.get("modelVersion")
    model = model or metadata.get("model_name") or metadata.get("model")
    usage = usage_in(message)
    at = seconds(message.get("at", message.get("created") or message.get("created_at")))
    if not model and not usage and at is None:
        return None
    return Reply(str((usage and message.get("id")) or ""), model or "", at, usage)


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
    kind = _LANGCHAIN_KINDS[kind]
    return {**_LANGCHAIN_DEFAULTS, **message, "type": kind, "tool_calls": calls}
