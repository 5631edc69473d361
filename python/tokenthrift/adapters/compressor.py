"""Compression for any agent loop, with no framework."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from tokenthrift.compression.policy import Compression
from tokenthrift.compression.stats import TokenSavingStats
from tokenthrift.compression.terms import Outlook
from tokenthrift.core.models import describe_model
from tokenthrift.core.options import CompressorOptions, takes
from tokenthrift.core.patch import Patch
from tokenthrift.core.pipeline import Pipeline
from tokenthrift.core.record import Record
from tokenthrift.core.records import MemoryRecords
from tokenthrift.formats import format_of
from tokenthrift.formats.base import Arguments, MessagesOnly, SdkFormat

Message = TypeVar("Message")

_HISTORY_KEYS = ("messages", "input", "contents")


class Compressor:
    """Compresses LangChain, OpenAI, Anthropic, Gemini and Bedrock Converse messages.

    Keep the original history, and pass all of it each time. The input is never changed, and
    unchanged messages come back as the same objects. One instance may serve many conversations,
    also at once. docs/options.md has the options.
    """

    @takes(CompressorOptions)
    def __init__(self, **options: Any) -> None:
        given = CompressorOptions.of(options)
        self._model = given.model
        self.stats = TokenSavingStats()
        outlook = Outlook(sees_replies=False, has_cache=given.cache is not False)
        self._pipeline = Pipeline(
            [Compression(given, self.stats, outlook)],
            self.stats,
            records=_UnconfirmedRecords(),
            is_tool_output=given.is_tool_output,
            takes_own_output=True,
        )

    def compress(self, messages: Iterable[Message]) -> list[Message]:
        """The messages to send. It adds no cache marker, as it cannot see the request's others."""
        history = _as_list(messages)
        format = format_of(history, {"model": self._model})
        request = MessagesOnly({format.messages_key: history, "model": self._model})
        return list(self._sent(format, request)[format.messages_key])

    def compress_request(self, **request: Any) -> dict[str, Any]:
        """The arguments for an SDK call, from those that it would have had."""
        key = next((key for key in _HISTORY_KEYS if key in request), None)
        if key is None:
            raise TypeError("compress_request needs `messages`, `input` or `contents`")
        if key != "messages" and not isinstance(request[key], list | tuple):
            return request  # one prompt, which is no history
        request[key] = history = _as_list(request[key])
        if isinstance(request.get("tools"), Iterable):
            request["tools"] = list(request["tools"])
        name_key = "modelId" if "modelId" in request else "model"
        known = request | {name_key: self._name_of(request.get(name_key))}
        format = format_of(history, known)
        sent = dict(self._sent(format, known | {format.messages_key: history}))
        sent[key] = sent.pop(format.messages_key)
        del sent[name_key]
        return {**request, **sent}

    def _name_of(self, asked_for: object) -> object:
        """An alias tells nothing, so then the option names the model behind a gateway."""
        if not (self._model and isinstance(asked_for, str)):
            return asked_for or self._model
        model = describe_model(asked_for)
        is_alias = model.thinking == "unknown" and not model.tiers
        return f"{asked_for}/{self._model}" if is_alias else asked_for

    def _sent(self, format: SdkFormat, request: Arguments) -> Arguments:
        call = self._pipeline.prepare(format, request)
        call.finish()
        if call.record.prefix is not None:
            return call.request
        return self._pipeline.boundary.guarded(_unvouched, format, request) or request


class _UnconfirmedRecords(MemoryRecords):
    """We see no reply. So of two requests for one history, we cannot tell which was answered."""

    def put(self, key: str, record: Record) -> None:
        earlier = self.get([key]).get(key, record)
        if _made_under(earlier) != _made_under(record):
            record = replace(record, prefix=0)  # no request has this, so its thinking is void
        super().put(key, record)


def _made_under(record: Record) -> object:
    return record.preamble, record.prefix, record.after


def _unvouched(format: SdkFormat, request: Arguments) -> Arguments:
    """A request that lacks our earlier edits, after an error: its thinking may be bound to them."""
    if describe_model(request.get("modelId") or request.get("model")).thinking != "bound":
        return request
    return format.write(request, Patch(unthought=range(len(format.messages(request)))))


def _as_list(messages: Iterable[Message]) -> list[Message]:
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise TypeError(f"messages must be a list of messages, not {type(messages).__name__}")
    return list(messages)
