"""mini-swe-agent's trajectories."""

import re
from collections.abc import Iterator

from tokenthrift.formats.content import texts_of
from tokenthrift.formats.values import fields, listed
from tokenthrift.replay.logs.draft import Agent, Draft, Message, calling, tool_call, tool_result
from tokenthrift.replay.logs.faults import COMMANDS_AS_TEXT, Warn, expect
from tokenthrift.replay.logs.records import JsonValue
from tokenthrift.replay.logs.saved import reply_in

_TEXT_ACTION = re.compile(r"```(?:bash|mswea_bash_command)[ \t]*\n(.*?)\n```", re.DOTALL)


def owns(document: Message) -> bool:
    return str(document.get("trajectory_format")).startswith("mini-swe-agent")


def read(document: Message, record: JsonValue, warn: Warn) -> Iterator[Draft]:
    draft, messages = Draft(has_gaps=True), expect(document["messages"], list, "'messages'")
    uses_tools = any(message.get("tool_calls") or "output" in message for message in messages)
    if not uses_tools:
        draft.agent = Agent.TEXT
        warn(record.line, COMMANDS_AS_TEXT)
    open_call: object = None
    for message in messages:
        line, role = record.line_of(message), message.get("role")
        if message.get("object") == "response":
            reply = reply_in(message)
            for item in message["output"]:
                draft.add(line, item, reply)
                open_call = item.get("call_id", open_call)
            continue
        response = (message.get("extra") or {}).get("response")
        reply = reply_in(response) if isinstance(response, dict) else None
        if role == "assistant" and not uses_tools:
            message = _with_text_action(message)
        elif open_call and (role == "exit" or (role == "user" and not uses_tools)):
            message = tool_result(open_call, message.get("content"))
        if message.get("role") != "exit":
            draft.add(line, message, reply)
        open_call = _last_call(message)
    yield draft


def _last_call(message: Message) -> object:
    blocks = listed(message.get("content"))
    calls = message.get("tool_calls") or [one for one in blocks if "input" in fields(one)]
    return calls[-1]["id"] if calls else None


def _with_text_action(message: Message) -> Message:
    text = "\n".join(texts_of(message.get("content")))
    # Splitting stays linear where a search would start anew at each unclosed fence.
    thought, fence, rest = text.partition("```bash" if "```bash" in text else "```mswea_bash")
    if not (action := _TEXT_ACTION.match(fence + rest)):
        return message
    call = tool_call("action", "bash", {"command": action[1]})
    return calling(thought + action.string[action.end() :], [call])
