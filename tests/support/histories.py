"""One history, written in each format. A step is (role, text, tool)."""

import json

from langchain_core.messages import convert_to_messages


def _chat(role, text, tool, call_id):
    message = {"role": role, "content": text}
    if role == "assistant":
        function = {"name": tool, "arguments": json.dumps({"command": text})}
        message["tool_calls"] = [{"id": call_id, "type": "function", "function": function}]
    return [message | {"tool_call_id": call_id} if role == "tool" else message]


def _langchain(*step):
    return convert_to_messages(_chat(*step))


def _anthropic(role, text, tool, call_id):
    blocks = [{"type": "text", "text": text}]
    if role == "assistant":
        blocks.append({"type": "tool_use", "id": call_id, "name": tool, "input": {"command": text}})
    elif role == "tool":
        role, blocks = "user", [{"type": "tool_result", "tool_use_id": call_id, "content": blocks}]
    return [{"role": role, "content": blocks}]


def _converse(role, text, tool, call_id):
    blocks = [{"text": text}]
    if role == "assistant":
        blocks.append({"toolUse": {"toolUseId": call_id, "name": tool, "input": {"command": text}}})
    elif role == "tool":
        role, blocks = "user", [{"toolResult": {"toolUseId": call_id, "content": blocks}}]
    return [{"role": role, "content": blocks}]


def _responses(role, text, tool, call_id):
    if role == "tool":
        return [{"type": "function_call_output", "call_id": call_id, "output": text}]
    call = {"type": "function_call", "call_id": call_id, "name": tool}
    calls = [call | {"arguments": json.dumps({"command": text})}] * (role == "assistant")
    return [{"role": role, "content": text}, *calls]


def _gemini(role, text, tool, call_id):
    if role == "tool":
        answer = {"id": call_id, "name": tool, "response": {"output": text}}
        return [{"role": "user", "parts": [{"functionResponse": answer}]}]
    if role == "assistant":
        call = {"id": call_id, "name": tool, "args": {"command": text}}
        return [{"role": "model", "parts": [{"text": text}, {"functionCall": call}]}]
    return [{"role": "user", "parts": [{"text": text}]}]


WRITERS = {
    "chat": _chat,
    "langchain": _langchain,
    "anthropic": _anthropic,
    "converse": _converse,
    "responses": _responses,
    "gemini": _gemini,
}


def written(form, steps):
    """A result answers the step just before it, which may be no call."""
    return [
        message
        for number, (role, text, tool) in enumerate(steps)
        for message in WRITERS[form](role, text, tool, f"c{number - (role == 'tool')}")
    ]
