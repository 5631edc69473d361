"""The general monitor for LangChain agents."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import Command

from tokenthrift.adapters.langchain.base import PipelineMiddleware, Started
from tokenthrift.core import checks
from tokenthrift.core.pipeline import Pipeline
from tokenthrift.formats.langchain_request import WATCHED_REQUESTS, Request
from tokenthrift.monitors.policy import GeneralMonitorStats, Monitor
from tokenthrift.monitors.rules import Rules
from tokenthrift.monitors.watcher import DEFAULT_MAX_TOOL_CALLS, Watcher

ToolAnswer = ToolMessage | Command[Any]

HELD_BACK = "Not run: the last edit is untested. A second attempt to submit will go through."


class GeneralMonitorMiddleware(PipelineMiddleware):
    """Gives a short hint when the agent loops, drifts or is about to submit untested edits.

    One instance may serve many runs at once. docs/monitors.md has the rules and the options.
    """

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
        self._monitor = Monitor(self.rules, self.stats)
        self._pipeline = Pipeline([self._monitor], self.stats)

    def _start(self, request: Request) -> Started:
        return Started(self._pipeline.prepare(WATCHED_REQUESTS, request))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolAnswer]
    ) -> ToolAnswer:
        return self._pipeline.boundary.guarded(self._held_back, request) or handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolAnswer]]
    ) -> ToolAnswer:
        return self._pipeline.boundary.guarded(self._held_back, request) or await handler(request)

    def _held_back(self, request: ToolCallRequest) -> ToolAnswer | None:
        """The result that stands in for a first submission of untested edits."""
        if "verification_skip" not in self.rules.enabled:
            return None
        call, messages = request.tool_call, request.state["messages"]

        def is_untested(watcher: Watcher) -> bool:
            trajectory, call_id = watcher.trajectory, call["id"] or ""
            if trajectory.unchecked_by(call_id):
                trajectory.offer([tool.name for tool in request.runtime.tools])
            return bool(trajectory.unchecked_by(call_id))

        if not self._pipeline.consult(WATCHED_REQUESTS, messages, self._monitor, is_untested):
            return None
        held = ToolMessage(HELD_BACK, tool_call_id=call["id"], name=call["name"], status="error")
        direct = {tool.name for tool in request.runtime.tools if tool.return_direct}
        reply = next(m for m in reversed(messages) if isinstance(m, AIMessage))
        if all(other["name"] in direct for other in reply.tool_calls):
            # The graph ends after such tools, which here would lose the submission.
            return Command(update={"messages": [held]}, goto="model")
        return held
