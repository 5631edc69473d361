"""Reads a LangChain request: its model, its cache markers and its head."""

from typing import Any, Literal, NamedTuple

from tokenthrift._core import Watch
from tokenthrift.formats.markers import lifetime, lifetimes, marked_content
from tokenthrift.formats.read import fields, texts_of
from tokenthrift.formats.write import replaced
from tokenthrift.hooks import Request
from tokenthrift.token_saving.engine import Engine
from tokenthrift.token_saving.terms import Call, head_of

_AUTOMATIC_CLIENTS = ("openai", "google", "vertexai")


class Reading(NamedTuple):
    call: Call
    head: tuple[int, float]
    marked_system: Any = None  # the system message with our marker, if we place them all


class CallReader:
    """Reading costs more than planning, and most requests read as the one before them did."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._last: tuple[Watch, dict[str, Any], Reading] | None = None

    def read(self, request: Request) -> Reading:
        parts = [request.model, request.system_message, *request.tools]
        last = self._last
        if (
            last
            and len(last[0]) == len(parts)
            and last[0].holds(parts)
            and last[1] == request.model_settings
        ):
            return last[2]
        watch = Watch()
        for part in parts:
            watch.append(part, True)
        reading = self._read(request)
        self._last = (watch, dict(request.model_settings), reading)
        return reading

    def _read(self, request: Request) -> Reading:
        found = fields(request.model)
        bound = found.get("bound", request.model)  # the model under a `.bind(...)`
        own = fields(bound)
        settings = {
            **own,
            **(own.get("model_kwargs") or {}),
            **(found.get("kwargs") or {}),
            **request.model_settings,
        }
        call = self._model(settings, str(getattr(bound, "_llm_type", "")))
        system = request.system_message.content if request.system_message else None
        head = head_of(texts_of(system), request.tools)
        if call.model.cache == "automatic":
            return Reading(call, head)

        on_tools = [lifetime(fields(tool).get("extras") or tool) for tool in request.tools]
        on_head = (*filter(None, on_tools), *lifetimes(system))
        last, own_ttl, marked_system = lifetime(settings), None, None
        options = self._engine.options
        if options.enable_prompt_caching and call.takes_markers and not (on_head or last):
            own_ttl = options.prompt_caching_ttl
            if marked := marked_content(system, own_ttl):
                marked_system = replaced(request.system_message, "content", marked)
        # `AnthropicPromptCachingMiddleware` may come after us, and fill each of its three places.
        unseen = (
            bool(on_tools and not on_tools[-1])
            + bool(system and (isinstance(system, str) or not lifetime(system[-1])))
            + (last is None)
        )
        call = call._replace(
            head_markers=on_head, last_marker=last, unseen_markers=unseen, own_ttl=own_ttl
        )
        return Reading(call, head, marked_system)

    def _model(self, settings: dict[str, Any], client: str) -> Call:
        names = (
            settings.get(key) for key in ("model", "model_name", "model_id", "deployment_name")
        )
        name = next((name for name in names if name and isinstance(name, str)), "")
        model = self._engine.describe(name, (settings.get("profile") or {}).get("max_input_tokens"))
        is_anthropic = client.startswith("anthropic")
        if is_anthropic:
            model = model._replace(cache="breakpoints")
        elif model.cache == "unknown" and any(part in client for part in _AUTOMATIC_CLIENTS):
            model = model._replace(cache="automatic")
        cache: Literal["observe", "none", "remote"] = "observe"
        if settings.get("use_previous_response_id"):
            cache = "remote"
        elif model.cache != "breakpoints" and self._engine.options.force_compression_on_auto_cache:
            model, cache = model._replace(thinking="free"), "none"
        return Call(name, model, cache, takes_markers=is_anthropic)
