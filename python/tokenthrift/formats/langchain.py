"""LangChain's messages, which may hold any provider's blocks. Reading them imports nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokenthrift._core import Scanner
from tokenthrift.core.format import Request
from tokenthrift.core.patch import Note, Patch
from tokenthrift.core.prompt import (
    HINT,
    REPLY,
    RESULT,
    SYSTEM,
    USER,
    Entry,
    Path,
    Prompt,
    ToolCall,
)
from tokenthrift.core.record import Hint, Record
from tokenthrift.core.usage import Usage
from tokenthrift.formats import content
from tokenthrift.formats.anthropic import ANTHROPIC
from tokenthrift.formats.base import Arguments, BaseFormat, SdkFormat, count
from tokenthrift.formats.openai_chat import (
    OPENAI_CHAT,
    THINKING_KEYS,
    has_signed_thinking,
    read_thinking_beside,
)
from tokenthrift.formats.server_tools import read_blocks
from tokenthrift.formats.values import fields, listed, replaced, without

RECORD_KEY = "tokenthrift"
"""Where a reply's `response_metadata` holds the record of its call."""
HINT_KEY = "tokenthrift_hint"
"""Where a hint's `additional_kwargs` holds its tag."""

THINKING_BLOCKS = frozenset({"thinking", "redacted_thinking", "reasoning_content", "reasoning"})
_CALL_BLOCKS = frozenset({"tool_use", "tool_call", "function_call", "custom_tool_call"})
_SEALS = ("signature", "data", "encrypted_content", "redacted_content")
_SUMMARY_SOURCES = ("summarization", "tokenthrift")


class LangChain(BaseFormat[Request]):
    """Dicts among the messages are OpenAI's, as LangChain takes them."""

    name = "LangChain"
    scanner = Scanner(ignored=["artifact"], is_local=True)

    def entries(self, message: object, position: int) -> Sequence[Entry]:
        found = fields(message)
        if "response_metadata" not in found:
            return OPENAI_CHAT.entries(message, position)
        kind = found["type"]
        if kind in ("ai", "AIMessageChunk"):
            return _reply(found, position)
        if kind in ("tool", "ToolMessageChunk", "function"):
            result = Entry(RESULT, position, call_id=found.get("tool_call_id", ""))
            result.tool, result.is_error = found.get("name") or "", found.get("status") == "error"
            return (content.read_content(result, found["content"], ("content",)),)
        entry, tags = (
            Entry(SYSTEM if kind == "system" else USER, position),
            found.get("additional_kwargs", {}),
        )
        entry.continues = tags.get("lc_source") in _SUMMARY_SOURCES
        if HINT_KEY in tags:
            entry.role, entry.hint = HINT, Hint.from_json(tags[HINT_KEY])
            entry.is_kept = entry.hint.holds_rules
        return (content.read_content(entry, found["content"], ("content",)),)

    def without_thinking(self, message: Any) -> Any | None:
        found = fields(message)
        if found.get("type") not in ("ai", "AIMessageChunk"):
            return OPENAI_CHAT.without_thinking(message)
        if has_signed_thinking(tags := found["additional_kwargs"]):
            tags = without(tags, *THINKING_KEYS)
            message = replaced(message, "additional_kwargs", tags)
        blocks = listed(found["content"])
        kept = [block for block in blocks if not _is_thinking(_unwrapped(block))]
        if len(kept) == len(blocks) or not _may_be_claudes(found):
            return message
        return replaced(message, "content", kept) if kept or found["tool_calls"] else None

    def user_message(self, note: Note) -> Any:
        from langchain_core.messages import HumanMessage

        tags = {HINT_KEY: note.hint._asdict()} if note.hint else {"lc_source": "tokenthrift"}
        return HumanMessage(note.text, additional_kwargs=tags)

    def usage(self, reply: object) -> Usage | None:
        return _usage(fields(reply))


