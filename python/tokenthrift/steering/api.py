"""The handle on the store."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from tokenthrift.core import checks
from tokenthrift.monitors.wording import one_line
from tokenthrift.steering import records
from tokenthrift.steering.library import Library, new_pattern
from tokenthrift.steering.patterns import (
    FAMILY_GUIDANCE,
    MAX_GUIDANCE_CHARS,
    MAX_SITUATION_CHARS,
    TIERS,
    Pattern,
)
from tokenthrift.steering.shared import shared_store
from tokenthrift.steering.similarity import Embedded, Lexical
from tokenthrift.store import Connection, Location, Record, StoreStats, digest, resolved

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel

    from tokenthrift.steering.report import ExperimentReport

_FLUSH_SECONDS = 15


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
        shared = shared_store(place)
        self._shared, self.background = shared, shared.background
        self.recent_runs = shared.recent_runs
        matcher = Lexical() if embeddings is None else Embedded(embeddings)
        if min_similarity is not None:
            matcher.threshold = checks.number("min_similarity", min_similarity, most=1)
        self.library = Library(shared, matcher, distillation_model)
        self._arguments: dict[str, Any] = {
            "store": place,
            "embeddings": embeddings,
            "min_similarity": min_similarity,
            "distillation_model": distillation_model,
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """It is opened anew on the same store. Queued writes stay with this process."""
        return partial(type(self), **self._arguments), ()

    def __deepcopy__(self, memo: object) -> Self:
        """A handle has no state of its own, and a copy must reach the same store."""
        return self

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
        patterns = map(records.pattern_of, filter(records.is_readable, found))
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
        if customer_id is not None:
            checks.text("customer_id", customer_id)
        pattern = new_pattern(customer_id, tier, guidance, situation, family)
        with self._changing() as connection:
            records.save(connection, records.record_of(pattern, customer_id))
        return pattern

    def delete_pattern(self, pattern_id: str) -> bool:
        """Tells whether there was such a pattern."""
        found = [record for record in self._records("patterns") if record.key == pattern_id]
        if found:
            with self._changing() as connection:
                records.delete(connection, found)
        return bool(found)

    def delete_customer(self, customer_id: str) -> int:
        """Deletes a customer's patterns and run metrics, and returns how many there were.

        Nothing more is written of the runs that have already begun, in any process.
        """
        checks.text("customer_id", customer_id)
        self.close()
        with self._changing() as connection:
            return records.delete_customer(connection, customer_id)

    def runs(self, experiment_id: str = "", *, run_id: str | None = None) -> list[dict[str, Any]]:
        """The recorded runs of an experiment, or those outside any, oldest first.

        A run's name is stored only as a digest; `run_id` picks the runs that had it.
        """
        found = list(filter(records.is_readable, self._records("runs", digest(experiment_id))))
        if run_id is not None:
            name = digest(checks.text("run_id", run_id))
            found = [run for run in found if run.key == run_id or run.value.get("name") == name]
        return sorted((dict(record.value) for record in found), key=lambda run: run["started"])

    def report(self, experiment_id: str, *, output_price: float = 5) -> "ExperimentReport":
        """Compares an experiment's arms. An output token costs `output_price` input tokens."""
        from tokenthrift.steering.report import build_report

        runs = self.runs(checks.text("experiment_id", experiment_id))
        return build_report(experiment_id, runs, checks.number("output_price", output_price))

    def _records(self, *namespace: str) -> list[Record]:
        self.close()
        if self._shared.store.is_absent():
            return []
        with self._shared.store.opened() as connection:
            return connection.under(*namespace)

    @contextmanager
    def _changing(self) -> Iterator[Connection]:
        with self._shared.store.opened() as connection:
            yield connection
        self._shared.standing.clear()


def _scope(customer_id: str | None) -> str:
    return records.scope(None if customer_id is None else checks.text("customer_id", customer_id))


def _short_text(name: str, text: str, most: int) -> str:
    if len(checks.text(name, text)) > most:
        raise ValueError(f"{name} must be at most {most} characters, not {len(text)}")
    return checks.text(name, one_line(text, most))
