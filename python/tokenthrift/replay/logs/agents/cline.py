"""Cline's `api_conversation_history.json`: Anthropic messages, with results written as text."""

import re
from typing import Any

from tokenthrift.replay.logs.draft import (
    Agent,
    Draft,
    Message,
    Reply,
    calling,
    said,
    tool_call,
    tool_result,
)
from tokenthrift.replay.logs.faults import COMMANDS_AS_TEXT, Warn, blaming
from tokenthrift.replay.logs.usage import seconds, tokens, usage

_DETAILS = "<environment_details>"
_HEADING = re.compile(r"\[(\w+)[^\0]{0,2000}?\] Result:")
_PARAMETER = re.compile(r"<(\w{1,40})>")


def owns(draft: Draft) -> bool:
    content = draft.messages[0].message.get("content")
    return isinstance(content, list) and any(_text(block).startswith(_DETAILS) for block in content)


def read(logged: Draft, warn: Warn) -> Draft:
    draft, first_text_result = Draft(has_gaps=True), 0
    for number, (line, message, _) in enumerate(logged.messages, 1):
        with blaming(line, f"message {number}"):
            if message["role"] == "assistant":
                draft.add(line, message, _reply(message))
            elif _add_user(draft, line, _blocks(message)):
                first_text_result = first_text_result or line
    if first_text_result:
        draft.agent = Agent.TEXT
        warn(first_text_result, COMMANDS_AS_TEXT)
    return draft


def _reply(message: Message) -> Reply:
    counts = (message.get("metrics") or {}).get("tokens")
    # `cached` is the sum of what was read and what was written.
    used = usage(tokens(counts, "prompt", "cached"), 0, 0, tokens(counts, "completion"))
    model = (message.get("modelInfo") or {}).get("modelId", "")
    return Reply("", model, seconds(message.get("ts")), used, shows_cache=False)


def _add_user(draft: Draft, line: int, blocks: list[Any]) -> bool:
    """Returns whether the message held a result as text."""
    heading = _HEADING.match(_text(blocks[0])) if blocks and draft.messages else None
    if heading and draft.messages[-1].reply:
        asked = draft.messages[-1]
        uses = [block for block in _blocks(asked.message) if block["type"] == "tool_use"]
        if not uses:
            draft.messages[-1] = asked._replace(message=_with_xml_call(asked.message, heading[1]))
        end = next(
            (at for at, b in enumerate(blocks) if _text(b).startswith(_DETAILS)), len(blocks)
        )
        draft.add(line, tool_result(uses[0]["id"] if uses else "xml", blocks[:end]))
        draft.add(line, said("user", blocks[end:]))
        return True
    draft.add(line, said("user", blocks))
    return False


def _with_xml_call(message: Message, tool: str) -> Message:
    blocks = _blocks(message)
    thought, _, rest = "\n".join(filter(None, map(_text, blocks))).partition(f"<{tool}>")
    arguments, at = {}, 0
    while (opened := _PARAMETER.search(rest, at)) and (
        at := rest.find(f"</{opened[1]}>", opened.end())
    ) >= 0:
        arguments[opened[1]] = rest[opened.end() : at].strip("\n")
    content = [*(block for block in blocks if block["type"] != "text"), thought]
    return calling(content, [tool_call("xml", tool, arguments)])


def _blocks(message: Message) -> list[Any]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def _text(block: Any) -> str:
    text = block.get("text") if isinstance(block, dict) else None
    return text if isinstance(text, str) else ""
