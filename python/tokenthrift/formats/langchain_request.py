"""The request that LangChain gives its middleware: its model, its markers and its preamble."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.caches import BaseCache
from langchain_core.globals import get_llm_cache
from langchain_core.utils.function_calling import convert_to_openai_tool

from tokenthrift.core.patch import Mark, Patch
from tokenthrift.core.prompt import Markers, Prompt
from tokenthrift.formats.base import count
from tokenthrift.formats.content import texts_of
from tokenthrift.formats.langchain import HINT_KEY, LangChain
from tokenthrift.formats.markers import KEY, cache_point, lifetime, lifetimes, marker
from tokenthrift.formats.preamble import preamble_of
from tokenthrift.formats.values import as_json, fields, replaced

Request = ModelRequest[Any]

_AUTOMATIC_CLIENTS = ("openai", "google", "vertexai", "deepseek")
_TAGS = ("additional_kwargs", "response_metadata")
_NAME_KEYS = ("model", "model_name", "base_model_id", "model_id", "deployment_name")


class ModelRequests(LangChain[Request]):
    def read(self, request: Request) -> Prompt:
        settings, client = _settings(request), _client(request)
        system = request.system_message.content if request.system_message else None
        prompt = Prompt(
            request.messages,
            _name_in(settings),
            preamble_of(texts_of(system), request.tools, _written_out),
            window=fields(settings.get("profile")).get("max_input_tokens"),
            max_output=count(settings, "max_tokens", "max_output_tokens"),
            is_remote=bool(settings.get("use_previous_response_id")),
            has_pending_hint=has_pending_hint(request),
            must_repeat=uses_llm_cache(request),
        )
        on_tools = [_marker_on(tool) for tool in request.tools]
        markers = Markers((*filter(None, on_tools), *lifetimes(system)), lifetime(settings))
        if client.startswith("anthropic"):
            # `AnthropicPromptCachingMiddleware` may come after us, and fill its three places.
            unseen = (
                bool(on_tools and not on_tools[-1])
                + bool(system and (isinstance(system, str) or not lifetime(system[-1])))
                + (markers.last is None)
            )
            prompt.cache, markers = "breakpoints", markers._replace(unseen=unseen, are_allowed=True)
        elif "converse" in client:  # it adds its own only while there is room
            are_allowed = "claude" in prompt.model.lower()
            prompt.cache, markers = "breakpoints", markers._replace(are_allowed=are_allowed)
        elif any(part in client for part in _AUTOMATIC_CLIENTS):
            prompt.cache = "automatic"
        prompt.markers = markers
        return prompt

    def messages(self, request: Request) -> Sequence[object]:
        return request.messages

    def with_messages(self, request: Request, messages: Sequence[Any]) -> Request:
        return request.override(messages=list(messages))

    def write(self, request: Request, patch: Patch) -> Request:
        if patch.mark and _is_joined(request, patch, patch.mark.position):
            patch = replace(patch, mark=None)
        sent = super().write(request, patch)
        if patch.preamble_ttl and (system := request.system_message):
            mark = Mark(0, -1, patch.preamble_ttl)
            sent = sent.override(system_message=self.with_marker(request, system, mark))
        if patch.end_ttl:
            settings = {**request.model_settings, KEY: marker(patch.end_ttl)}
            sent = sent.override(model_settings=settings)
        return sent

    def shorten(self, messages: list[Any], patch: Patch) -> None:
        """Copying every shortened result anew would be most of a call's work. So the copy of a
        plain one serves its conversation again, for as long as nobody changes it."""
        copies: dict[int, Any] = patch.copies
        for position, texts in patch.texts.items():
            message = messages[position]
            held = copies.get(position)
            if held and vars(held[0]) == held[1] and _is_plain_result(vars(message)):
                messages[position] = held[0]
                continue
            messages[position] = copy = self.with_texts(message, texts)
            found = fields(copy)
            if _is_plain_result(found) and found["id"] and not any(map(found.get, _TAGS)):
                copy.additional_kwargs, copy.response_metadata = {}, {}
                copies[position] = (copy, {**found, **{tags: {} for tags in _TAGS}})

    def with_marker(self, request: Request, message: Any, mark: Mark) -> Any:
        if "converse" not in _client(request):
            return super().with_marker(request, message, mark)
        content = message.content
        blocks = [self.text_block(content)] if isinstance(content, str) else content
        if lifetimes(blocks[-1:]):
            return message
        return replaced(message, "content", [*blocks, cache_point(mark.ttl)])


class WatchedRequests(ModelRequests):
    """For policies that only watch, and give hints."""

    def read(self, request: Request) -> Prompt:
        """The history as it reached us, so that what outer middleware has masked stays masked.

        Notes that it has added after the latest results are left out: they start no user turn.
        """
        messages, saved = request.messages, request.state.get("messages")
        end = len(messages)
        if saved and saved[-1].type != "human":
            while end and messages[end - 1].type == "human":
                end -= 1
        return Prompt(
            messages[:end] or messages,
            model_name(request),
            tool_names=[getattr(tool, "name", "") for tool in request.tools],
            has_pending_hint=has_pending_hint(request),
        )


def model_name(request: Request) -> str:
    return _name_in(_settings(request))


def has_pending_hint(request: Request) -> bool:
    """Whether outer middleware has added a hint for this call."""
    return bool(request.messages) and HINT_KEY in request.messages[-1].additional_kwargs


def uses_llm_cache(request: Request) -> bool:
    """LangChain's LLM cache is keyed by the messages with their records, which must then repeat."""
    cache = fields(_unbound(request)).get("cache")
    return isinstance(cache, BaseCache) or (cache is not False and get_llm_cache() is not None)


def _is_joined(request: Request, patch: Patch, at: int) -> bool:
    """ChatBedrockConverse makes one text of user messages in a row. A marker would part them,
    and so change what later thinking is bound to."""
    messages = request.messages
    if messages[at].type != "human" or "converse" not in _client(request):
        return False
    sides = [side for side in (at - 1, at + 1) if 0 <= side < len(messages)]
    return any(messages[side].type == "human" or side in patch.folded for side in sides) or any(
        note.position in (at, at + 1) for note in patch.notes
    )


def _marker_on(tool: Any) -> str | None:
    holder = tool if isinstance(tool, dict) else tool.extras
    return lifetime(holder) if holder else None


def _is_plain_result(found: Mapping[str, Any]) -> bool:
    return found.get("artifact", True) is None and type(found["content"]) is str


def _unbound(request: Request) -> Any:
    """The model under a `.bind(...)`."""
    return vars(request.model).get("bound", request.model)


def _client(request: Request) -> str:
    return str(getattr(_unbound(request), "_llm_type", ""))


def _settings(request: Request) -> Mapping[str, Any]:
    own = vars(_unbound(request))
    bound = vars(request.model).get("kwargs") or {}
    return {**own, **(own.get("model_kwargs") or {}), **bound, **request.model_settings}


def _name_in(settings: Mapping[str, Any]) -> str:
    return next((name for name in map(settings.get, _NAME_KEYS) if name and type(name) is str), "")


def _written_out(tool: Any) -> str:
    return as_json(tool if isinstance(tool, dict) else convert_to_openai_tool(tool)["function"])


MODEL_REQUESTS = ModelRequests()
WATCHED_REQUESTS = WatchedRequests()
