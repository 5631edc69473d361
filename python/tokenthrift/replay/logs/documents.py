"""Logs that hold a whole run in one JSON value: requests, ATIF, mini-swe-agent and OpenHands."""

import re
from collections.abc import Iterator
from typing import Any

from tokenthrift.formats.content import texts_of
from tokenthrift.replay.logs.draft import Draft
from tokenthrift.replay.logs.faults import Warn, blaming, expect
from tokenthrift.replay.logs.records import Record
from tokenthrift.replay.logs.saved import Message

# OpenHands keeps the first key where it had to spell tool calls out as text for the model.
_MESSAGE_KEYS = ("fncall_messages", "messages", "input")
# Proxies, batch files and LangGraph's state put one of these around the request.
_WRAPPERS = ("request", "body", "params", "values")
_LABELS = ("instance_id", "id", "session_id", "custom_id")
_TEXT_ACTION = re.compile(r"```(?:bash|mswea_bash_command)[ \t]*\n(.*?)\n```", re.DOTALL)


def read_document(record: Record, warn: Warn) -> list[Draft]:
    """The runs in a value. There are none if it is only a part of one."""
    document = {"messages": record.value} if isinstance(record.value, list) else record.value
    if not isinstance(document, dict):
        return []
    label = next((str(document[key]) for key in _LABELS if document.get(key)), "")
    if str(document.get("schema_version")).startswith("ATIF"):
        return list(_atif(document, record, label))
    wrapped = [inner for inner in map(document.get, _WRAPPERS) if isinstance(inner, dict)]
    for request in (document, *wrapped):
        for key in _MESSAGE_KEYS:
            if isinstance(messages := request.get(key), list):
                draft = Draft(label)
                if system := request.get("system") or request.get("instructions"):
                    draft.add(record.line, {"role": "system", "content": system})
                if str(document.get("trajectory_format")).startswith("mini-swe-agent"):
                    _add_mini_swe_agent(draft, messages, record, warn)
                else:
                    for message in messages:
                        draft.add(record.line_of(message), message)
                _add_response(draft, document, record)
                return [draft]
    if "messages" in document:
        expect(document["messages"], list, "'messages'")
    return []


def _add_response(draft: Draft, document: Message, record: Record) -> None:
    response = document.get("fncall_response") or document.get("response")
    if isinstance(response, dict):
        draft.is_request = True
        if response.get("choices"):
            replies = [response["choices"][0]["message"]]
        else:
            replies = [response] if "role" in response else response.get("output") or []
        for reply in replies:
            draft.add(draft.messages[-1][0] if draft.messages else record.line, reply)
    elif draft.messages and isinstance(last := draft.messages[-1][1], dict):
        draft.is_request = "model" in document and last.get("role") != "assistant"


def _add_mini_swe_agent(draft: Draft, messages: list[Any], record: Record, warn: Warn) -> None:
    draft.has_gaps = True
    uses_tools = any(message.get("tool_calls") or "output" in message for message in messages)
    if not uses_tools:
        warn(record.line, "commands are written as text, and are replayed as calls to a bash tool")
    open_call = None
    for message in messages:
        line, role = record.line_of(message), message.get("role")
        if message.get("object") == "response":
            for item in message["output"]:
                draft.add(line, item)
                open_call = item.get("call_id", open_call)
            continue
        if role == "assistant" and not uses_tools:
            message = _with_text_action(message)
        elif open_call and (role == "exit" or (role == "user" and not uses_tools)):
            message = _result(open_call, message.get("content"))
        if message.get("role") != "exit":
            draft.add(line, message)
        open_call = message["tool_calls"][-1]["id"] if message.get("tool_calls") else None


def _with_text_action(message: Message) -> Message:
    text = "\n".join(texts_of(message.get("content")))
    # Splitting stays linear where a search would start anew at each unclosed fence.
    thought, fence, rest = text.partition("```bash" if "```bash" in text else "```mswea_bash")
    if not (action := _TEXT_ACTION.match(fence + rest)):
        return message
    call = _call("action", "bash", {"command": action[1]})
    thought += action.string[action.end() :]
    return {"role": "assistant", "content": thought, "tool_calls": [call]}


def _call(call_id: Any, name: Any, arguments: Any) -> Message:
    return {"id": call_id, "function": {"name": name, "arguments": arguments}}


def _result(call_id: Any, content: Any) -> Message:
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def _atif(document: Message, record: Record, label: str) -> Iterator[Draft]:
    steps = expect(document["steps"], list, "'steps'")
    # Converted from Claude Code, each block of a reply is a step, and only the first has metrics.
    split = (document.get("agent") or {}).get("name") == "claude-code" and any(
        isinstance(step, dict) and step.get("metrics") for step in steps
    )
    main, side = Draft(label, has_gaps=True), Draft("subagent", has_gaps=True)
    reply: tuple[Draft, Message] | None = None
    for number, step in enumerate(steps, 1):
        line = record.line_of(step)
        with blaming(line, f"step {number}"):
            extra = expect(step, dict, "it").get("extra") or {}
            draft = side if extra.get("is_sidechain") else main
            message, results = _atif_step(step, extra)
            if step["source"] != "agent":
                reply = None
                draft.add(line, message)
            elif split and reply and reply[0] is draft and not step.get("metrics"):
                reply[1]["content"] += message["content"]
                reply[1]["tool_calls"] += message["tool_calls"]
            else:
                reply = draft, message
                draft.add(line, message)
            for result in results:
                draft.add(line, result)
    yield from (main, side)
    for nested in document.get("subagent_trajectories") or ():
        yield from _atif(nested, record, "subagent")


def _atif_step(step: Message, extra: Message) -> tuple[Message, list[Message]]:
    calls = [
        _call(call["tool_call_id"], call["function_name"], call.get("arguments"))
        for call in step.get("tool_calls") or ()
    ]
    # The converter's stand-in for a reply that has no text.
    stand_ins = [f"Executed {call['function']['name']} {call['id']}" for call in calls]
    texts = [text for text in texts_of(step.get("message")) if text and text not in stand_ins]
    role = "assistant" if step["source"] == "agent" else step["source"]
    outputs: dict[Any, list[str]] = {call["id"]: [] for call in calls}
    for result in (step.get("observation") or {}).get("results") or ():
        # A terminal's screen follows all of a step's calls, and names none.
        call_id = result.get("source_call_id") or (calls[-1]["id"] if calls else None)
        outputs.setdefault(call_id, []).extend(texts_of(result.get("content")))
    status = {"status": "error"} if extra.get("tool_result_is_error") else {}
    results = [
        _result(call_id, output) | status if calls else {"role": "user", "content": output}
        for call_id, output in outputs.items()
        if step.get("observation")
    ]
    return {"role": role, "content": texts or [""], "tool_calls": calls}, results
