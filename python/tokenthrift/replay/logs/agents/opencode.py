"""What `opencode export` writes."""

from collections.abc import Iterator

from tokenthrift._core import count_tokens
from tokenthrift.replay.logs.draft import (
    Draft,
    Message,
    Reply,
    calling,
    said,
    tool_call,
    tool_result,
)
from tokenthrift.replay.logs.faults import Warn, blaming
from tokenthrift.replay.logs.records import JsonValue
from tokenthrift.replay.logs.usage import seconds, tokens, usage


def owns(document: Message) -> bool:
    messages = document.get("messages")
    first = messages[0] if isinstance(messages, list) and messages else None
    return isinstance(first, dict) and "info" in first and "parts" in first


def read(document: Message, record: JsonValue, warn: Warn) -> Iterator[Draft]:
    draft = Draft(has_gaps=True)
    for number, message in enumerate(document["messages"], 1):
        line = record.line_of(message)
        with blaming(line, f"message {number}"):
            info, parts = message["info"], message["parts"]
            if info["role"] == "user":
                draft.add(line, said("user", _texts(parts)))
                continue
            for step in _steps(parts):
                _add_step(draft, line, info, step)
        if info.get("summary"):
            yield draft
            draft = draft.compacted(draft.messages[-2:])  # the summary, and the request for it
    yield draft


def _texts(parts: list[Message]) -> list[str]:
    return [part["text"] for part in parts if part["type"] == "text" and not part.get("ignored")]


def _steps(parts: list[Message]) -> list[list[Message]]:
    """A step is one model call."""
    steps: list[list[Message]] = []
    for part in parts:
        if part["type"] == "step-start" or not steps:
            steps.append([])
        steps[-1].append(part)
    return steps


def _add_step(draft: Draft, line: int, info: Message, parts: list[Message]) -> None:
    counts: Message = next((part["tokens"] for part in parts if "tokens" in part), {})
    read, written = tokens(counts.get("cache"), "read"), tokens(counts.get("cache"), "write")
    whole = tokens(counts, "input") + read + written
    # Whether `output` includes the reasoning depends on the release.
    output = max(tokens(counts, "total") - whole, 0) or tokens(counts, "output", "reasoning")
    created = info.get("time", {}).get("created")
    # A fork gives its copies new ids, and keeps their times.
    reply = Reply(str(created or ""), info.get("modelID", ""), seconds(created))
    reply.usage = usage(whole, read, written, output)
    reply.thinking = sum(count_tokens(one["text"]) for one in parts if one["type"] == "reasoning")
    tools = [part for part in parts if part["type"] == "tool"]
    calls = [tool_call(part["callID"], part["tool"], part["state"].get("input")) for part in tools]
    draft.add(line, calling(_texts(parts), calls), reply)
    for part in tools:
        state = part["state"]
        output = state.get("output", state.get("error"))
        draft.add(line, tool_result(part["callID"], output, state["status"] == "error"))
