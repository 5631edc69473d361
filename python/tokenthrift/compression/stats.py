"""What compression has done, over all the runs of one instance."""

from dataclasses import dataclass

from tokenthrift.core.stats import Stats


@dataclass
class TokenSavingStats(Stats):
    """A message counts once, not once a call. docs/options.md explains each count."""

    estimated_tokens_saved: int = 0
    estimated_net_tokens_saved: float = 0.0
    estimated_dollars_saved: float = 0.0
    results_asked_again: int = 0
    compressions: int = 0
    chars_saved: int = 0
    batches: int = 0
    images_dropped: int = 0
    steps_folded: int = 0
    early_exits: int = 0
    perplexity_compressions: int = 0
    perplexity_chars_saved: int = 0
    perplexity_cache_hits: int = 0
    classifier_requests: int = 0
    classifier_fallbacks: int = 0
    classifier_input_tokens: int = 0
    classifier_output_tokens: int = 0
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    thinking_resets: int = 0
    thinking_tokens_dropped: int = 0
    thinking_recoveries: int = 0
    overflow_recoveries: int = 0
