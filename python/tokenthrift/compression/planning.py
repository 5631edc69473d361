"""Keeps one conversation's `History` in Rust up to date, and asks it for each call's plan."""

from collections import Counter
from collections.abc import Callable, Mapping

from tokenthrift._core import History, Plan, Ungraded
from tokenthrift.compression.edits import Edits
from tokenthrift.compression.grading import DIGITS_TO_GRADES, grade_texts
from tokenthrift.compression.provider import Provider
from tokenthrift.compression.settings import Settings
from tokenthrift.compression.terms import Terms
from tokenthrift.core.options import Options
from tokenthrift.core.prompt import REPLY, Entry
from tokenthrift.core.record import Record


class Planning:
    """All of it can be derived again from the messages and their records."""

    def __init__(self, options: Options, settings: Settings) -> None:
        self.provider = Provider()
        self.edits = Edits()
        self.plan: Plan | None = None  # the latest
        self.is_whole = False  # it lists every edit, not those since the plan before
        self.new_masks: dict[str, str] = {}  # those that no reply records yet
        self.counts: Counter[str] = Counter()  # for the stats, beside the plan's own
        self._options, self._settings = options, settings
        self._history: History | None = None
        self._terms: Terms | None = None
        self._unread: list[Entry] = []
        self._start = 0  # the provider ignores the messages before this one
        self._masks: dict[str, str] = {}

    @property
    def bytes(self) -> int:
        return self._history.bytes if self._history else 0

    def read(self, entries: list[Entry]) -> None:
        self._unread += entries
        self.provider.read(entries)
        for entry in entries:
            if entry.role == REPLY:
                self.new_masks = {}
                if entry.is_fresh_start:
                    self._start, self._terms = entry.position, None
                if entry.record and entry.record.masks:
                    self._use_masks(entry.record.masks)

    def make_plan(
        self,
        terms: Terms,
        entries_from: Callable[[int], list[Entry]],
        preamble: int,
        at: int | None,
        refused_at: int | None,
    ) -> Plan:
        entries, self._unread = self._unread, []
        refused = self.plan if refused_at is not None and not self.is_whole else None
        history, self.is_whole = self._history, self._history is None
        is_current = terms == self._terms
        while True:
            if history is None or not is_current:
                if history is not None or self._start:
                    entries = entries_from(self._start)
                history = self._start_afresh(terms, entries, is_retry=refused_at is not None)
            self.edits.add(entries)
            _doubt_summed_usage(entries)
            answer = history.plan(entries, preamble=preamble, at=at, refused_at=refused_at)
            if isinstance(answer, Plan):
                self.edits.take_in(answer)
                self.plan = answer
                if refused and self.is_whole:  # the new plan counts this call again
                    self.counts.subtract(refused.counts)
                return answer
            entries, is_current = [], answer is not None
            if answer:
                self._grade(answer)

    def _start_afresh(self, terms: Terms, entries: list[Entry], is_retry: bool) -> History:
        if self._start:  # that reply was made under messages which no longer count
            entries[0].record = entries[0].usage = None
        counted = self._history.counted if self._history and not self._start else 0
        # What it takes to fit a refused request has not been counted yet.
        self._history = History(self._settings, terms, max(counted - is_retry, 0))
        self._terms, self.edits, self.is_whole = terms, Edits(), True
        self._set_grades(self._masks)
        return self._history

    def _grade(self, ungraded: Ungraded) -> None:
        classifier, tiers = self._options.perplexity_classifier, self._settings.tiers
        assert classifier is not None
        assert tiers is not None
        texts, window = list(ungraded.texts.values()), self._options.perplexity_window_words
        masks, counts = grade_texts(texts, classifier, window, tiers.ratios)
        self.counts.update(counts)
        by_key = {f"{key:x}": mask for key, mask in zip(ungraded.texts, masks, strict=True)}
        self.new_masks |= by_key
        self._use_masks(by_key)

    def _use_masks(self, masks: Mapping[str, str]) -> None:
        if any(self._masks.get(key, mask) != mask for key, mask in masks.items()):
            # Another process answered this call, and its masks are what was sent.
            self._terms = None
        self._masks.update(masks)
        self._set_grades(masks)

    def _set_grades(self, masks: Mapping[str, str]) -> None:
        if self._history:
            for key, mask in masks.items():
                self._history.set_grades(int(key, 16), mask.encode().translate(DIGITS_TO_GRADES))


def record_plan(plan: Plan, at: int | None, record: Record) -> Record:
    """Adds to a call's record what it takes to make the same plan again."""
    record.preamble, record.prefix, record.after = plan.preamble, plan.prefix, plan.after
    record.edits, record.pace, record.relief = plan.edits_from, plan.pace, plan.relief
    record.at = at
    return record


def _doubt_summed_usage(entries: list[Entry]) -> None:
    """Where the provider ran tools, the usage is a sum over its rounds, and no request's size."""
    reply = None
    for entry in entries:
        if entry.role == REPLY and not entry.continues:
            reply = entry
        elif entry.is_inline and reply and reply.usage:
            reply.usage = reply.usage._replace(input=0)
