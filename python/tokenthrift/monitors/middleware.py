"""The general monitor for LangChain agents."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import Command

from tokenthrift import checks
from tokenthrift.formats.memo import TranscriptMemo
from tokenthrift.hints import pending_hints
from tokenthrift.hooks import Decision, Request, RequestMiddleware, received_messages, with_hints
from tokenthrift.monitors.rules import Rules
from tokenthrift.monitors.watcher import DEFAULT_MAX_TOOL_CALLS
from tokenthrift.stats import Stats

ToolResult = ToolMessage | Command[Any]

HELD_BACK = "Not run: the last edit is untested. A second attempt to submit will go through."


@dataclass
class GeneralMonitorStats(Stats):
    firings: int = 0
    by_rule: dict[str, int] = field(default_factory=dict)
    opportunities: int = 0
    """Model calls that were looked at."""


class GeneralMonitorMiddleware(RequestMiddleware):
    """Gives a short hint when the agent loops, drifts or is about to submit untested edits.

    One instance may serve many runs at once. docs/monitors.md has the rules and the options.
    """

    stats: GeneralMonitorStats

    def __init__(
        self,
        *,
        max_tool_calls: int = DEFAULT_MAX_TOOL_CALLS,
        cooldown: int = 8,
        pack: str = "v1",
        verify_tools: Iterable[str] | None = None,
        submit_tools: Iterable[str] | None = None,
        disabled_rules: Iterable[str] = (),
        limits: Mapping[str, int] | None = None,
    ) -> None:
        self.pack = checks.one_of("pack", pack, ("v1",))
        self.rules = Rules(
            max_tool_calls=max_tool_calls,
            cooldown=cooldown,
            verify_tools=verify_tools,
            submit_tools=submit_tools,
            disabled_rules=disabled_rules,
            limits=limits,
        )
        self.stats = GeneralMonitorStats()
        self._memo = TranscriptMemo(self.rules.new_watcher)

    def decide(self, request: Request) -> Decision:
        transcript = self._memo.take(received_messages(request))
        watcher = transcript.state
        watcher.read(transcript.unread())
        hint, had_hints = self.rules.hint(watcher), bool(watcher.given)
        if hint and hint.rule == "verification_skip":
            watcher.trajectory.offer([getattr(tool, "name", "") for tool in request.tools])
            hint = self.rules.hint(watcher)
        record = {"tool_calls": watcher.trajectory.tool_calls}
        self._memo.keep(transcript)
        if hint and not pending_hints(request.messages):
            return with_hints(Decision(request, record, hint), [hint])
        return with_hints(Decision(request, record)) if had_hints else Decision(request, record)

    def observe(self, decision: Decision, reply: AIMessage) -> None:
        self.stats.add(opportunities=1)
        if hint := decision.notes:
            self.stats.add(firings=1)
            self.stats.tally(self.stats.by_rule, hint.rule)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]
    ) -> ToolResult:
        return self.guarded(self._held_back, request) or handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        return self.guarded(self._held_back, request) or await handler(request)

    def _held_back(self, request: ToolCallRequest) -> ToolResult | None:
        """The result that stands in for a first submission of untested edits."""
        if "verification_skip" not in self.rules.enabled:
            return None
        call, messages = request.tool_call, request.state["messages"]
        transcript = self._memo.take(messages)
        transcript.state.read(transcript.unread())
        trajectory = transcript.state.trajectory
        if unchecked := trajectory.unchecked_by(call["id"] or ""):
            trajectory.offer([tool.name for tool in request.runtime.tools])
            unchecked = trajectory.unchecked_by(call["id"] or "")
        self._memo.keep(transcript)
        if not unchecked:
            return None
        held = ToolMessage(HELD_BACK, tool_call_id=call["id"], name=call["name"], status="error")
        direct = {tool.name for tool in request.runtime.tools if tool.return_direct}
        reply = next(m for m in reversed(messages) if isinstance(m, AIMessage))
        if all(other["name"] in direct for other in reply.tool_calls):
            # The graph ends after such tools, which here would lose the submission.
            return Command(update={"messages": [held]}, goto="model")
        return held
