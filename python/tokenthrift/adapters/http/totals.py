"""What the calls of one day to one model used and saved."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from tokenthrift.store import Connection

NAMESPACE = ("totals", "v1")


class Totals(NamedTuple):
    calls: int = 0
    input_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0
    estimated_tokens_saved: int = 0
    estimated_dollars_saved: float = 0.0
    unpriced_calls: int = 0  # to a model whose price is not known, which the dollars leave out
    results_asked_again: int = 0

    @classmethod
    def sum(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(sum, zip(*parts, strict=True)))


def read_totals(connection: Connection) -> dict[tuple[str, str], Totals]:
    """By day and model. Each process has rows of its own, since the store cannot add."""
    parts: dict[tuple[str, str], list[Totals]] = {}
    for row in connection.under(*NAMESPACE):
        totals = Totals(*(row.value.get(name, 0) for name in Totals._fields))
        parts.setdefault((row.value["day"], row.value["model"]), []).append(totals)
    return {key: Totals.sum(parts[key]) for key in sorted(parts)}
