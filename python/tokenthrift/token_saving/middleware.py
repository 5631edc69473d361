"""`TokenSavingMiddleware`: compression and the early-exit nudge for LangChain's `create_agent`."""

from collections.abc import Callable, Mapping
from typing import Any, Unpack

from langchain_core.messages import AIMessage

from tokenthrift import checks
from tokenthrift.formats.markers import KEY, marker
from tokenthrift.formats.view import Entry
from tokenthrift.formats.write import without_thinking
from tokenthrift.hints import Hint, pending_hints, render_hints
from tokenthrift.hooks import Decision, Request, RequestMiddleware, changed
from tokenthrift.log import logger
from tokenthrift.monitors.early_exit import DEFAULT_EARLY_EXIT_TEXT, EarlyExit
from tokenthrift.token_saving.engine import Conversation, Engine
from tokenthrift.token_saving.langchain_call import CallReader
from tokenthrift.token_saving.options import CompressionOptions
from tokenthrift.token_saving.stats import TokenSavingStats
from tokenthrift.token_saving.terms import cache_tokens

_UNBOUND = "The block is bound to a different conversation"


class TokenSavingMiddleware(RequestMiddleware):
    """Shortens old tool output in each request, at the times when that lowers the bill.

    The saved history keeps its originals. One instance may serve many runs, also at once.
    """

    stats: TokenSavingStats

    def __init__(
        self,
        *,
        enable_early_exit: bool = True,
        early_exit_min_call_index: int = 40,
        early_exit_text: str = DEFAULT_EARLY_EXIT_TEXT,
        signals_fn: Callable[[list[dict[str, Any]]], Mapping[str, float]] | None = None,
        recall_tool: bool = False,
        **options: Unpack[CompressionOptions],
    ) -> None:
        if checks.flag("recall_tool", recall_tool):
            from tokenthrift.token_saving import recall

            self._engine = Engine(options, (recall.NAME, recall.footer))
            self.tools = [recall.make_recall_tool(self._engine.options)]
        else:
            self._engine = Engine(options)
        self.stats = self._engine.stats
        self._reader = CallReader(self._engine)
        self._early_exit = EarlyExit(
            min_call_index=early_exit_min_call_index, text=early_exit_text, signals_fn=signals_fn
        )
        self._nudges = checks.flag("enable_early_exit", enable_early_exit)

    def may_block(self, request: Request) -> bool:
        return bool(self._engine.options.asks_classifier)

    def decide(self, request: Request) -> Decision:
        call, head, marked_system = self._reader.read(request)
        outcome = self._engine.run(
            request.messages, call, head, self._nudge if self._nudges else None
        )
        messages, record = outcome.messages, outcome.record
        nudge, count = outcome.inspected or (None, ())
        record.update(count)
        if nudge and not pending_hints(messages):
            record["hints"] = [nudge._asdict()]
            messages = render_hints(messages, [nudge])
        elif outcome.has_hints:
            messages = render_hints(messages)
        sent = changed(request, messages=messages)
        if outcome.own_ttl:
            settings = {} if outcome.holds_back else {KEY: marker(outcome.own_ttl)}
            sent = changed(
                sent,
                system_message=marked_system or request.system_message,
                model_settings={**request.model_settings, **settings},
            )
        return Decision(sent, record, (call.name, outcome.unmarked))

    def _nudge(
        self, state: Conversation, entries: list[Entry]
    ) -> tuple[Hint | None, dict[str, int]]:
        if state.extra is None:
            state.extra = self._early_exit.new_state()
        return self.guarded(self._early_exit.nudge, state.extra, entries), state.extra.record()

    def observe(self, decision: Decision, reply: AIMessage) -> None:
        if usage := reply.usage_metadata:
            read, written = cache_tokens(usage)
            self.stats.add(
                input_tokens=usage.get("input_tokens", 0),
                cache_read_tokens=read,
                cache_write_tokens=written,
            )
        if "hints" in decision.record:
            self.stats.add(early_exits=1)

    def recover(self, decision: Decision, error: Exception) -> Decision | None:
        model, unmarked = decision.notes
        if _UNBOUND in str(error):
            return self._without_thinking(decision, model)
        if unmarked and KEY in str(error):
            return self._without_marker(decision, *unmarked)
        return None

    def _without_marker(self, decision: Decision, marked: Any, plain: Any) -> Decision:
        logger().warning(
            "The provider refused the cache markers, as later middleware adds some that we cannot "
            "see. Ours is left out from here on, and the request is sent again."
        )
        messages = [plain if one is marked else one for one in decision.request.messages]
        record = {**decision.record, "unmarked": True}
        return Decision(changed(decision.request, messages=messages), record)

    def _without_thinking(self, decision: Decision, model: str) -> Decision | None:
        before = decision.request.messages
        messages = [without_thinking(one) if one.type == "ai" else one for one in before]
        if all(new is old for new, old in zip(messages, before, strict=True)):
            return None
        logger().warning(
            "The provider refused the earlier thinking, as something changed the history or the "
            "tools. It is left out from here on, and the request is sent again."
        )
        self.stats.add(thinking_recoveries=1)
        record = {**decision.record, "recovered": model}
        record.pop("after", None)
        return Decision(changed(decision.request, messages=list(filter(None, messages))), record)
