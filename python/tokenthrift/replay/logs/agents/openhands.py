"""OpenHands' events, in the SDK's form (with a `kind`) and in the older one (with an `action`)."""

from collections.abc import Iterator
from typing import Any

from tokenthrift.replay.logs.draft import (
    Draft,
    Logged,
    Message,
    Reply,
    calling,
    said,
    tool_call,
    tool_result,
)
from tokenthrift.replay.logs.faults import Warn, blaming
from tokenthrift.replay.logs.records import JsonValue
from tokenthrift.replay.logs.saved import reply_in
from tokenthrift.replay.logs.usage import seconds, tokens, usage

_COUNTS = ("prompt_tokens", "cache_read_tokens", "cache_write_tokens", "completion_tokens")


def owns(document: Message) -> bool:
    """A line of a benchmark's `output.jsonl`."""
    history = document.get("history")
    first = history[0] if isinstance(history, list) and history else None
    return isinstance(first, dict) and OpenHands.owns(first)


def read(document: Message, record: JsonValue, warn: Warn) -> Iterator[Draft]:
    events = OpenHands(warn)
    events.add_metrics(document.get("metrics") or {})
    for number, event in enumerate(document["history"], 1):
        with blaming(line := record.line_of(event), f"event {number}"):
            yield from events.add(JsonValue(event, line, 0, {}))
    yield from events.close()


class OpenHands:
    def __init__(self, warn: Warn) -> None:
        self._draft = Draft(has_gaps=True)
        self._event_ids: list[Any] = []  # of each message
        self._replies: dict[str, Reply] = {}  # by the id of the response

    @staticmethod
    def owns(event: Message) -> bool:
        is_event = "source" in event and not event.keys().isdisjoint(
            ("kind", "action", "observation")
        )
        return (is_event and "id" in event) or ("stats" in event and "agent" in event)

    def add_metrics(self, metrics: Message) -> None:
        for counts in metrics.get("token_usages") or ():
            reply = self._reply(counts.get("response_id"))
            reply.model = counts.get("model", "")
            reply.usage = usage(*(tokens(counts, key) for key in _COUNTS))

    def add(self, record: JsonValue) -> Iterator[Draft]:
        event = record.value
        if "stats" in event:  # the `base_state.json` of a conversation's folder
            for metrics in event["stats"].get("usage_to_metrics", {}).values():
                self.add_metrics(metrics)
        elif event.get("kind") == "Condensation" or event.get("action") == "condensation":
            yield self._draft
            self._condense(event.get("args", event), record.line)
        elif found := self._sdk_message(event) if "kind" in event else self._message(event):
            message, reply = found
            if reply and reply.at is None:
                reply.at = seconds(event.get("timestamp"))
            self._draft.add(record.line, message, reply, record.chars)
            self._event_ids.append(event["id"])

    def close(self) -> Iterator[Draft]:
        yield self._draft

    def _reply(self, response_id: Any) -> Reply:
        if not response_id:
            return Reply()
        return self._replies.setdefault(str(response_id), Reply(str(response_id)))

    def _sdk_message(self, event: Message) -> tuple[Message, Reply | None] | None:
        kind, added = event["kind"], event.get("extended_content") or []
        if kind == "SystemPromptEvent":
            self._draft.tools = event.get("tools")
            texts = (event["system_prompt"], event.get("dynamic_context"))
            return said("system", [text["text"] for text in texts if text]), None
        if kind == "MessageEvent":
            role, content = event["llm_message"]["role"], event["llm_message"]["content"]
            reply = self._reply(event.get("llm_response_id")) if role == "assistant" else None
            return said(role, [*content, *added]), reply
        if kind == "ActionEvent":
            arguments = event["tool_call"].get("arguments")
            call = tool_call(event["tool_call_id"], event["tool_name"], arguments)
            content = [*(event.get("thinking_blocks") or ()), *(event.get("thought") or ())]
            return calling(content, [call]), self._reply(event.get("llm_response_id"))
        if kind == "ObservationEvent":
            seen = event["observation"]
            content = [*seen["content"], *added] if "content" in seen else seen.get("output", seen)
            return tool_result(event["tool_call_id"], content, seen.get("is_error")), None
        if kind in ("AgentErrorEvent", "UserRejectObservation"):
            cause = event.get("error") or event.get("rejection_reason")
            return tool_result(event["tool_call_id"], cause, failed=True), None
        return None

    def _message(self, event: Message) -> tuple[Message, Reply | None] | None:
        action, tool = event.get("action"), event.get("tool_call_metadata")
        if tool and not action:
            failed = event["observation"] == "error"
            return tool_result(tool["tool_call_id"], event.get("content"), failed), None
        if tool:
            # Each action of a response holds all of it.
            response = tool["model_response"]
            reply, sent = self._reply(response.get("id")), response["choices"][0]["message"]
            if logged := reply_in(response):
                reply.model, reply.usage = logged.model, logged.usage or reply.usage
            calls = [call for call in sent["tool_calls"] if call["id"] == tool["tool_call_id"]]
            content = sent.get("content") if calls == sent["tool_calls"][:1] else None
            made = {"role": "assistant", "content": content}
            return made | {"tool_calls": [] if action == "finish" else calls}, reply
        if action == "system":
            self._draft.tools = event["args"].get("tools")
            return said("system", event["args"]["content"]), None
        if action == "message":
            if event["source"] == "agent":
                return said("assistant", event["args"]["content"]), Reply()
            return said("user", event["args"]["content"]), None
        return None

    def _condense(self, event: Message, line: int) -> None:
        forgotten: Any = set(event.get("forgotten_event_ids") or ())
        if (first := event.get("forgotten_events_start_id")) is not None:
            forgotten = range(first, event["forgotten_events_end_id"] + 1)
        pairs = zip(self._event_ids, self._draft.messages, strict=True)
        kept = [pair for pair in pairs if pair[0] is not None and pair[0] not in forgotten]
        if event.get("summary"):
            summary = Logged(line, said("user", event["summary"]))
            kept.insert(min(tokens(event, "summary_offset"), len(kept)), (None, summary))
        self._event_ids = [event_id for event_id, _ in kept]
        self._draft = self._draft.compacted([logged for _, logged in kept])
