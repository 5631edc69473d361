"""Sends a run's requests through the compressor, call by call, and notes what each would cost."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tokenthrift import Compressor
from tokenthrift.replay.caches import LIFE_IN_CALLS, MIN_TOKENS, BreakpointCache, PrefixCache
from tokenthrift.replay.logs.draft import Run
from tokenthrift.replay.logs.saved import Message
from tokenthrift.replay.prompt import Block, Blocks, Prompt
from tokenthrift.replay.settings import RECORDED, Arm, Settings

_GEMINI_MIN_TOKENS = 4096


class Version(NamedTuple):
    """A result as it was sent from one call on."""

    call: int
    block: Block


class Trace(NamedTuple):
    tokens: list[int]  # by call
    bills: list[float]  # by call, in input tokens at the full price
    edits: list[int]  # the calls at which text that was already sent changed
    thinking_resets: int
    results: dict[str, list[Version]]  # by the id of the tool call


class Player:
    def __init__(self, run: Run, settings: Settings) -> None:
        self._settings = settings
        self._system = [{"type": "text", "text": run.system}] if run.system else []
        self._messages = run.messages
        if settings.facts.thinking == "bound":
            self._messages = list(map(_with_thinking, run.messages))
        self._blocks = Blocks(self._messages)

    def own_tokens(self) -> Iterator[tuple[str, int]]:
        """For what is never edited, its role and its tokens over all the calls that send it."""
        calls = sum(message["role"] == "assistant" for message in self._messages)
        for message in ({"role": "system", "content": self._system}, *self._messages):
            calls -= message["role"] == "assistant"
            for block in self._blocks.of(message):
                if block.kind != "tool_result":
                    yield message["role"], block.tokens * calls

    def play(self, arm: Arm) -> Trace:
        prompt, cache = Prompt(self._blocks), self._cache()
        read_price, write_price = self._settings.facts.prices.read, self._settings.write_price
        trace, resets = Trace([], [], [], 0, {}), 0
        system: Message = {"content": []}
        for call, request in enumerate(self._requests(arm)):
            if request["system"] != system["content"]:
                system = {"content": request["system"]}
            edited = False
            for block in prompt.update([system, *request["messages"]]):
                edited |= block.call_id in trace.results
                trace.results.setdefault(block.call_id, []).append(Version(call, block))
            read = written = 0
            if arm.cached:
                prefixes, breakpoints = prompt.lay_out()
                if request.get("cache_control"):
                    breakpoints.append(len(prefixes) - 1)
                read, written = cache.serve(prefixes, breakpoints)
            fresh = prompt.tokens - read - written
            trace.tokens.append(prompt.tokens)
            trace.bills.append(fresh + read * read_price + written * write_price)
            trace.edits.extend([call] * edited)
            resets += prompt.lost_thinking
        return trace._replace(thinking_resets=resets)

    def _cache(self) -> BreakpointCache | PrefixCache:
        if self._settings.facts.cache == "breakpoints":
            return BreakpointCache(LIFE_IN_CALLS[self._settings.ttl])
        is_gemini = "gemini" in self._settings.model.lower()
        return PrefixCache(_GEMINI_MIN_TOKENS if is_gemini else MIN_TOKENS)

    def _requests(self, arm: Arm) -> Iterator[dict[str, Any]]:
        settings = self._settings
        options: dict[str, Any] = {**settings.options, "strategy": arm.strategy}
        if not arm.cached or arm.strategy == RECORDED:
            options["enable_prompt_caching"] = False
        request: dict[str, Any] = {"model": settings.model, "system": self._system}
        marks_itself = options.get("enable_prompt_caching")
        if arm.cached and settings.facts.cache == "breakpoints" and not marks_itself:
            # The usual way to cache: a breakpoint after the system prompt, and one at the end.
            marker = {"type": "ephemeral", "ttl": settings.ttl}
            request["system"] = [{**block, "cache_control": marker} for block in self._system]
            request["cache_control"] = marker
        prepare: Any = dict
        if arm.strategy != RECORDED:
            prepare = Compressor(cache=arm.cached, **options).compress_request
        for at, message in enumerate(self._messages):
            if message["role"] == "assistant":
                yield prepare(**request, messages=self._messages[:at])


def _with_thinking(message: Message) -> Message:
    """Models that bind their thinking think at every call, which makes the planner edit rarely."""
    if message["role"] != "assistant":
        return message
    thinking = {"type": "thinking", "thinking": "Thinking.", "signature": "replayed"}
    return {**message, "content": [thinking, *message["content"]]}
