"""Compression of an agent's history. Only `TokenSavingMiddleware` needs LangChain."""

from typing import TYPE_CHECKING

from tokenthrift._lazy import lazy_exports

if TYPE_CHECKING:
    from tokenthrift._core import (
        apply_keep_mask,
        compress_text_perplexity,
        compress_tool_output,
        word_spans,
    )
    from tokenthrift.adapters.compressor import Compressor
    from tokenthrift.adapters.langchain.token_saving import TokenSavingMiddleware
    from tokenthrift.compression.grading import make_heuristic_classifier
    from tokenthrift.compression.haiku import make_anthropic_classifier
    from tokenthrift.compression.stats import TokenSavingStats
    from tokenthrift.core.options import WordClassifier
    from tokenthrift.monitors.steps import build_steps_from_messages
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "tokenthrift._core": "apply_keep_mask compress_text_perplexity compress_tool_output "
            "word_spans",
            "tokenthrift.monitors.steps": "build_steps_from_messages",
            "tokenthrift.adapters.compressor": "Compressor",
            "tokenthrift.compression.grading": "make_heuristic_classifier",
            "tokenthrift.compression.haiku": "make_anthropic_classifier",
            "tokenthrift.adapters.langchain.token_saving": "TokenSavingMiddleware",
            "tokenthrift.core.options": "WordClassifier",
            "tokenthrift.compression.stats": "TokenSavingStats",
        },
    )

__all__ = [
    "Compressor",
    "TokenSavingMiddleware",
    "TokenSavingStats",
    "WordClassifier",
    "apply_keep_mask",
    "build_steps_from_messages",
    "compress_text_perplexity",
    "compress_tool_output",
    "make_anthropic_classifier",
    "make_heuristic_classifier",
    "word_spans",
]
