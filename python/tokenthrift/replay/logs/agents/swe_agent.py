"""SWE-agent's `.traj` files."""

from collections.abc import Iterator

from tokenthrift.replay.logs.draft import Agent, Draft, Message, calling, tool_call, tool_result
from tokenthrift.replay.logs.faults import COMMANDS_AS_TEXT, Warn, blaming
from tokenthrift.replay.logs.records import JsonValue


def owns(document: Message) -> bool:
    return "trajectory" in document and isinstance(document.get("history"), list)


def read(document: Message, record: JsonValue, warn: Warn) -> Iterator[Draft]:
    draft, history = Draft(has_gaps=True), document["history"]
    uses_tools = any(message.get("tool_calls") for message in history)
    if not uses_tools:
        draft.agent = Agent.TEXT
        warn(record.line, COMMANDS_AS_TEXT)
    awaits_output = False
    for number, message in enumerate(history, 1):
        with blaming(line := record.line_of(message), f"message {number}"):
            is_command = not uses_tools and bool(message.get("action"))
            if is_command:
                call = tool_call("action", "bash", {"command": message["action"]})
                sent = calling(message.get("thought"), [call])
            elif awaits_output or message.get("tool_call_ids"):
                sent = tool_result(
                    (message.get("tool_call_ids") or ["action"])[0], message["content"]
                )
            else:
                sent = message
            draft.add(line, sent)
            awaits_output = is_command
            if message.get("is_demo"):  # a worked example, which no call produced
                draft.inherited = number
    yield draft
