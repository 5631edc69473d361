"""Makes long-running LLM agents cheaper without making them worse.

Every name loads on first use, so the compressor works without importing LangChain.
"""

from typing import TYPE_CHECKING

from tokenthrift._lazy import lazy_exports

if TYPE_CHECKING:
    from tokenthrift.adapters.langchain.monitor import GeneralMonitorMiddleware
    from tokenthrift.adapters.langchain.steering import ReasonBlocksMiddleware
    from tokenthrift.adapters.transport import (
        AsyncHttpClient,
        AsyncTransport,
        HttpClient,
        Transport,
    )
    from tokenthrift.client import ReasonBlocks
    from tokenthrift.config import ReasonBlocksConfig, build_middleware
    from tokenthrift.core.options import ToolResult
    from tokenthrift.core.prices import Prices
    from tokenthrift.core.record import Hint
    from tokenthrift.formats.langchain import hints_given
    from tokenthrift.fsm import DifficultyFSM, FSMState
    from tokenthrift.monitors import GeneralMonitorStats
    from tokenthrift.state import TraceStateManager
    from tokenthrift.steering import (
        ExperimentReport,
        Pattern,
        ReasonBlocksAPI,
        StoreError,
        assign_arm,
    )
    from tokenthrift.token_saving import (
        Compressor,
        TokenSavingMiddleware,
        TokenSavingStats,
        WordClassifier,
        apply_keep_mask,
        build_steps_from_messages,
        compress_text_perplexity,
        compress_tool_output,
        make_anthropic_classifier,
        make_heuristic_classifier,
        word_spans,
    )
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".adapters.transport": "AsyncHttpClient AsyncTransport HttpClient Transport",
            ".client": "ReasonBlocks",
            ".config": "ReasonBlocksConfig build_middleware",
            ".fsm": "DifficultyFSM FSMState",
            ".core.options": "ToolResult",
            ".core.prices": "Prices",
            ".core.record": "Hint",
            ".formats.langchain": "hints_given",
            ".monitors": "GeneralMonitorStats",
            ".adapters.langchain.monitor": "GeneralMonitorMiddleware",
            ".adapters.langchain.steering": "ReasonBlocksMiddleware",
            ".state": "TraceStateManager",
            ".steering": "ExperimentReport Pattern ReasonBlocksAPI StoreError assign_arm",
            ".token_saving": "Compressor TokenSavingMiddleware TokenSavingStats WordClassifier "
            "apply_keep_mask build_steps_from_messages compress_text_perplexity"
            " compress_tool_output make_anthropic_classifier "
            "make_heuristic_classifier word_spans",
        },
    )

__all__ = [
    "AsyncHttpClient",
    "AsyncTransport",
    "Compressor",
    "DifficultyFSM",
    "ExperimentReport",
    "FSMState",
    "GeneralMonitorMiddleware",
    "GeneralMonitorStats",
    "Hint",
    "HttpClient",
    "Pattern",
    "Prices",
    "ReasonBlocks",
    "ReasonBlocksAPI",
    "ReasonBlocksConfig",
    "ReasonBlocksMiddleware",
    "StoreError",
    "TokenSavingMiddleware",
    "TokenSavingStats",
    "ToolResult",
    "TraceStateManager",
    "Transport",
    "WordClassifier",
    "apply_keep_mask",
    "assign_arm",
    "build_middleware",
    "build_steps_from_messages",
    "compress_text_perplexity",
    "compress_tool_output",
    "hints_given",
    "make_anthropic_classifier",
    "make_heuristic_classifier",
    "word_spans",
]
