"""What a model's tokens cost, from the offline data of `genai-prices`."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from tokenthrift.core import checks
from tokenthrift.core.usage import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice


class Prices(NamedTuple):
    """What a cached token costs, as a multiple of an ordinary input token."""

    read: float = 0.1
    write: float = 1.25
    write_1h: float = 2.0

    def write_for(self, ttl: str | None) -> float:
        return self.write_1h if ttl == "1h" else self.write

    def input_cost(self, usage: Usage) -> float:
        """In ordinary input tokens."""
        return (
            max(usage.input - usage.cache_read - usage.written, 0)
            + usage.cache_read * self.read
            + usage.cache_write * self.write
            + usage.cache_write_1h * self.write_1h
        )


class Tier(NamedTuple):
    """Dollars a token, for a prompt of more than `start` tokens."""

    start: int
    input: float
    output: float


class Listing(NamedTuple):
    provider: str
    tiers: tuple[Tier, ...]  # the first starts at 0
    prices: Prices | None  # None if no price is listed for a cached token
    window: int | None


def listing_of(name: str) -> Listing | None:
    # Its data takes a fifth of a second to load, so that waits until a model is named.
    from genai_prices.data_snapshot import get_snapshot

    for provider_id, spelling in _spellings(name.lower()):
        try:
            provider, model = get_snapshot().find_provider_model(spelling, None, provider_id, None)
        except LookupError:
            continue
        return _listing(provider.id, model)
    return None


def _spellings(name: str) -> Iterator[tuple[str | None, str]]:
    """The name as gateways, Bedrock and Vertex write it, and then as its maker does."""
    yield None, name
    bare = re.sub(r"^(?:[a-z-]+\.){1,2}(?=[a-z])|-v\d(?::\d+)?$", "", name.rpartition("/")[2])
    bare = re.sub(r"^[a-z_]+:(?=[a-z]+-)|\[\w+\]$", "", bare).replace("@", "-")
    if "claude" in bare:
        bare = bare.replace(".", "-")
    yield None, bare
    yield None, f"{bare}-preview"
    provider, _, rest = name.partition("/")
    if rest:
        yield provider, rest
        yield "openrouter", name
    if "." in name.partition("-")[0]:
        yield "aws", name


def _listing(provider: str, model: "ModelInfo") -> Listing:
    price = model.get_prices(datetime.now(UTC))
    starts = [0, *(tier.start for tier in getattr(price.input_mtok, "tiers", ()))]
    tiers = tuple(
        Tier(start, _rate(price, "input_mtok", start), _rate(price, "output_mtok", start))
        for start in starts
    )
    base, prices = tiers[0].input, None
    if base and (read := _rate(price, "cache_read_mtok")):
        write = _rate(price, "cache_write_mtok") or base
        for_an_hour = _rate(price, "cache_write_1h_mtok") or write
        prices = Prices(*(round(rate / base, 4) for rate in (read, write, for_an_hour)))
    return Listing(provider, tiers, prices, model.context_window)


def _rate(price: "ModelPrice", unit: str, start: int = 0) -> float:
    listed = getattr(price, unit) or 0
    for tier in reversed(getattr(listed, "tiers", ())):
        if tier.start <= start:
            return float(tier.price) / 1e6
    return float(getattr(listed, "base", listed)) / 1e6


def checked_prices(name: str, value: object) -> dict[str, Prices] | None:
    if value is None:
        return None
    if not isinstance(value, Mapping) or not all(
        isinstance(part, str) and isinstance(row, Prices) for part, row in value.items()
    ):
        raise TypeError(f"{name} must map part of a model's name to Prices, not {value!r:.80}")
    for part, row in value.items():
        for field, price in row._asdict().items():
            checks.number(f"{name}[{part!r}].{field}", price, most=100)
    return dict(value)
