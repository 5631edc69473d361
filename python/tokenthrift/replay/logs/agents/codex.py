"""Codex's rollouts: items of the Responses API, with events between them."""

import re
from collections.abc import Iterator
from typing import Any

from tokenthrift.replay.logs.draft import Agent, Draft, Logged, Message, Reply, said
from tokenthrift.replay.logs.faults import Warn, expect
from tokenthrift.replay.logs.records import JsonValue
from tokenthrift.replay.logs.usage import seconds, tokens, usage

# What Codex itself sends in the user's name, which a rollback does not count as a turn.
_CONTEXT = re.compile(r"\s*(<(?!image>)[a-zA-Z_ ]+>|# AGENTS\.md instructions)")


class Codex:
    def __init__(self, warn: Warn) -> None:
        self._draft = Draft(agent=Agent.CODEX, has_gaps=True)
        self._instructions = self._model = ""
        self._last_input_time: Any = None
        self._running_total: Any = None
        self._reply: Reply | None = None  # the one that is under way
        self._uncounted: list[int] = []  # the places of this turn's items that have no usage yet
        self._early: Logged | None = None  # some releases log a call's usage before its items

    @staticmethod
    def owns(event: Message) -> bool:
        return "payload" in event and "type" in event

    def add(self, record: JsonValue) -> Iterator[Draft]:
        kind, payload = record.value["type"], record.value["payload"]
        if kind == "response_item":
            self._add_item(_as_sent(payload), record)
        elif kind == "inter_agent_communication":
            self._add_item(said("user", payload["content"]), record)
        elif kind == "turn_context":
            self._model = payload.get("model") or self._model
        elif kind == "event_msg" and payload["type"] == "token_count":
            self._count(payload.get("info") or {}, record)
        elif kind == "event_msg" and payload["type"] == "thread_rolled_back":
            yield from self.close()
            self._draft = self._draft.branch(self._length_before(tokens(payload, "num_turns")))
        elif kind in ("session_meta", "compacted"):
            yield from self.close()
            history: list[Any] = []
            if kind == "session_meta":
                base = expect(payload, dict, "'payload'").get("base_instructions") or {}
                self._instructions, self._running_total = base.get("text") or "", None
            else:
                history = payload.get("replacement_history") or [said("user", payload["message"])]
            items = (said("system", self._instructions), *map(_as_sent, history))
            self._draft = self._draft.compacted([Logged(record.line, item) for item in items])

    def close(self) -> Iterator[Draft]:
        self._end_turn()
        yield self._draft

    def _add_item(self, item: Message, record: JsonValue) -> None:
        role, kind = item.get("role"), item.get("type", "")
        if role == "assistant" or kind == "reasoning" or kind.endswith("_call"):
            if self._early:
                self._reply, self._early = self._early.reply, None
            self._reply = self._reply or self._new_reply(record)
            if not self._reply.usage:
                self._uncounted.append(len(self._draft.messages))
            self._draft.add(record.line, item, self._reply, record.chars)
        elif role or kind.endswith("_output"):
            if role == "user":
                self._end_turn()
            self._reply, self._last_input_time = None, record.value.get("timestamp")
            self._draft.add(record.line, item, chars=record.chars)

    def _new_reply(self, record: JsonValue) -> Reply:
        at = seconds(self._last_input_time or record.value.get("timestamp"))
        return Reply(model=self._model, at=at)

    def _count(self, info: Message, record: JsonValue) -> None:
        """The event is also sent when only the rate limits have changed."""
        counts, total = info.get("last_token_usage"), info.get("total_token_usage")
        keys = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
        used = usage(*(tokens(counts, key) for key in keys))
        if not used or (total and total == self._running_total):
            return
        self._running_total, messages = total, self._draft.messages
        first = messages[self._uncounted[0]].reply if self._uncounted else None
        reply = first or self._new_reply(record)
        # A fork copies these counts, under new times.
        reply.usage, reply.id = used, f"{tokens(total, 'total_tokens')} {used}"
        for place in self._uncounted:
            messages[place] = messages[place]._replace(reply=reply)
        self._end_turn()
        if not first:
            self._early = Logged(record.line, said("assistant", ""), reply)

    def _end_turn(self) -> None:
        if self._early:  # a call that left no item
            self._draft.add(*self._early)
        self._reply, self._uncounted, self._early = None, [], None

    def _length_before(self, turns: int) -> int:
        messages = self._draft.messages
        starts = [at for at, logged in enumerate(messages) if _starts_turn(logged.message)]
        return starts[-turns:][0] if starts and turns else len(messages)


def _as_sent(item: Any) -> Message:
    if expect(item, dict, "an item").get("type") == "agent_message":  # from another agent
        return said("user", item["content"])
    return dict(item)


def _starts_turn(item: Message) -> bool:
    if item.get("role") != "user":
        return False
    content = item["content"]
    texts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
    return not all(map(_CONTEXT.match, texts))
