"""Reads LangChain messages, OpenAI chat and Responses items, and Anthropic messages.

Each message is recognised by its own shape, so dicts and the SDKs' objects may be mixed.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from tokenthrift.formats.view import (
    HINT,
    HINT_KEY,
    RECORD_KEY,
    REPLY,
    RESULT,
    SYSTEM,
    USER,
    Entry,
    ToolCall,
)

TEXT_BLOCKS = frozenset({"text", "input_text", "output_text"})
THINKING_BLOCKS = frozenset({"thinking", "redacted_thinking", "reasoning_content", "reasoning"})
_THINKING_FIELDS = ("thinking", "reasoning", "signature", "data", "encrypted_content")
_new = tuple.__new__  # a named tuple's own constructor takes three times as long


def fields(item: Any) -> Mapping[str, Any]:
    """A dict itself, or the attributes of an SDK's object."""
    if isinstance(item, dict):
        return item
    return getattr(item, "__dict__", None) or {}


def is_langchain(found: Mapping[str, Any]) -> bool:
    return "response_metadata" in found and "type" in found


def read_entries(messages: Sequence[Any]) -> list[Entry]:
    entries: list[Entry] = []
    for position, message in enumerate(messages):
        read_message(message, position, entries)
    return entries


def read_message(message: Any, position: int, entries: list[Entry]) -> None:
    """Appends the one or more entries of `message` to those of the messages before it."""
    found = fields(message)
    if is_langchain(found):
        entries.append(_langchain(found, position))
        return
    role, content = found.get("role"), found.get("content")
    if role in ("tool", "function"):
        call_id = str(found.get("tool_call_id") or "")
        failed = found.get("status") == "error"
        tool = str(found.get("name") or "")
        entries.append(_result(position, content, call_id, failed, tool=tool))
    elif role == "assistant":
        entries.append(_reply(found, position, entries))
    elif role in ("system", "developer"):
        entries.append(Entry(SYSTEM, position, texts_of(content)))
    elif isinstance(role, str):
        entries.extend(_user(content, position))
    elif isinstance(found.get("type"), str):
        entries.append(_item(found, position, entries))
    else:
        raise TypeError(
            f"message {position} is a {type(message).__name__} with no 'role' or 'type'; "
            "expected a LangChain, OpenAI or Anthropic message"
        )


def text_of_block(block: Any) -> str | None:
    if isinstance(block, str):
        return block
    found = fields(block)
    text = found.get("text")
    return text if isinstance(text, str) and found.get("type") in TEXT_BLOCKS else None


def texts_of(content: Any) -> tuple[str, ...]:
    if isinstance(content, str):
        return (content,)
    if isinstance(content, list | tuple):
        return tuple([text for text in map(text_of_block, content) if text is not None])
    return ()


def _media(content: Any) -> tuple[Any, ...]:
    if isinstance(content, list | tuple):
        return tuple([fields(block) or block for block in content if text_of_block(block) is None])
    return (fields(content),) if content else ()


def _result(
    position: int, content: Any, call_id: str, failed: bool, block: int = -1, tool: str = ""
) -> Entry:
    texts, media = (
        ((content,), ()) if isinstance(content, str) else (texts_of(content), _media(content))
    )
    return _new(
        Entry,
        (RESULT, position, texts, (), call_id, failed, 0, False, None, None, block, tool, media),
    )


def _blocks(content: Any) -> list[Mapping[str, Any]]:
    return list(map(fields, content)) if isinstance(content, list | tuple) else []


def _thinking_size(blocks: list[Mapping[str, Any]]) -> int:
    size = 0
    for block in blocks:
        if block.get("type") in THINKING_BLOCKS:
            size += 1 + sum([len(block.get(key) or "") for key in _THINKING_FIELDS])
    return size


def _langchain(found: Mapping[str, Any], position: int) -> Entry:
    kind, content = found["type"], found["content"]
    is_plain = type(content) is str
    texts = (content,) if is_plain else texts_of(content)
    if kind in ("tool", "ToolMessageChunk"):
        call_id, failed = found["tool_call_id"], found.get("status") == "error"
        tool, media = found.get("name") or "", () if is_plain else _media(content)
        return _new(
            Entry,
            (RESULT, position, texts, (), call_id, failed, 0, False, None, None, -1, tool, media),
        )
    if kind in ("ai", "AIMessageChunk"):
        calls: tuple[ToolCall, ...] = ()
        for call in found.get("tool_calls", ()):
            calls += (_new(ToolCall, (call["id"] or "", call["name"], call["args"])),)
        thinking = 0 if is_plain else _thinking_size(_blocks(content))
        record, usage = found["response_metadata"].get(RECORD_KEY), found.get("usage_metadata")
        return _new(
            Entry,
            (REPLY, position, texts, calls, "", False, thinking, False, record, usage, -1, "", ()),
        )
    if kind == "system":
        return Entry(SYSTEM, position, texts)
    tags = found.get("additional_kwargs") or {}
    is_summary = tags.get("lc_source") == "summarization"
    return Entry(HINT if HINT_KEY in tags else USER, position, texts, continues=is_summary)


def _call(call_id: Any, found: Mapping[str, Any]) -> ToolCall:
    args = found.get("arguments")
    if isinstance(args, str):
        try:  # noqa: SIM105 (`suppress` triples the cost of this hot line)
            args = json.loads(args)
        except (ValueError, RecursionError):
            pass
    elif args is None:
        args = found.get("input", found.get("args", found.get("action")))
    return ToolCall(str(call_id or ""), str(found.get("name") or found.get("type") or ""), args)


def _follows_reply(entries: list[Entry]) -> bool:
    return bool(entries) and entries[-1].role == REPLY


def _reply(found: Mapping[str, Any], position: int, entries: list[Entry]) -> Entry:
    content = found.get("content")
    blocks = _blocks(content)
    calls = [_call(block.get("id"), block) for block in blocks if block.get("type") == "tool_use"]
    for call in _blocks(found.get("tool_calls")):
        calls.append(
            _call(call.get("id"), fields(call.get("function") or call.get("custom") or call))
        )
    thinking, continues = _thinking_size(blocks), _follows_reply(entries)
    return Entry(REPLY, position, texts_of(content), tuple(calls), "", False, thinking, continues)


def _user(content: Any, position: int) -> list[Entry]:
    blocks = _blocks(content)
    entries = [
        _result(
            position,
            block.get("content"),
            str(block.get("tool_use_id") or ""),
            bool(block.get("is_error")),
            block=index,
        )
        for index, block in enumerate(blocks)
        if block.get("type") == "tool_result"
    ]
    if not entries or len(entries) < len(blocks):
        entries.append(Entry(USER, position, texts_of(content)))
    return entries


def _item(found: Mapping[str, Any], position: int, entries: list[Entry]) -> Entry:
    """An item of the Responses API that has no role."""
    kind, call_id = found["type"], found.get("call_id")
    if kind.endswith("_output"):
        return _result(position, found.get("output"), str(call_id or ""), False)
    calls = (_call(call_id, found),) if call_id else ()
    thinking = _thinking_size([found])
    return Entry(REPLY, position, (), calls, "", False, thinking, _follows_reply(entries))
