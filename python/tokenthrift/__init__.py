"""Makes long-running LLM agents cheaper without making them worse.

Every name loads on first use, so the compressor works without importing LangChain.
"""

from typing import TYPE_CHECKING

from tokenthrift._lazy import lazy_exports

if TYPE_CHECKING:
    from tokenthrift.hints import Hint, hints_given
    from tokenthrift.models import Prices
    from tokenthrift.monitors import GeneralMonitorMiddleware
    from tokenthrift.token_saving import *  # noqa: F403
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".hints": "Hint hints_given",
            ".models": "Prices",
            ".monitors": "GeneralMonitorMiddleware",
            ".token_saving": "Compressor TokenSavingMiddleware TokenSavingStats WordClassifier "
            "apply_keep_mask build_steps_from_messages compress_text_perplexity "
            "compress_tool_output make_anthropic_classifier make_heuristic_classifier word_spans",
        },
    )
