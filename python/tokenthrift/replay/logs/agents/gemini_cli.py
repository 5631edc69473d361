"""Gemini CLI's chats: one document, or a header and then each message whenever it changes."""

from collections.abc import Iterator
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
from tokenthrift.replay.logs.faults import Warn, blaming
from tokenthrift.replay.logs.records import JsonValue
from tokenthrift.replay.logs.usage import seconds, tokens, usage


class GeminiCli:
    def __init__(self, warn: Warn) -> None:
        self._session: Any = None
        self._messages: dict[str, tuple[int, Message]] = {}  # by id, each with its line

    @staticmethod
    def owns(event: Message) -> bool:
        return "projectHash" in event and "sessionId" in event

    def add(self, record: JsonValue) -> Iterator[Draft]:
        event = record.value.get("$set", record.value)
        if "$rewindTo" in event:
            yield from self.close()
            while self._messages and self._messages.popitem()[0] != event["$rewindTo"]:
                pass
        elif "type" in event:
            self._messages[event["id"]] = record.line, event
        elif self.owns(event) or "messages" in event:
            if "messages" in event or event["sessionId"] != self._session:
                yield from self.close()
                messages = event.get("messages", ())
                self._messages = {one["id"]: (record.line_of(one), one) for one in messages}
            self._session = event.get("sessionId", self._session)

    def close(self) -> Iterator[Draft]:
        """The replies that an earlier draft has too are known by their ids."""
        draft = Draft(agent=Agent.UNPROXIED, has_gaps=True)
        for line, message in self._messages.values():
            with blaming(line, "the message"):
                _add_message(draft, line, message)
        yield draft


def _add_message(draft: Draft, line: int, message: Message) -> None:
    texts = _texts(message.get("content"))
    if message["type"] == "user" and texts:
        draft.add(line, said("user", texts))
    elif message["type"] == "gemini":
        calls = message.get("toolCalls") or ()
        sent = calling(texts, [tool_call(one["id"], one["name"], one.get("args")) for one in calls])
        draft.add(line, sent, _reply(message))
        for call in calls:
            failed = call.get("status") == "error"
            draft.add(line, tool_result(call["id"], _output(call.get("result")), failed))


def _reply(message: Message) -> Reply:
    counts = message.get("tokens")
    output = tokens(counts, "output", "thoughts")
    used = usage(tokens(counts, "input"), tokens(counts, "cached"), 0, output)
    at = seconds(message.get("timestamp"))
    return Reply(str(message["id"]), message.get("model", ""), at, used)


def _parts(content: Any) -> list[Message]:
    parts = content if isinstance(content, list) else [content or ""]
    return [{"text": part} if isinstance(part, str) else part for part in parts]


def _texts(content: Any) -> list[str]:
    return [
        part["text"] for part in _parts(content) if part.get("text") and not part.get("thought")
    ]


def _output(result: Any) -> Any:
    for part in _parts(result):
        if response := part.get("functionResponse", {}).get("response"):
            return response.get("output", response.get("error", response))
    return _texts(result)
