"""Reads a run of messages, and ties each result to its call."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from tokenthrift.core.format import Format
from tokenthrift.core.prompt import REPLY, RESULT, USER, Entry, ToolCall

_Calls = list[tuple[int, ToolCall]]  # each with its number among its reply's
_FOLD_NOTE = "[Automated note, not from the user or the assistant] To fit the context window"
_COMMAND = re.compile(r"^```[^\n]*\n(.*?)\n```|<code>(.*?)</code>", re.DOTALL | re.MULTILINE)


def entries_of(
    format: Format[Any],
    messages: Sequence[object],
    start: int = 0,
    is_tool_output: Callable[[str], bool] | None = None,
) -> list[Entry]:
    """The entries of the messages from `start` on, which must not be inside a step."""
    entries: list[Entry] = []
    unanswered: dict[str, _Calls] = {}
    calls, last = 0, None
    for position in range(start, len(messages)):
        for entry in format.entries(messages[position], position):
            if entry.role == USER and _is_fold_note(entry):
                entry.role = REPLY  # so that it goes with the step after it, at the next fold
            if entry.role == REPLY:
                if last and entry.record is None and (last.role == REPLY or last.is_inline):
                    entry.continues = not entry.is_fresh_start
                if not entry.continues:
                    unanswered, calls = {}, 0
                for call in entry.calls:
                    unanswered.setdefault(call.id, []).append((calls, call))
                    calls += 1
            elif entry.role == RESULT:
                _tie(entry, unanswered.get(entry.call_id) or _without_id(entry, unanswered))
            elif is_tool_output and entry.role == USER and last and is_tool_output(entry.text):
                entry.role = RESULT
                if last.role == REPLY and not calls:
                    _tie_to_text(entry, last)
            entries.append(entry)
            last = entry
    return entries


def _is_fold_note(entry: Entry) -> bool:
    """One of ours, where the caller keeps what we wrote as its history."""
    return len(entry.texts) == 1 and not entry.continues and entry.texts[0].startswith(_FOLD_NOTE)


def _tie(result: Entry, calls: _Calls | None) -> None:
    """Some providers give every call one id, so among those the tool's name decides."""
    if calls:
        index = next((at for at, (_, call) in enumerate(calls) if call.name == result.tool), 0)
        result.answers, result.call = calls.pop(index)
        result.tool = result.call.name
        result.is_for_code |= result.call.is_from_code


def _without_id(result: Entry, unanswered: dict[str, _Calls]) -> _Calls | None:
    """Gemini gives its calls ids, which a result need not repeat."""
    named = (calls for calls in unanswered.values() if calls and calls[0][1].name == result.tool)
    return None if result.call_id else next(named, None)


def _tie_to_text(result: Entry, reply: Entry) -> None:
    """An agent without tool calls writes its command in a fenced block, or between code tags."""
    if commands := _COMMAND.findall(reply.text):
        call = ToolCall("", "shell", {"command": "".join(commands[-1]).strip()})
        reply.calls = [call]
        _tie(result, [(0, call)])
