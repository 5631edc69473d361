"""Compression for any agent loop, with no framework."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar, Unpack

from tokenthrift import checks
from tokenthrift.formats.markers import KEY, lifetime, lifetimes, marked_content, marker
from tokenthrift.formats.read import texts_of
from tokenthrift.token_saving.engine import Engine
from tokenthrift.token_saving.options import CompressionOptions
from tokenthrift.token_saving.terms import Call, head_of

Message = TypeVar("Message")


class Compressor:
    """Compresses LangChain, OpenAI chat, OpenAI Responses and Anthropic messages.

    Keep the original history, and pass all of it each time. The input is never changed, and
    unchanged messages come back as the same objects. One instance may serve many conversations,
    also at once.

    Where it cannot tell, it assumes a prompt cache and bound thinking, so edits go in batches.
    With `cache=False` and no thinking in the history, they go at once.
    """

    def __init__(
        self,
        *,
        model: str | None = None,
        cache: bool | None = None,
        **options: Unpack[CompressionOptions],
    ) -> None:
        self._model = "" if model is None else checks.text("model", model)
        self._cache = cache is None or checks.flag("cache", cache)
        self._engine = Engine(options, may_be_fed_back=True)
        self.stats = self._engine.stats
        if not self._cache and self._engine.options.enable_prompt_caching:
            raise ValueError("enable_prompt_caching must be False when cache is False")
        self._bare_call = self._call(self._model)

    def compress(self, messages: Iterable[Message]) -> list[Message]:
        """The messages to send. It adds no cache marker, as it cannot see the request's others."""
        return self._engine.run(_as_list(messages), self._bare_call, (0, 0.0)).messages

    def compress_request(self, **request: Any) -> dict[str, Any]:
        """The arguments for an SDK call, from those that it would have had."""
        key = "messages" if "messages" in request else "input"
        if key not in request:
            raise TypeError("compress_request needs `messages`, or the Responses API's `input`")
        if isinstance(request[key], str):
            return request
        messages = _as_list(request[key])
        if isinstance(request.get("tools"), Iterable):
            request["tools"] = list(request["tools"])
        tools = request.get("tools") or ()
        call = self._call(str(request.get("model") or self._model))
        if key == "messages" and call.model.cache != "automatic":
            call = self._with_markers(call, request)
        system = texts_of(request.get("system") or request.get("instructions"))
        # The head's hash only serves records, which plain messages cannot hold.
        outcome = self._engine.run(messages, call, (0, head_of(system, tools)[1]))
        request[key] = outcome.messages
        if outcome.own_ttl:
            if marked := marked_content(request.get("system") or None, outcome.own_ttl):
                request["system"] = marked
            if not outcome.holds_back:
                request[KEY] = marker(outcome.own_ttl)
        return request

    def _call(self, name: str) -> Call:
        model = self._engine.describe(name)
        cache: Literal["assume", "none"] = "assume" if self._cache else "none"
        if model.thinking == "unknown":
            model = model._replace(thinking="bound")
        if model.cache == "automatic" and self._engine.options.force_compression_on_auto_cache:
            model, cache = model._replace(thinking="free"), "none"
        return Call(name, model, cache)

    def _with_markers(self, call: Call, request: dict[str, Any]) -> Call:
        options = self._engine.options
        head = (*lifetimes(request.get("tools")), *lifetimes(request.get("system")))
        last = lifetime(request) or lifetime(request.get("extra_body"))
        places_all = options.enable_prompt_caching and not (head or last)
        return call._replace(
            takes_markers=True,
            head_markers=head,
            last_marker=last,
            own_ttl=options.prompt_caching_ttl if places_all else None,
            steady_ttl=options.prompt_caching_ttl if call.model.thinking == "bound" else None,
        )


def _as_list(messages: Iterable[Message]) -> list[Message]:
    if type(messages) is list:
        return messages
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise TypeError(f"messages must be a list of messages, not {type(messages).__name__}")
    return list(messages)
