"""OpenAI's Responses API."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokenthrift.core.prompt import REPLY, RESULT, SYSTEM, USER, Entry, Prompt
from tokenthrift.core.usage import Usage
from tokenthrift.formats import content
from tokenthrift.formats.base import Arguments, SdkFormat, argument, count
from tokenthrift.formats.preamble import preamble_of
from tokenthrift.formats.server_tools import HOSTED_CALLS, call_of, inline_result
from tokenthrift.formats.values import fields, listed

_ROLES = {"assistant": REPLY, "system": SYSTEM, "developer": SYSTEM, "user": USER}
_SETTINGS = frozenset(
    {
        "additional_tools",
        "compaction_trigger",
        "configuration_update",
        "current_time_reminder",
        "reasoning_deadline",
    }
)
# Tools are loaded only while these stay, and a reference may stand for anything.
_KEPT = frozenset({"compaction", "item_reference", "mcp_list_tools", "tool_search_output"})
_WITHOUT_OUTPUT = ("tool_search_output", "mcp_approval_response", "apply_patch_call_output")


class Responses(SdkFormat):
    name = "OpenAI Responses"
    messages_key = "input"

    def owns_message(self, found: Mapping[str, Any]) -> bool:
        if "role" not in found:
            return "type" in found or "id" in found
        kinds = (fields(block).get("type") for block in listed(found.get("content")))
        return any(kind in ("input_text", "output_text") for kind in kinds)

    def owns_request(self, request: Arguments) -> bool:
        return "input" in request

    def read(self, request: Arguments) -> Prompt:
        tools = listed(request.get("tools"))
        return Prompt(
            request["input"],
            str(request.get("model") or ""),
            preamble_of(content.texts_of(request.get("instructions")), tools),
            cache="automatic",
            max_output=count(request, "max_output_tokens"),
            is_remote=bool(
                argument(request, "previous_response_id") or argument(request, "conversation")
            ),
        )

    def entries(self, message: object, position: int) -> Sequence[Entry]:
        found = fields(message)
        kind = str(found.get("type") or ("message" if "role" in found else "item_reference"))
        if kind in ("message", "agent_message"):
            if "content" not in found:
                raise self.unknown_shape(message)
            entry = Entry(_ROLES.get(str(found.get("role")), USER), position)
            entry.continues = kind == "agent_message"  # from a subagent, within the user's turn
            return (content.read_content(entry, found["content"], ("content",)),)
        if kind.endswith("_output") or kind == "mcp_approval_response":
            return (_result(kind, found, position),)
        entry = Entry(SYSTEM if kind in _SETTINGS else REPLY, position, is_kept=kind in _KEPT)
        entry.is_fresh_start = kind == "compaction"
        if kind == "reasoning":
            content.add_thinking(entry, None, found.get("encrypted_content"), is_signed=False)
        elif kind in HOSTED_CALLS:
            entry.calls = [call_of(found)]
            return entry, inline_result(found, position, ())
        elif found.get("call_id"):
            entry.calls = [call_of(found)]
            # Its result may come many steps later, and will need it.
            entry.is_kept = bool(found.get("async") or found.get("async_"))
        elif kind == "image_generation_call":
            entry.other_tokens = content.IMAGE_TOKENS
        else:
            content.add_other(entry, message)
            if entry.role == REPLY and not entry.is_kept:
                entry.unknown = kind if entry.other_tokens > content.WORTH_A_NOTICE_TOKENS else ""
        return (entry,)

    def text_block(self, text: str) -> Any:
        return {"type": "input_text", "text": text}

    def usage(self, reply: object) -> Usage | None:
        if not (usage := fields(reply).get("usage")):
            return None
        details = fields(usage).get("input_tokens_details")
        return Usage(
            count(usage, "input_tokens"),
            count(usage, "output_tokens"),
            count(details, "cached_tokens"),
            count(details, "cache_write_tokens"),
        )


def _result(kind: str, item: Mapping[str, Any], position: int) -> Entry:
    result = Entry(RESULT, position, is_kept=kind in _KEPT)
    result.call_id = str(item.get("call_id") or item.get("id") or "")
    result.is_error = item.get("status") == "failed" or bool(item.get("error"))
    result.is_for_code = content.is_from_code(item)
    key = "result" if kind == "program_output" else "output"
    output = item.get(key)
    if kind == "shell_call_output":
        for index, streams in enumerate(map(fields, listed(output))):
            result.is_error |= fields(streams.get("outcome")).get("exit_code") != 0
            for stream in ("stdout", "stderr"):
                content.read_content(result, streams.get(stream), ("output", index, stream))
    elif output is None:
        content.add_other(result, item, "" if kind in _WITHOUT_OUTPUT else kind)
    elif fields(output):  # a screenshot or a video's frames, where no text may stand
        content.add_media(result, output, content.IMAGE_TOKENS)
        result.unknown = kind
    else:
        content.read_content(result, output, (key,))
    return result


RESPONSES = Responses()
