"""What we assume of each model: its cache prices, its window and whether it binds thinking."""

import re
from collections.abc import Mapping
from functools import lru_cache
from math import inf
from typing import Literal, NamedTuple

from tokenthrift import checks


class Prices(NamedTuple):
    """What a cached token costs, as a multiple of an ordinary input token."""

    read: float = 0.1
    write: float = 1.25
    write_1h: float = 2.0

    def write_for(self, ttl: str | None) -> float:
        return self.write_1h if ttl == "1h" else self.write


class Model(NamedTuple):
    prices: Prices = Prices()
    cache: Literal["breakpoints", "automatic", "unknown"] = "unknown"
    # What an edit does to the thinking after it. "bound": the provider refuses it, so we leave it
    # out. "fragile": the provider drops it by itself. "free": nothing.
    thinking: Literal["bound", "fragile", "free", "unknown"] = "unknown"
    window: float = inf  # tokens, where LangChain's profile of the model does not say


# A family, the version that the row holds from, and the facts. The first match wins.
_TABLE: tuple[tuple[str, tuple[int, int], Model], ...] = (
    ("fable", (5, 1), Model(Prices(0.025), "breakpoints", "bound", 1_000_000)),
    ("mythos", (5, 1), Model(Prices(), "breakpoints", "bound", 1_000_000)),
    ("opus|sonnet", (5, 5), Model(Prices(0.05), "breakpoints", "bound", 1_000_000)),
    ("haiku", (5, 5), Model(Prices(), "breakpoints", "bound", 1_000_000)),
    ("opus|sonnet|fable|mythos", (4, 6), Model(Prices(), "breakpoints", "free", 1_000_000)),
    ("opus|sonnet|haiku|claude", (0, 0), Model(Prices(), "breakpoints", "free", 200_000)),
    ("gpt", (5, 6), Model(Prices(0.05, 1.25, 1.25), "automatic", "fragile", 1_050_000)),
    ("gpt", (5, 0), Model(Prices(0.1, 1, 1), "automatic", "free", 272_000)),
    (r"gpt|\bo(?=\d)", (0, 0), Model(Prices(0.1, 1, 1), "automatic", "free", 128_000)),
    ("gemini", (4, 0), Model(Prices(0.05, 1, 1), "automatic", "free", 1_000_000)),
    ("gemini", (0, 0), Model(Prices(0.1, 1, 1), "automatic", "free", 1_000_000)),
)


@lru_cache(maxsize=256)
def _lookup(name: str) -> Model:
    for family, since, model in _TABLE:
        # A minor version has at most two digits; what is longer is a date.
        found = re.search(rf"(?:{family})[- _]?(\d)(?!\d)(?:[-._](\d\d?)(?!\d))?", name.lower())
        if found and (int(found[1]), int(found[2] or 0)) >= since:
            return model
    return Model()


def describe_model(name: str | None, prices: Mapping[str, Prices] | None = None) -> Model:
    """The facts for a model. `prices` overrides by part of a name; the longest match wins."""
    model = _lookup(name or "")
    if prices and (matches := [part for part in prices if part in (name or "")]):
        return model._replace(prices=prices[max(matches, key=len)])
    return model


def checked_prices(name: str, value: object) -> dict[str, Prices]:
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(
        isinstance(part, str) and isinstance(row, Prices) for part, row in value.items()
    ):
        raise TypeError(f"{name} must map part of a model's name to Prices, not {value!r:.80}")
    for part, row in value.items():
        for field, price in row._asdict().items():
            checks.number(f"{name}[{part!r}].{field}", price, most=100)
    return dict(value)
