"""`TokenSavingMiddleware`: compression and the early-exit nudge for LangChain's `create_agent`."""

from typing import Any

from tokenthrift.adapters.langchain.base import PipelineMiddleware, Started
from tokenthrift.compression.policy import Compression
from tokenthrift.compression.stats import TokenSavingStats
from tokenthrift.core.options import MiddlewareOptions, takes
from tokenthrift.core.pipeline import Pipeline
from tokenthrift.core.policy import Policy
from tokenthrift.formats.langchain_request import MODEL_REQUESTS, Request
from tokenthrift.monitors.early_exit import EarlyExit


class TokenSavingMiddleware(PipelineMiddleware):
    """Shortens old tool output in each request, at the times when that lowers the bill.

    The saved history keeps its originals. One instance may serve many runs, also at once.
    docs/options.md has the options.
    """

    @takes(MiddlewareOptions)
    def __init__(self, **options: Any) -> None:
        self._options = given = MiddlewareOptions.of(options)
        self.stats = TokenSavingStats()
        self._compression = Compression(given, self.stats, has_recall=given.recall_tool)
        policies: list[Policy[Any]] = [self._compression]
        if given.enable_early_exit:
            policies.append(EarlyExit(given, self.stats))
        self._pipeline = Pipeline(policies, self.stats, is_tool_output=given.is_tool_output)
        self._add_tools()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tools"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._add_tools()

    def _add_tools(self) -> None:
        if self._options.recall_tool:
            from tokenthrift.adapters.langchain.recall import make_recall_tool

            self.tools = [make_recall_tool(self._options)]

    def _may_block(self, request: Request) -> bool:
        return self._compression.may_block

    def _start(self, request: Request) -> Started:
        return Started(self._pipeline.prepare(MODEL_REQUESTS, request))
