"""The patterns as a run uses them. Nothing here raises for a store's fault, or waits long."""

import time
from functools import partial
from typing import TYPE_CHECKING

from tokenthrift._core import Topic
from tokenthrift.monitors.wording import one_line
from tokenthrift.steering import distill
from tokenthrift.steering.background import Background
from tokenthrift.steering.outline import outline
from tokenthrift.steering.patterns import (
    FAMILY_GUIDANCE,
    MAX_STANDING_RULES,
    STANDING_RULES,
    Pattern,
    Query,
)
from tokenthrift.steering.redact import redacted
from tokenthrift.steering.shelves import MAX_SHELVES, Shelved, Shelves, save
from tokenthrift.steering.similarity import Embedded, Lexical
from tokenthrift.steering.storage import Storage, label, scope

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langgraph.store.base import BaseStore

    from tokenthrift.steering.ledger import Run

FRESH_SECONDS = 60
FAMILY_PATTERNS = 2
FAMILY_SIMILARITY = 0.7
DUPLICATE_SIMILARITY = 0.8


class SharedStore:
    """What all of a process's handles on one store have in common."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.background = Background(storage)
        self.shelves = Shelves()
        self.standing: dict[str | None, tuple[float, list[str]]] = {}  # fresh until, and the rules
        self.recent_runs: dict[tuple[tuple[str, ...], str], Run] = {}  # by namespace and key
        self.run_keys: dict[str, str] = {}


class Library:
    def __init__(
        self,
        shared: SharedStore,
        matcher: Lexical | Embedded,
        model: "BaseChatModel | None",
    ) -> None:
        self._background, self._shelves = shared.background, shared.shelves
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
            elif not self._background.storage.is_absent():
                return rules  # the last that were known, until the store answers again
            if len(self._standing) >= MAX_SHELVES:
                self._standing.clear()
            self._standing[customer] = (time.monotonic() + FRESH_SECONDS, rules)
        return rules

    def warm(self, customer: str | None) -> None:
        """Starts to load a customer's lessons, so that the first search need not."""
        if customer not in self._warmed and len(self._warmed) < MAX_SHELVES:
            self._warmed.add(customer)
            self._background.warm(
                lambda store: self._matcher.prepare(
                    self._shelves.load(store, scope(customer), "e1")
                )
            )

    def lesson(self, customer: str | None, query: Query) -> Pattern | None:
        def search(store: "BaseStore") -> list[Pattern]:
            shelf = self._shelves.load(store, scope(customer), "e1")
            if customer is None:  # 0.1.0 learned there from anyone's runs
                shelf = [one for one in shelf if not one.pattern.remedy]
            return self._ranked(query, shelf, self._matcher.threshold)

        found = self._background.read(search, self._matcher.deadline)
        return found[0] if found else None

    def family_guidance(self, customer: str | None, family: str, query: Query) -> list[str]:
        def search(store: "BaseStore") -> list[Pattern]:
            shelf = [one for one in self._added(customer, "e2", store) if one[0].family == family]
            narrow = [one for one in shelf if one.pattern.situation]
            general = sorted(pattern for pattern, _ in shelf if not pattern.situation)
            return self._ranked(query, narrow, FAMILY_SIMILARITY) + general

        added = self._background.read(search, self._matcher.deadline) or []
        return [*(p.guidance for p in added), *FAMILY_GUIDANCE[family]][:FAMILY_PATTERNS]

    def learn(self, customer: str | None, lesson: distill.Lesson) -> None:
        self._background.write(partial(self._merge, customer, lesson))

    def _added(self, customer: str | None, tier: str, store: "BaseStore") -> list[Shelved]:
        """What people added for this customer, and for all. These tiers are never learned."""
        scopes = dict.fromkeys([scope(customer), scope(None)])
        return [one for name in scopes for one in self._shelves.load(store, name, tier)]

    def _ranked(self, query: Query, shelf: list[Shelved], least: float) -> list[Pattern]:
        texts = filter(None, (outline(query.call), query.error, *query.thoughts))
        text = "\n".join(redacted(text, 1000) for text in texts)
        scored = zip(self._matcher.scores(text, shelf), shelf, strict=True)
        close = [
            (score, len(one.topic), one[0].seen, one[0].id, one[0])
            for score, one in scored
            if score >= least
        ]
        return [row[-1] for row in sorted(close, key=lambda row: row[:-1], reverse=True)]

    def _merge(self, customer: str | None, lesson: distill.Lesson, store: "BaseStore") -> None:
        _, call, error, remedies = lesson
        situation, remedy = distill.situation_of(call, error), distill.remedy_of(remedies)
        about, fix = Topic(situation), Topic(remedy)
        for known, topic in self._shelves.load(store, scope(customer), "e1"):
            if _alike(about, topic) and _alike(fix, Topic(known.remedy)):
                save(store, scope(customer), known._replace(seen=known.seen + 1))
                return
        worded = distill.advice(self._model, situation, remedy) if self._model else None
        pattern = new_pattern(customer, "e1", worded or remedy, situation, remedy=remedy)
        save(store, scope(customer), pattern)


def new_pattern(
    customer: str | None,
    tier: str,
    guidance: str,
    situation: str,
    family: str = "",
    remedy: str = "",
) -> Pattern:
    """Its id follows from its content, so two processes that learn one lesson store one."""
    key = label("\n".join([scope(customer), tier, family, situation, remedy or guidance]))[:16]
    shown = None if customer is None else one_line(customer, 200)
    return Pattern(key, tier, guidance, situation, family, shown, remedy)


def _alike(a: Topic, b: Topic) -> bool:
    return a.share_in(b) >= DUPLICATE_SIMILARITY and b.share_in(a) >= DUPLICATE_SIMILARITY
