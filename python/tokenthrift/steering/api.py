"""The handle on the store."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokenthrift import checks
from tokenthrift.monitors.wording import one_line
from tokenthrift.steering import shelves
from tokenthrift.steering.background import StoreStats
from tokenthrift.steering.library import Library, SharedStore, new_pattern
from tokenthrift.steering.patterns import (
    FAMILY_GUIDANCE,
    MAX_GUIDANCE_CHARS,
    MAX_SITUATION_CHARS,
    TIERS,
    Pattern,
)
from tokenthrift.steering.similarity import Embedded, Lexical
from tokenthrift.steering.storage import (
    Location,
    Storage,
    is_readable,
    label,
    records,
    resolved,
    scope,
)

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel
    from langgraph.store.base import SearchItem

    from tokenthrift.steering.report import ExperimentReport

_FLUSH_SECONDS = 15


@lru_cache(maxsize=64)
def _shared(place: Path | str) -> SharedStore:
    return SharedStore(Storage(place))


class ReasonBlocksAPI:
    """Patterns and run metrics in a store of your own. `api_key` is accepted and never used.

    The methods here are for people, so they wait for the store and raise `StoreError`.
    """

    def __init__(
        self,
        api_key: str | None = None,
        *,
        store: Location = None,
        embeddings: "Embeddings | None" = None,
        min_similarity: float | None = None,
        distillation_model: "BaseChatModel | None" = None,
    ) -> None:
        for name, given, method, accepts in (
            ("embeddings", embeddings, "embed_query", "a LangChain Embeddings"),
            ("distillation_model", distillation_model, "invoke", "a LangChain chat model"),
        ):
            if given is not None and not hasattr(given, method):
                raise TypeError(f"{name} must be {accepts} or None, not {given!r:.80}")
        place = resolved(store)
        shared = _shared(place) if isinstance(place, Path | str) else SharedStore(Storage(place))
        self._shared, self.background = shared, shared.background
        self.recent_runs = shared.recent_runs
        self.run_keys = shared.run_keys
        matcher = Lexical() if embeddings is None else Embedded(embeddings)
        if min_similarity is not None:
            matcher.threshold = checks.number("min_similarity", min_similarity, most=1)
        self.library = Library(shared, matcher, distillation_model)

    @property
    def stats(self) -> StoreStats:
        """For all of this process's use of the store."""
        return self.background.stats

    def close(self, timeout: float = _FLUSH_SECONDS) -> bool:
        """Waits for the queued writes, and tells whether none is left. The handle stays usable."""
        return self.background.flush(timeout)

    def patterns(self, *, customer_id: str | None = None, everyone: bool = False) -> list[Pattern]:
        """The stored patterns of one customer, of the global scope, or of everyone."""
        found = self._records("patterns", *([] if everyone else [_scope(customer_id)]))
        patterns = map(shelves.from_record, filter(is_readable, found))
        return sorted(patterns, key=lambda p: (p.customer_id or "", p.tier, -p.seen, p.id))

    def add_pattern(
        self,
        guidance: str,
        *,
        tier: str = "e3",
        situation: str = "",
        family: str = "",
        customer_id: str | None = None,
    ) -> Pattern:
        """Stores your own words, as they are. E1 needs a `situation`, and E2 a `family`."""
        checks.one_of("tier", tier, TIERS)
        if tier == "e2":
            checks.one_of("family", family, FAMILY_GUIDANCE)
        elif family or (situation and tier == "e3"):
            raise ValueError("family is for tier 'e2' only, and situation for 'e1' and 'e2'")
        if tier == "e1" or situation:
            situation = _short_text("situation", situation, MAX_SITUATION_CHARS)
        guidance = _short_text("guidance", guidance, MAX_GUIDANCE_CHARS)
        where = _scope(customer_id)
        pattern = new_pattern(customer_id, tier, guidance, situation, family)
        self._change(lambda store: shelves.save(store, where, pattern))
        return pattern

    def delete_pattern(self, pattern_id: str) -> bool:
        """Tells whether there was such a pattern."""
        found = [record for record in self._records("patterns") if record.key == pattern_id]
        if found:
            self._change(lambda store: shelves.delete(store, found))
        return bool(found)

    def delete_customer(self, customer_id: str) -> int:
        """Deletes a customer's patterns and run metrics, and returns how many there were."""
        where = scope(checks.text("customer_id", customer_id))
        patterns = self._records("patterns", where)
        runs = [run for run in self._records("runs") if run.namespace[-1] == where]
        if patterns or runs:
            self._change(lambda store: shelves.delete(store, patterns + runs))
        return len(patterns) + len(runs)

    def runs(self, experiment_id: str = "") -> list[dict[str, Any]]:
        """The recorded runs of an experiment, or those outside any, oldest first."""
        found = filter(is_readable, self._records("runs", label(experiment_id)))
        return sorted((dict(record.value) for record in found), key=lambda run: run["started"])

    def report(self, experiment_id: str, *, output_price: float = 5) -> "ExperimentReport":
        """Compares an experiment's arms. An output token costs `output_price` input tokens."""
        from tokenthrift.steering.report import build_report

        runs = self.runs(checks.text("experiment_id", experiment_id))
        return build_report(experiment_id, runs, checks.number("output_price", output_price))

    def _records(self, *namespace: str) -> "list[SearchItem]":
        self.close()
        if self._shared.storage.is_absent():
            return []
        with self._shared.storage.opened() as store:
            return records(store, *namespace)

    def _change(self, change: Callable[[Any], None]) -> None:
        with self._shared.storage.opened() as store:
            change(store)
        self._shared.standing.clear()


def _scope(customer_id: str | None) -> str:
    return scope(None if customer_id is None else checks.text("customer_id", customer_id))


def _short_text(name: str, text: str, most: int) -> str:
    if len(checks.text(name, text)) > most:
        raise ValueError(f"{name} must be at most {most} characters, not {len(text)}")
    return checks.text(name, one_line(text, most))
