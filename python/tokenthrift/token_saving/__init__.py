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
    from tokenthrift.monitors.steps import build_steps_from_messages
    from tokenthrift.token_saving.compressor import Compressor
    from tokenthrift.token_saving.grading import make_heuristic_classifier
    from tokenthrift.token_saving.haiku import make_anthropic_classifier
    from tokenthrift.token_saving.middleware import TokenSavingMiddleware
    from tokenthrift.token_saving.options import WordClassifier
    from tokenthrift.token_saving.stats import TokenSavingStats
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "tokenthrift._core": "apply_keep_mask compress_text_perplexity compress_tool_output "
            "word_spans",
            "tokenthrift.monitors.steps": "build_steps_from_messages",
            ".compressor": "Compressor",
            ".grading": "make_heuristic_classifier",
            ".haiku": "make_anthropic_classifier",
            ".middleware": "TokenSavingMiddleware",
            ".options": "WordClassifier",
            ".stats": "TokenSavingStats",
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
