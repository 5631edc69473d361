"""Logs that hold a whole run in one JSON value: a request, messages, or an agent's own log."""

from collections.abc import Iterator

from tokenthrift.formats.content import texts_of
from tokenthrift.formats.values import fields
from tokenthrift.replay.logs.agents import (
    atif,
    mini_swe_agent,
    opencode,
    openhands,
    opentelemetry,
    swe_agent,
)
from tokenthrift.replay.logs.agents.gemini_cli import GeminiCli
from tokenthrift.replay.logs.draft import Draft, Message, said
from tokenthrift.replay.logs.faults import Warn, expect
from tokenthrift.replay.logs.records import JsonValue
from tokenthrift.replay.logs.saved import reply_in

_AGENTS = (atif, mini_swe_agent, opencode, openhands, opentelemetry, swe_agent)
# OpenHands keeps the first key where it had to spell tool calls out as text for the model.
_MESSAGE_KEYS = ("fncall_messages", "messages", "input", "contents")
# Proxies, batch files and LangGraph's state put one of these around the request.
_WRAPPERS = ("request", "body", "params", "values")
_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
_LABELS = ("instance_id", "id", "session_id", "custom_id")


def read_document(record: JsonValue, warn: Warn) -> Iterator[Draft] | None:
    """The runs in a value, or None if it is only a part of one."""
    document = {"messages": record.value} if isinstance(record.value, list) else record.value
    if not isinstance(document, dict) or GeminiCli.owns(document):
        return None
    label = next((str(document[key]) for key in _LABELS if document.get(key)), "")
    for agent in _AGENTS:
        if agent.owns(document):
            return _labelled(agent.read(document, record, warn), label)
    wrapped = [inner for inner in map(document.get, _WRAPPERS) if isinstance(inner, dict)]
    for request in (document, *wrapped):
        for key in _MESSAGE_KEYS:
            if isinstance(request.get(key), list):
                return iter([_request(document, request, key, record, label)])
    if "messages" in document:
        expect(document["messages"], list, "'messages'")
    return None


def _labelled(drafts: Iterator[Draft], label: str) -> Iterator[Draft]:
    for draft in drafts:
        draft.label = draft.label or label
        yield draft


def _request(document: Message, request: Message, key: str, record: JsonValue, label: str) -> Draft:
    draft = Draft(label, tools=request.get("tools") or fields(document.get("kwargs")).get("tools"))
    if system := next(filter(None, map(request.get, _SYSTEM_KEYS)), None):
        draft.add(record.line, said("system", texts_of(fields(system).get("parts", system))))
    for message in request[key]:
        draft.add(record.line_of(message), message)
    line, last, _ = draft.messages[-1] if draft.messages else (record.line, None, None)
    response = document.get("fncall_response") or document.get("response")
    if isinstance(response, dict):
        reply, draft.is_request = reply_in(response), True
        for message in _replies(response):
            draft.add(line, message, reply)
        draft.model = reply.model if reply else ""
    elif isinstance(last, dict):
        draft.is_request = "model" in document and last.get("role") != "assistant"
    # The runs of a data set are priced as one model, whichever made them, so that they compare.
    is_data_set = request is document and label and not draft.is_request
    model = request.get("model") or request.get("modelId")
    if not (draft.model or is_data_set) and isinstance(model, str):
        draft.model = model
    return draft


def _replies(response: Message) -> list[Message]:
    if response.get("choices"):
        return [response["choices"][0]["message"]]
    if response.get("candidates"):
        return [response["candidates"][0]["content"]]
    output = response.get("output") or []
    if isinstance(output, dict):
        return [output["message"]]
    return [response] if "role" in response else list(output)
