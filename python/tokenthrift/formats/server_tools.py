"""Tools that the provider runs itself, whose calls and results stand within its reply."""

from collections.abc import Iterable, Mapping
from typing import Any

from tokenthrift.core.prompt import RESULT, Entry, Path, ToolCall
from tokenthrift.formats import content
from tokenthrift.formats.values import fields, parsed

# OpenAI's items, each of which is a call with its result.
HOSTED_CALLS = frozenset(
    {"mcp_call", "code_interpreter_call", "file_search_call", "web_search_call"}
)
SERVER_CALLS = frozenset({"server_tool_use", "mcp_tool_use", "server_tool_call"})
# Tools are loaded only while these stay.
_KEPT = frozenset({"mcp_tool_listing", "mcp_list_tools", "tool_addition", "tool_removal"})
_PROGRAMS = ("code_execution", "code_interpreter")
_ARGUMENT_KEYS = ("input", "args", "action", "actions", "operation", "code", "queries")
_RESULT_KEYS = ("content", "output", "outputs", "results")
_TEXT_KEYS = frozenset({"content", "output", "text", "stdout", "stderr", "logs", "snippet"})


def call_of(item: Mapping[str, Any]) -> ToolCall:
    """A call as Anthropic, the Responses API or LangChain writes it, whoever runs the tool."""
    args = parsed(item.get("arguments")) or next(filter(None, map(item.get, _ARGUMENT_KEYS)), {})
    name = str(item.get("name") or str(item.get("type")).removesuffix("_call"))
    call_id = str(item.get("call_id") or item.get("id") or "")
    return ToolCall(call_id, name, fields(args) or args, content.is_from_code(item))


def read_blocks(reply: Entry, blocks: Iterable[tuple[Any, Path]]) -> list[Entry]:
    """Reads those of a reply's blocks that are not its thinking or the caller's tools.

    Gives the reply, and then the results within it.
    """
    calls, results, programs = [], [], set()
    for block, path in blocks:
        found = fields(block)
        kind = str(found.get("type"))
        if kind in SERVER_CALLS or kind in HOSTED_CALLS:
            calls.append(call := call_of(found))
            programs |= {call.id} if call.name in _PROGRAMS else set()
            reply.is_kept |= call.name in _KEPT
        if kind.endswith("tool_result") or kind in HOSTED_CALLS:
            results.append(result := inline_result(found, reply.position, path))
            if str(fields(found.get("extras")).get("block_type", kind)).startswith(_PROGRAMS):
                programs.add(result.call_id)
        elif kind not in SERVER_CALLS:
            content.read_block(reply, block, path)
            if kind == "compaction" and (found.get("content") or found.get("encrypted_content")):
                reply.is_fresh_start = reply.is_kept = True
            reply.is_kept |= kind in _KEPT
    if calls or results:
        reply.calls = [*calls, *reply.calls]
        # A result may come in a later reply than its call, and no fold may part the two. A
        # program's does so as a rule, but the planner takes all its replies for one step.
        unpaired = {call.id for call in calls} ^ {result.call_id for result in results}
        reply.is_kept |= bool(unpaired - programs)
    return [reply, *results]


def inline_result(item: Mapping[str, Any], position: int, path: Path) -> Entry:
    """Its plain texts can be shortened. What the provider has encrypted must go back as it is."""
    result = Entry(RESULT, position, is_inline=True, block=int(path[1]) if path else -1)
    result.call_id = str(item.get("tool_use_id") or item.get("tool_call_id") or item.get("id"))
    result.is_error = bool(item.get("is_error") or item.get("error"))
    result.is_error |= item.get("status") in ("failed", "error")
    for key in _RESULT_KEYS:
        _read(result, item.get(key), (*path, key), holds_text=True)
    if result.other_tokens > content.WORTH_A_NOTICE_TOKENS and not result.texts:
        result.unknown = str(item.get("type"))
    return result


def _read(result: Entry, value: Any, path: Path, *, holds_text: bool) -> None:
    if isinstance(value, str) and holds_text:
        content.add_text(result, value, path)
    elif isinstance(value, str):
        result.other_tokens += len(value) // content.CHARS_PER_TOKEN
    elif isinstance(value, list | tuple):
        for index, one in enumerate(value):
            _read(result, one, (*path, index), holds_text=False)
    elif found := fields(value):
        kind = found.get("type")
        result.is_kept |= kind in ("tool_reference", "advisor_result", "advisor_redacted_result")
        result.is_error |= bool(found.get("return_code") or found.get("error_code"))
        if kind in ("image", "base64") or found.get("file_type") in ("image", "pdf"):
            return content.add_file(result, value)
        for key, one in found.items():
            is_text = key in _TEXT_KEYS or (key, kind) == ("data", "text")
            _read(result, one, (*path, key), holds_text=is_text)
