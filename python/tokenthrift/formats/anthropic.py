"""Anthropic's Messages API."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokenthrift.core.patch import Mark, Patch
from tokenthrift.core.prompt import REPLY, RESULT, SYSTEM, USER, Entry, Markers, Prompt
from tokenthrift.core.usage import Usage
from tokenthrift.formats import content
from tokenthrift.formats.base import Arguments, MessagesOnly, SdkFormat, argument, count
from tokenthrift.formats.markers import KEY, lifetime, lifetimes, marked, marker
from tokenthrift.formats.preamble import preamble_of
from tokenthrift.formats.server_tools import SERVER_CALLS, call_of, read_blocks
from tokenthrift.formats.values import fields, listed, replaced

THINKING_BLOCKS = frozenset({"thinking", "redacted_thinking"})
_OWN_BLOCKS = THINKING_BLOCKS | SERVER_CALLS | {"tool_use", "tool_result", "compaction"}
_OWN_ARGUMENTS = frozenset({"system", "thread", "betas", "context_management"})
_BINDING_BETA = "thinking-binding-controls-2026-08-01"
# Claude Code's first system block differs from call to call, and the API does not read it as text.
_ATTRIBUTION = "x-anthropic-billing-header"


class Anthropic(SdkFormat):
    name = "Anthropic"

    def owns_message(self, found: Mapping[str, Any]) -> bool:
        blocks = map(fields, listed(found.get("content")))
        return any(block.get("type") in _OWN_BLOCKS or "source" in block for block in blocks)

    def owns_request(self, request: Arguments) -> bool:
        return _has_own_arguments(request) or str(request.get("model")).startswith("claude")

    def read(self, request: Arguments) -> Prompt:
        system, tools = request.get("system"), listed(request.get("tools"))
        texts = [text for text in content.texts_of(system) if not text.startswith(_ATTRIBUTION)]
        is_whole = not isinstance(request, MessagesOnly)
        model, thinking = str(request.get("model") or ""), fields(argument(request, "thinking"))
        return Prompt(
            request["messages"],
            model,
            preamble_of(texts, tools),
            Markers(
                on_preamble=lifetimes(tools) + lifetimes(system),
                last=lifetime(request) or lifetime(request.get("extra_body")),
                are_allowed=is_whole,
            ),
            cache="breakpoints",
            window=1_000_000 if any("context-1m" in beta for beta in _betas(request)) else None,
            max_output=count(request, "max_tokens"),
            is_remote=fields(argument(request, "thread")).get("type") == "continue",
            can_drop_thinking=is_whole and _is_direct(model) and thinking.get("type") != "disabled",
        )

    def entries(self, message: object, position: int) -> Sequence[Entry]:
        found = fields(message)
        role, blocks = found.get("role"), found.get("content")
        if "content" not in found and "output_config" not in found:
            raise self.unknown_shape(message)
        if role == "assistant":
            return _reply(Entry(REPLY, position), blocks)
        own = Entry(SYSTEM if role == "system" else USER, position)
        if not isinstance(blocks, list | tuple):
            return (content.read_content(own, blocks, ("content",)),)
        results = []
        for index, block in enumerate(blocks):
            if fields(block).get("type") == "tool_result":
                results.append(_result(fields(block), position, index))
            else:
                content.read_block(own, block, ("content", index))
        return results if results and len(results) == len(blocks) else [*results, own]

    def write(self, request: Arguments, patch: Patch) -> Arguments:
        sent = self.with_end_markers(super().write(request, patch), patch)
        if patch.end_ttl and KEY in sent and not self._is_surely_ours(request):
            # OpenAI's SDK reaches Claude too, and refuses an argument that it does not know.
            sent["extra_body"] = {**fields(sent.get("extra_body")), KEY: sent.pop(KEY)}
        if patch.asks_to_drop_thinking:
            _ask_to_drop_thinking(sent)
        return sent

    def _is_surely_ours(self, request: Arguments) -> bool:
        messages = map(fields, self.messages(request))
        return _has_own_arguments(request) or any(map(self.owns_message, messages))

    def with_end_markers(self, request: Arguments, patch: Patch) -> dict[str, Any]:
        sent = dict(request)
        if patch.preamble_ttl and request.get("system"):
            sent["system"] = marked(request["system"], patch.preamble_ttl)
        if patch.end_ttl and _is_direct(str(request.get("model") or "claude")):
            sent[KEY] = marker(patch.end_ttl)
        elif patch.end_ttl:  # Bedrock refuses the top-level marker on most models
            *earlier, last = sent["messages"]
            sent["messages"] = [*earlier, self.with_marker(sent, last, Mark(0, -1, patch.end_ttl))]
        return sent

    def without_thinking(self, message: Any) -> Any | None:
        blocks = listed(fields(message).get("content"))
        kept = [block for block in blocks if fields(block).get("type") not in THINKING_BLOCKS]
        if len(kept) == len(blocks):
            return message
        return replaced(message, "content", kept) if kept else None

    def usage(self, reply: object) -> Usage | None:
        if not (usage := fields(reply).get("usage")):
            return None
        read = count(usage, "cache_read_input_tokens")
        written = count(usage, "cache_creation_input_tokens")
        hour = min(count(fields(usage).get("cache_creation"), "ephemeral_1h_input_tokens"), written)
        size = count(usage, "input_tokens") + read + written
        return Usage(size, count(usage, "output_tokens"), read, written - hour, hour)


def _reply(reply: Entry, blocks: Any) -> list[Entry]:
    """The reply, and then the results of the tools that the provider ran within it."""
    if not isinstance(blocks, list | tuple):
        return [content.read_content(reply, blocks, ("content",))]
    calls, others = [], []
    for index, block in enumerate(blocks):
        found = fields(block)
        kind = found.get("type")
        if kind == "tool_use":
            calls.append(call_of(found))
        elif kind in THINKING_BLOCKS:
            sealed = found.get("signature") or found.get("data")
            content.add_thinking(reply, found.get("thinking"), sealed, is_signed=True)
        else:
            others.append((block, ("content", index)))
    reply.calls = calls
    return read_blocks(reply, others)


def _result(block: Mapping[str, Any], position: int, index: int) -> Entry:
    result = Entry(RESULT, position, block=index, call_id=str(block.get("tool_use_id")))
    result.is_error = bool(block.get("is_error")) or block.get("status") == "failed"
    result.is_kept = block.get("status") == "running"  # later results will need its call
    return content.read_content(result, block.get("content"), ("content", index, "content"))


def _has_own_arguments(request: Arguments) -> bool:
    has_tools = any("input_schema" in fields(tool) for tool in listed(request.get("tools")))
    return has_tools or bool(request.keys() & _OWN_ARGUMENTS)


def _is_direct(model: str) -> bool:
    """Whether this is a model's name at Anthropic itself, not at Bedrock, Vertex or a gateway."""
    return model.startswith("claude") and "@" not in model


def _betas(request: Arguments) -> list[str]:
    headers = request.get("extra_headers") or {}
    in_headers = [value for name, value in headers.items() if name.lower() == "anthropic-beta"]
    return [*listed(request.get("betas")), *filter(None, in_headers)]


def _ask_to_drop_thinking(request: dict[str, Any]) -> None:
    """In `extra_body` and `extra_headers`, which `messages.create` takes as its beta twin does."""
    thinking = dict(fields(argument(request, "thinking")) or {"type": "adaptive"})
    thinking["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
    request["extra_body"] = {**fields(request.get("extra_body")), "thinking": thinking}
    betas = ",".join(dict.fromkeys([*_betas(request), _BINDING_BETA]))
    headers = request.get("extra_headers") or {}
    others = {name: value for name, value in headers.items() if name.lower() != "anthropic-beta"}
    request["extra_headers"] = {**others, "anthropic-beta": betas}


ANTHROPIC = Anthropic()
