"""Amazon Bedrock's Converse API."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokenthrift.core.patch import Mark, Note, Patch
from tokenthrift.core.prompt import (
    REPLY,
    RESULT,
    SYSTEM,
    USER,
    Entry,
    Markers,
    Path,
    Prompt,
    ToolCall,
)
from tokenthrift.core.usage import Usage
from tokenthrift.formats import content
from tokenthrift.formats.base import Arguments, MessagesOnly, SdkFormat, count
from tokenthrift.formats.markers import cache_point, lifetimes
from tokenthrift.formats.preamble import preamble_of
from tokenthrift.formats.values import as_json, fields, listed, replaced

_ROLES = {"assistant": REPLY, "system": SYSTEM}


class Converse(SdkFormat):
    name = "Bedrock Converse"

    def owns_message(self, found: Mapping[str, Any]) -> bool:
        blocks = listed(found.get("content"))
        is_turn = found.get("role") in ("user", "assistant")
        return is_turn and any(isinstance(it, dict) and it and "type" not in it for it in blocks)

    def owns_request(self, request: Arguments) -> bool:
        return "modelId" in request

    def read(self, request: Arguments) -> Prompt:
        model = str(request.get("modelId") or request.get("model") or "")
        system, tools = request.get("system"), fields(request.get("toolConfig")).get("tools")
        specs = [tool["toolSpec"] for tool in listed(tools) if "toolSpec" in tool]
        # Other makers' models refuse a cache point, or one after a tool's result.
        takes_markers = "claude" in model.lower() and not isinstance(request, MessagesOnly)
        return Prompt(
            request["messages"],
            model,
            preamble_of(content.texts_of(system), specs),
            Markers(lifetimes(tools) + lifetimes(system), are_allowed=takes_markers),
            cache="breakpoints",
            max_output=count(request.get("inferenceConfig"), "maxTokens"),
        )

    def entries(self, message: object, position: int) -> Sequence[Entry]:
        found = fields(message)
        if "content" not in found:
            raise self.unknown_shape(message)
        own = Entry(_ROLES.get(str(found.get("role")), USER), position)
        results, calls = [], []
        for index, block in enumerate(map(fields, listed(found["content"]))):
            if use := block.get("toolUse"):
                calls.append(ToolCall(use["toolUseId"], use["name"], use.get("input")))
            elif answer := block.get("toolResult"):
                results.append(_result(answer, position, index))
            elif reasoning := block.get("reasoningContent"):
                said = fields(reasoning.get("reasoningText"))
                sealed = said.get("signature") or reasoning.get("redactedContent")
                content.add_thinking(own, said.get("text"), sealed, is_signed=bool(sealed))
            else:
                _read_block(own, block, ("content", index))
        own.calls = calls
        if own.role == REPLY:  # with results, those of tools that the provider ran
            for result in results:
                result.is_inline = True
            return [own, *results]
        return results if results and not (own.texts or own.media) else [*results, own]

    def write(self, request: Arguments, patch: Patch) -> Arguments:
        sent = dict(super().write(request, patch))
        messages = _alternating(sent["messages"]) if patch.notes or patch.unthought else None
        sent["messages"] = messages = messages or list(sent["messages"])
        if patch.preamble_ttl and request.get("system"):
            sent["system"] = [*request["system"], cache_point(patch.preamble_ttl)]
        if patch.end_ttl:
            messages[-1] = self.with_marker(sent, messages[-1], Mark(0, -1, patch.end_ttl))
        return sent

    def without_thinking(self, message: Any) -> Any | None:
        kept = [block for block in message["content"] if "reasoningContent" not in block]
        if len(kept) == len(message["content"]):
            return message
        return replaced(message, "content", kept) if kept else None

    def with_marker(self, request: Arguments, message: Any, mark: Mark) -> Any:
        blocks = list(message["content"])
        end = mark.block + 1 or len(blocks)
        if lifetimes(blocks[end - 1 : end + 1]) or "document" in blocks[end - 1]:
            return message
        return replaced(message, "content", [*blocks[:end], cache_point(mark.ttl), *blocks[end:]])

    def text_block(self, text: str) -> Any:
        return {"text": text}

    def user_message(self, note: Note) -> Any:
        return {"role": "user", "content": [{"text": note.text}]}

    def usage(self, reply: object) -> Usage | None:
        if not (usage := fields(reply).get("usage")):
            return None
        read, written = count(usage, "cacheReadInputTokens"), count(usage, "cacheWriteInputTokens")
        details = listed(usage.get("cacheDetails"))
        hour = sum(count(detail, "inputTokens") for detail in details if detail["ttl"] == "1h")
        size = count(usage, "inputTokens") + read + written
        return Usage(size, count(usage, "outputTokens"), read, written - hour, hour)


def _result(answer: Mapping[str, Any], position: int, index: int) -> Entry:
    result = Entry(RESULT, position, block=index, call_id=answer["toolUseId"])
    result.is_error = answer.get("status") == "error"
    for number, block in enumerate(listed(answer.get("content"))):
        _read_block(result, block, ("content", index, "toolResult", "content", number))
    return result


def _read_block(entry: Entry, block: Mapping[str, Any], path: Path) -> None:
    if "text" in block:
        content.add_text(entry, block["text"], (*path, "text"))
    elif "json" in block:
        content.add_text(entry, as_json(block["json"]), path, "text")
    elif "image" in block:
        content.add_image(entry, block, path)
    elif "searchResult" in block:
        for number, passage in enumerate(listed(block["searchResult"].get("content"))):
            _read_block(entry, passage, (*path, "searchResult", "content", number))
    elif kinds := block.keys() & {"document", "video", "audio"}:
        content.add_file(entry, block, min(kinds))
    elif "cachePoint" not in block:
        content.add_other(entry, block, next(iter(block), ""))


def _alternating(messages: Sequence[Any]) -> list[Any]:
    """The API refuses two messages in a row with one role."""
    joined: list[Any] = []
    for message in messages:
        if joined and joined[-1]["role"] == message["role"]:
            blocks = [*joined[-1]["content"], *message["content"]]
            joined[-1] = replaced(joined[-1], "content", blocks)
        else:
            joined.append(message)
    return joined


CONVERSE = Converse()
