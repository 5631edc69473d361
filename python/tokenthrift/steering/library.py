"""The patterns as a run uses them. Nothing here raises for a store's fault, or waits long."""

import time
from functools import partial
from typing import TYPE_CHECKING

from tokenthrift._core import Topic
from tokenthrift.monitors.wording import one_line
from tokenthrift.steering import distill
from tokenthrift.steering.pattern_cache import MAX_SCOPES_HELD, Candidate
from tokenthrift.steering.patterns import (
    FAMILY_GUIDANCE,
    MAX_STANDING_RULES,
    STANDING_RULES,
    Pattern,
    Query,
)
from tokenthrift.steering.records import record_of, save_from_run, scope
from tokenthrift.steering.shared import SharedStore
from tokenthrift.steering.similarity import Embedded, Lexical
from tokenthrift.store import Connection, Record, digest

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

FRESH_SECONDS = 60
FAMILY_PATTERNS = 2
FAMILY_SIMILARITY = 0.7
DUPLICATE_SIMILARITY = 0.8


class Library:
    def __init__(
        self,
        shared: SharedStore,
        matcher: Lexical | Embedded,
        model: "BaseChatModel | None",
    ) -> None:
        self._background, self._patterns = shared.background, shared.patterns
        self._standing = shared.standing
        self._matcher, self._model = matcher, model
        self._warmed: set[str | None] = set()

    def is_ready(self, customer: str | None) -> bool:
        """Whether `standing_rules` can answer from memory."""
        return time.monotonic() < self._standing.get(customer, (0, []))[0]

    def standing_rules(self, customer: str | None) -> list[str]:
        _, rules = self._standing.get(customer, (0, list(STANDING_RULES)))
        if not self.is_ready(customer):
            added = self._background.read(partial(self._added, customer, "e3"), Lexical.deadline)
            if added is not None:
                ordered = sorted(added, key=lambda one: (not one[0].customer_id, one[0].guidance))
                texts = dict.fromkeys([*(p.guidance for p, _ in ordered), *STANDING_RULES])
                rules = list(texts)[:MAX_STANDING_RULES]
            elif not self._background.store.is_absent():
                return rules  # the last that were known, until the store answers again
            if len(self._standing) >= MAX_SCOPES_HELD:
                self._standing.clear()
            self._standing[customer] = (time.monotonic() + FRESH_SECONDS, rules)
        return rules

    def warm(self, customer: str | None) -> None:
        """Starts to load a customer's lessons, so that the first search need not."""
        if customer not in self._warmed and len(self._warmed) < MAX_SCOPES_HELD:
            self._warmed.add(customer)
            self._background.warm(
                lambda connection: self._matcher.prepare(self._lessons(customer, connection))
            )

    def lesson(self, customer: str | None, query: Query) -> Pattern | None:
        def search(connection: Connection) -> list[Pattern]:
            return self._ranked(query, self._lessons(customer, connection), self._matcher.threshold)

        found = self._background.read(search, self._matcher.deadline)
        return found[0] if found else None

    def family_guidance(self, customer: str | None, family: str, query: Query) -> list[str]:
        def search(connection: Connection) -> list[Pattern]:
            added = self._added(customer, "e2", connection)
            ours = [one for one in added if one.pattern.family == family]
            narrow = [one for one in ours if one.pattern.situation]
            general = sorted(pattern for pattern, _ in ours if not pattern.situation)
            return self._ranked(query, narrow, FAMILY_SIMILARITY) + general

        added = self._background.read(search, self._matcher.deadline) or []
        return [*(p.guidance for p in added), *FAMILY_GUIDANCE[family]][:FAMILY_PATTERNS]

    def learn(self, customer: str, lesson: distill.Lesson, began: float) -> None:
        """`began` is when the run that taught it did."""
        if distilled := distill.distilled(lesson):
            merged = partial(self._merged, customer, distilled)
            self._background.write(partial(save_from_run, customer, began, merged))

    def _lessons(self, customer: str | None, connection: Connection) -> list[Candidate]:
        """What 0.1.0 learned in the global scope came from anyone's runs, and is never sent."""
        found = self._patterns.load(connection, scope(customer), "e1")
        return [one for one in found if customer is not None or not one.pattern.remedy]

    def _added(self, customer: str | None, tier: str, connection: Connection) -> list[Candidate]:
        """What people added for this customer, and for all. These tiers are never learned."""
        scopes = dict.fromkeys([scope(customer), scope(None)])
        return [one for name in scopes for one in self._patterns.load(connection, name, tier)]

    def _ranked(self, query: Query, candidates: list[Candidate], least: float) -> list[Pattern]:
        scored = zip(self._matcher.scores(query, candidates), candidates, strict=True)
        close = [
            (score, len(topic), pattern.seen, pattern.id, pattern)
            for score, (pattern, topic) in scored
            if score >= least
        ]
        return [row[-1] for row in sorted(close, key=lambda row: row[:-1], reverse=True)]

    def _merged(self, customer: str, lesson: distill.Distilled, connection: Connection) -> Record:
        """Its near duplicate, seen once more, or else a new pattern."""
        situation, remedy = lesson
        about, fix = Topic(situation), Topic(remedy)
        for known, topic in self._lessons(customer, connection):
            if _alike(about, topic) and _alike(fix, Topic(known.remedy)):
                return record_of(known._replace(seen=known.seen + 1), customer)
        worded = distill.advice(self._model, lesson) if self._model else None
        pattern = new_pattern(customer, "e1", worded or remedy, situation, remedy=remedy)
        return record_of(pattern, customer)


def new_pattern(
    customer: str | None,
    tier: str,
    guidance: str,
    situation: str,
    family: str = "",
    remedy: str = "",
) -> Pattern:
    """Its id follows from its content, so two processes that learn one lesson store one."""
    key = digest("\n".join([scope(customer), tier, family, situation, remedy or guidance]))[:16]
    shown = None if customer is None else one_line(customer, 200)
    return Pattern(key, tier, guidance, situation, family, shown, remedy)


def _alike(a: Topic, b: Topic) -> bool:
    return a.share_in(b) >= DUPLICATE_SIMILARITY and b.share_in(a) >= DUPLICATE_SIMILARITY
