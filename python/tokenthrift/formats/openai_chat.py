"""OpenAI's Chat Completions API, with what LiteLLM and OpenRouter add to it."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokenthrift.core.patch import Mark, Patch
from tokenthrift.core.prompt import REPLY, RESULT, SYSTEM, USER, Entry, Markers, Prompt, ToolCall
from tokenthrift.core.usage import Usage
from tokenthrift.formats import content
from tokenthrift.formats.base import Arguments, MessagesOnly, SdkFormat, count
from tokenthrift.formats.markers import lifetime, lifetimes
from tokenthrift.formats.preamble import preamble_of
from tokenthrift.formats.values import fields, listed, parsed, replaced, without

# Where gateways keep a reply's thinking, beside its content.
_THINKING_FIELDS = ("thinking_blocks", "reasoning_details")
THINKING_KEYS = frozenset({*_THINKING_FIELDS, "reasoning_content"})
_SYSTEM_ROLES = ("system", "developer")
# The second of each pair is smolagents'.
_REPLY_ROLES, _RESULT_ROLES = ("assistant", "tool-call"), ("tool", "tool-response", "function")
_REPLY_FIELDS = frozenset({"content", "tool_calls", "function_call", "refusal", "audio"})


class OpenAIChat(SdkFormat):
    name = "OpenAI chat"

    def owns_message(self, found: Mapping[str, Any]) -> bool:
        return found.get("role") in _RESULT_ROLES or any(
            map(found.get, ("tool_calls", "function_call", *_THINKING_FIELDS))
        )

    def owns_request(self, request: Arguments) -> bool:
        """Also where it names a Claude model, as through Anthropic's own chat endpoint."""
        first = fields(next(iter(listed(request.get("messages"))), None))
        tools = map(fields, listed(request.get("tools")))
        return first.get("role") in _SYSTEM_ROLES or any("function" in tool for tool in tools)

    def read(self, request: Arguments) -> Prompt:
        tools, model = listed(request.get("tools")), str(request.get("model") or "")
        takes_markers = "claude" in model.lower() and not isinstance(request, MessagesOnly)
        last = lifetime(request) or lifetime(request.get("extra_body"))
        return Prompt(
            request["messages"],
            model,
            preamble_of((), tools),
            Markers(lifetimes(tools), last, are_allowed=takes_markers),
            cache="automatic",
            max_output=count(request, "max_completion_tokens", "max_tokens"),
        )

    def entries(self, message: object, position: int) -> Sequence[Entry]:
        found = fields(message)
        role = found.get("role")
        if role in _REPLY_ROLES and not _REPLY_FIELDS.isdisjoint(found):
            entry = _reply(found, position)
        elif "content" not in found:
            raise self.unknown_shape(message)
        elif role in _RESULT_ROLES:
            entry = Entry(RESULT, position, is_error=found.get("status") == "error")
            entry.call_id = str(found.get("tool_call_id") or "")
            entry.tool = str(found.get("name") or "")
        else:
            entry = Entry(SYSTEM if role in _SYSTEM_ROLES else USER, position)
        return (content.read_content(entry, found.get("content"), ("content",)),)

    def write(self, request: Arguments, patch: Patch) -> Arguments:
        """The SDK takes no top-level marker, so the last message gets that one."""
        messages: list[Any] = list(super().write(request, patch)["messages"])
        if patch.preamble_ttl and fields(messages[0]).get("role") in _SYSTEM_ROLES:
            messages[0] = self.with_marker(request, messages[0], Mark(0, -1, patch.preamble_ttl))
        if patch.end_ttl:
            messages[-1] = self.with_marker(request, messages[-1], Mark(0, -1, patch.end_ttl))
        return self.with_messages(request, messages)

    def without_thinking(self, message: Any) -> Any | None:
        found = fields(message)
        blocks = listed(found.get("content"))
        kept = [block for block in blocks if not _is_signed_block(block)]
        if len(kept) < len(blocks):
            message = replaced(message, "content", kept or None)
        elif not has_signed_thinking(found):
            return message
        says_more = fields(message).get("content") or found.get("tool_calls")
        return without(message, *THINKING_KEYS) if says_more else None

    def usage(self, reply: object) -> Usage | None:
        if not (usage := fields(reply).get("usage")):
            return None
        details = fields(usage).get("prompt_tokens_details")
        return Usage(
            count(usage, "prompt_tokens"),
            count(usage, "completion_tokens"),
            count(details, "cached_tokens") or count(usage, "prompt_cache_hit_tokens"),
            count(details, "cache_write_tokens") or count(usage, "cache_creation_input_tokens"),
        )


def _reply(found: Mapping[str, Any], position: int) -> Entry:
    calls = []
    for call in map(fields, listed(found.get("tool_calls"))):
        calls.append(_call(call.get("id"), call.get("function") or call.get("custom") or call))
    if found.get("function_call"):
        calls.append(_call("", found["function_call"]))
    reply = Entry(REPLY, position, calls=calls)
    if not THINKING_KEYS.isdisjoint(found):
        read_thinking_beside(reply, found)
    if (blocks := listed(found.get("content"))) and any(map(_is_signed_block, blocks)):
        content.add_thinking(reply, None, None, is_signed=True)
    return reply


def _call(call_id: object, function: object) -> ToolCall:
    found = fields(function)
    args = parsed(found["arguments"]) if "arguments" in found else found.get("input")
    return ToolCall(str(call_id or ""), str(found.get("name") or ""), args)


def read_thinking_beside(reply: Entry, found: Mapping[str, Any]) -> None:
    for key in _THINKING_FIELDS:
        for block in map(fields, listed(found.get(key))):
            text, sealed = block.get("thinking") or block.get("text"), block.get("signature")
            is_signed = _is_claudes(block)
            content.add_thinking(reply, text, sealed or block.get("data"), is_signed=is_signed)
    if not reply.thinking and found.get("reasoning_content"):
        content.add_thinking(reply, found["reasoning_content"], None, is_signed=False)


def has_signed_thinking(found: Mapping[str, Any]) -> bool:
    blocks = (block for key in _THINKING_FIELDS for block in listed(found.get(key)))
    return any(map(_is_claudes, map(fields, blocks)))


def _is_signed_block(block: object) -> bool:
    """LiteLLM takes Claude's thinking within the content too."""
    found = fields(block)
    return found.get("type") == "redacted_thinking" or bool(found.get("signature"))


def _is_claudes(block: Mapping[str, Any]) -> bool:
    """OpenRouter keeps Gemini's signatures in the same field, and those must stay."""
    return str(block.get("format") or "anthropic").startswith("anthropic")


OPENAI_CHAT = OpenAIChat()
