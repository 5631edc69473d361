"""OpenTelemetry's GenAI spans, as OTLP JSON or as the SDK's console exporter writes them."""

import json
from collections.abc import Iterator
from typing import Any

from tokenthrift.replay.logs.draft import (
    Draft,
    Message,
    Reply,
    calling,
    said,
    tool_call,
    tool_result,
)
from tokenthrift.replay.logs.faults import Warn, expect
from tokenthrift.replay.logs.records import JsonValue
from tokenthrift.replay.logs.usage import seconds, tokens, usage

# An agent's own span repeats the messages and the usage of the calls inside it.
_MODEL_CALLS = ("chat", "generate_content", "text_completion")
_BLOCKS = {"text": "text", "reasoning": "thinking"}
_NO_CONTENT = "a model call's span has no gen_ai.input.messages; turn on the capture of content"
_COUNTS = (
    "input_tokens",
    "cache_read.input_tokens",
    "cache_creation.input_tokens",
    "output_tokens",
)


def owns(document: Message) -> bool:
    return "resourceSpans" in document or ("start_time" in document and "attributes" in document)


def read(document: Message, record: JsonValue, warn: Warn) -> Iterator[Draft]:
    for start, attributes in sorted(_spans(document), key=lambda span: span[0] or 0):
        values = {key.removeprefix("gen_ai."): value for key, value in attributes.items()}
        if values.get("operation.name") not in _MODEL_CALLS:
            continue
        if "input.messages" not in values:
            warn(record.line, _NO_CONTENT)
        elif outputs := _structured(values, "output.messages"):
            yield _request(values, outputs[0], start, record.line)


def _spans(document: Message) -> Iterator[tuple[float | None, Message]]:
    if "resourceSpans" not in document:
        yield seconds(document["start_time"]), document["attributes"] or {}
    for resource in document.get("resourceSpans", ()):
        for scope in resource.get("scopeSpans", ()):
            for span in scope.get("spans", ()):
                start = seconds(int(span.get("startTimeUnixNano", 0)) // 10**6 / 1000)
                yield start, _attributes(span.get("attributes", ()))


def _attributes(pairs: Any) -> Message:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs}


def _value(typed: Message) -> Any:
    if "kvlistValue" in typed:
        return _attributes(typed["kvlistValue"].get("values", ()))
    if "arrayValue" in typed:
        return list(map(_value, typed["arrayValue"].get("values", ())))
    return int(typed["intValue"]) if "intValue" in typed else next(iter(typed.values()), None)


def _structured(values: Message, key: str) -> list[Any]:
    """Exporters that cannot nest an attribute write it as JSON."""
    value = values.get(key) or []
    return expect(json.loads(value) if isinstance(value, str) else value, list, f"gen_ai.{key}")


def _request(values: Message, output: Message, start: float | None, line: int) -> Draft:
    model = values.get("response.model") or values.get("request.model") or ""
    tools = _structured(values, "tool.definitions")
    draft = Draft(has_gaps=True, is_request=True, model=model, tools=tools)
    instructions = {"role": "system", "parts": _structured(values, "system_instructions")}
    for message in (instructions, *_structured(values, "input.messages")):
        for sent in _messages(message):
            draft.add(line, sent)
    reply = Reply(str(values.get("response.id", "")), model, start)
    reply.usage = usage(*(tokens(values, f"usage.{key}") for key in _COUNTS))
    reply.shows_cache = "usage.cache_read.input_tokens" in values
    for sent in _messages(output):
        draft.add(line, sent, reply)
    return draft


def _messages(message: Message) -> Iterator[Message]:
    blocks, calls = [], []
    for part in message["parts"]:
        if part["type"] == "tool_call_response":
            yield tool_result(part.get("id"), part.get("response", part.get("result")))
        elif part["type"] == "tool_call":
            calls.append(tool_call(part.get("id"), part["name"], part.get("arguments")))
        elif part["type"] in _BLOCKS:
            kind = _BLOCKS[part["type"]]
            blocks.append({"type": kind, kind: part["content"]})
    if message["role"] in ("assistant", "model"):
        yield calling(blocks, calls)
    elif blocks:
        yield said("system" if message["role"] == "system" else "user", blocks)
