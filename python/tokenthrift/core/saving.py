"""What one call saved: an estimate, anchored on the usage that the provider reported."""

from typing import NamedTuple

from tokenthrift.core.models import Model
from tokenthrift.core.usage import Usage

# A provider may not cache a shorter prefix.
_LEAST_CACHED = 4096


class Saving(NamedTuple):
    """Against the same call with no compression. A call that rewrites the cache saves below 0."""

    tokens: int = 0  # input tokens that were not sent
    net_tokens: float = 0.0  # the input bill saved, in tokens at the full price
    dollars: float | None = None  # None if the model's price is not known
    asked_again: int = 0  # results that the agent fetched again after we had shortened them


def saving_of(
    model: Model, usage: Usage, removed: int, expected_read: int, bare_read: int
) -> Saving:
    """The cache should serve `expected_read` with our edits, and `bare_read` without."""
    if expected_read > max(4 * usage.cache_read, _LEAST_CACHED):
        bare_read = expected_read  # the cache was lost for a cause that is not ours
    # Past its window the run would have failed, so that much is not counted as saved.
    size = min(usage.input + removed, max(model.window or usage.input + removed, usage.input))
    removed = size - usage.input
    read = min(max(usage.cache_read + bare_read - expected_read, 0), size)
    # What is not read is written, if the provider wrote anything, and for the same time.
    unwritten = usage.input - usage.cache_read - usage.written
    written = max(size - read - unwritten, 0) if usage.written else 0
    hour = written if usage.cache_write_1h > usage.cache_write else 0
    is_same = not removed and read == usage.cache_read
    bare = usage if is_same else Usage(size, usage.output, read, written - hour, hour)
    paid, would_pay = model.dollars(usage), model.dollars(bare)
    return Saving(
        removed,
        model.prices.input_cost(bare) - model.prices.input_cost(usage),
        None if paid is None or would_pay is None else would_pay - paid,
    )
