"""What is known of a model: its listed prices, and the rules that no price list has."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from tokenthrift.core.prices import Prices, Tier, listing_of
from tokenthrift.core.usage import Usage

CacheKind = Literal["breakpoints", "automatic", "unknown"]

# As dear as an edit gets anywhere, so that a plan made at these prices does not raise a bill.
CAUTIOUS_PRICES = Prices(read=0.025)
_MARKER_SECONDS = {"5m": 300, "1h": 3600}


class Model(NamedTuple):
    cache: CacheKind = "unknown"
    # What an edit does to the thinking after it. "bound": the provider refuses it, so we leave it
    # out. "fragile": the provider drops it by itself. "free": nothing.
    thinking: Literal["bound", "fragile", "free", "unknown"] = "unknown"
    cache_seconds: int = 3600  # how long an automatic cache keeps what nothing uses
    token_ratio: float = 1.25  # its tokens for one of o200k, until its usage has shown that
    prices: Prices = CAUTIOUS_PRICES
    tiers: tuple[Tier, ...] = ()  # empty if its price is not known
    window: int | None = None

    def cache_life(self, ttl: str) -> int:
        """In seconds. `ttl` is that of the request's markers, where the cache has any."""
        return _MARKER_SECONDS[ttl] if self.cache == "breakpoints" else self.cache_seconds

    def dollars(self, usage: Usage) -> float | None:
        """What a call cost, or None if the model's price is not known."""
        if not self.tiers:
            return None
        tier = self.tiers[sum(usage.input > tier.start for tier in self.tiers[1:])]
        return self.prices.input_cost(usage) * tier.input + usage.output * tier.output


# A family, the version that the row holds from, and the rules. The first match wins.
_RULES: tuple[tuple[str, tuple[int, int], Model], ...] = (
    ("fable|mythos", (5, 1), Model("breakpoints", "bound")),
    ("opus|sonnet|haiku", (5, 5), Model("breakpoints", "bound")),
    ("opus|sonnet|haiku|fable|mythos|claude", (0, 0), Model("breakpoints", "free")),
    ("gpt", (5, 6), Model("automatic", "fragile", cache_seconds=1800, token_ratio=1)),
    (r"gpt|\bo(?=\d)", (0, 0), Model("automatic", "free", token_ratio=1)),
    ("gemini", (0, 0), Model("automatic", "free")),
    ("deepseek[-_ ]?[vr]", (0, 0), Model("automatic", "free", cache_seconds=6 * 3600)),
)
# OpenAI lists 400,000 tokens for the models that take 272,000 of them as input. DeepSeek's aliases
# are listed with the window of the models that they once named.
_INPUT_OF_WINDOW = {("openai", 400_000): 272_000, ("deepseek", 64_000): 128_000}


@lru_cache(maxsize=256)
def _lookup(name: str) -> Model:
    model = _rules_for(name.lower())
    listing = listing_of(name) if name else None
    if listing is None:
        return model
    if model.cache == "unknown" and listing.provider == "anthropic":
        model = model._replace(cache="breakpoints")
    elif model.cache == "unknown" and listing.prices:
        model = model._replace(cache="automatic", thinking="free")
    return model._replace(
        prices=listing.prices or CAUTIOUS_PRICES,
        tiers=listing.tiers,
        window=_INPUT_OF_WINDOW.get((listing.provider, listing.window or 0), listing.window),
    )


def _rules_for(name: str) -> Model:
    # Some gateways put the version first, as Anthropic once did.
    name = re.sub(r"claude[-_](\d(?:[-._]\d)?)[-_]([a-z]+).*", r"\2-\1", name)
    for family, since, model in _RULES:
        # A minor version has at most two digits; what is longer is a date.
        found = re.search(rf"(?:{family})[- _]?(\d)(?!\d)(?:[-._](\d\d?)(?!\d))?", name)
        if found and (int(found[1]), int(found[2] or 0)) >= since:
            return model
    return Model()


def describe_model(name: str | None, prices: Mapping[str, Prices] | None = None) -> Model:
    """The facts for a model. `prices` overrides by part of a name; the longest match wins."""
    model = _lookup(name or "")
    if prices and (matches := [part for part in prices if part in (name or "")]):
        return model._replace(prices=prices[max(matches, key=len)])
    return model