class LangChainMessages(LangChain[Arguments], SdkFormat):
    """A list of them, as `Compressor` gets it."""

    def owns_message(self, found: Mapping[str, Any]) -> bool:
        return "response_metadata" in found and "type" in found

    def read(self, request: Arguments) -> Prompt:
        prompt = ANTHROPIC.read(request)
        prompt.cache, prompt.can_drop_thinking = "unknown", False
        if "claude" not in prompt.model.lower():
            prompt.markers = prompt.markers._replace(are_allowed=False)
        return prompt

    def write(self, request: Arguments, patch: Patch) -> Arguments:
        return ANTHROPIC.with_end_markers(super().write(request, patch), patch)


def _reply(found: Mapping[str, Any], position: int) -> list[Entry]:
    metadata, blocks = found["response_metadata"], found["content"]
    reply = Entry(REPLY, position, usage=_usage(found))
    reply.record = Record.from_json(metadata.get(RECORD_KEY))
    reply.model = str(metadata.get("model_name") or metadata.get("model") or "")
    from_code = set()
    others: list[tuple[Any, Path]] = []
    if isinstance(blocks, str):
        content.add_text(reply, blocks, ("content",))
    for index, block in enumerate(listed(blocks)):
        inner = _unwrapped(block)
        kind, extras = inner.get("type"), fields(inner.get("extras"))
        if kind in _CALL_BLOCKS:
            if content.is_from_code(inner) or content.is_from_code(extras):
                from_code.add(inner.get("call_id") or inner.get("id"))
        elif _is_thinking(inner):
            said = {**extras, **fields(inner.get("reasoning_content")), **inner}
            text = said.get("thinking") or said.get("reasoning") or said.get("text")
            sealed = next(filter(None, map(said.get, _SEALS)), None)
            is_signed = bool(sealed) and _may_be_claudes(found)
            content.add_thinking(reply, text, sealed, is_signed=is_signed)
        elif fields(block).get("type") == "non_standard":
            others.append((inner, ("content", index, "value")))
        else:
            others.append((block, ("content", index)))
    reply.calls = [
        ToolCall(call["id"] or "", call["name"], call["args"], call["id"] in from_code)
        for call in found.get("tool_calls", ())
    ]
    if found.get("additional_kwargs"):
        read_thinking_beside(reply, found["additional_kwargs"])
    return read_blocks(reply, others) if others else [reply]


def _unwrapped(block: Any) -> Mapping[str, Any]:
    """LangChain's own output keeps a block that it has no type for under `value`."""
    found = fields(block)
    return fields(found.get("value")) if found.get("type") == "non_standard" else found


def _is_thinking(block: Mapping[str, Any]) -> bool:
    return block.get("type") in THINKING_BLOCKS


def _may_be_claudes(reply: Mapping[str, Any]) -> bool:
    provider = str(reply["response_metadata"].get("model_provider"))
    return not provider.startswith(("openai", "google_g"))


def _usage(reply: Mapping[str, Any]) -> Usage | None:
    usage = reply.get("usage_metadata")
    # A reply from LangChain's own cache has a usage with no counts.
    if not usage or "input_tokens" not in usage:
        return None
    details = usage.get("input_token_details") or {}
    return Usage(
        count(usage, "input_tokens"),
        count(usage, "output_tokens"),
        details.get("cache_read") or 0,
        (details.get("cache_creation") or 0) + (details.get("ephemeral_5m_input_tokens") or 0),
        details.get("ephemeral_1h_input_tokens") or 0,
    )


def hints_given(messages: Sequence[Any]) -> list[Hint]:
    """Every hint that was sent in a conversation, oldest first, from its saved messages."""
    records = (Record.from_json(one.response_metadata.get(RECORD_KEY)) for one in messages)
    return [hint for record in records if record for hint in record.hints]


LANGCHAIN_MESSAGES = LangChainMessages()
