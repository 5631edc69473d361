"""Turns a history into the messages to send. `Compressor` and the middleware share it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tokenthrift._core import HeuristicClassifier, History
from tokenthrift.formats.memo import Transcript, TranscriptMemo
from tokenthrift.formats.view import REPLY, Entry
from tokenthrift.log import logger
from tokenthrift.models import Model, describe_model
from tokenthrift.token_saving.grading import DIGITS_TO_GRADES, grade_texts
from tokenthrift.token_saving.observed import Observed
from tokenthrift.token_saving.options import checked_options
from tokenthrift.token_saving.rendering import Footer, Rendering
from tokenthrift.token_saving.stats import TokenSavingStats
from tokenthrift.token_saving.terms import Call, Terms, marker_lifetime, terms_of


class Conversation:
    """What has been derived from one conversation. All of it can be derived again."""

    __slots__ = ("extra", "head_tokens", "history", "new_masks", "observed", "rendering", "terms")

    def __init__(self) -> None:
        self.history: History | None = None
        self.terms: Terms | None = None
        self.head_tokens = 0.0
        self.observed = Observed()
        self.rendering = Rendering()
        self.new_masks: dict[str, str] = {}  # those that no reply records yet
        self.extra: Any = None  # the owner's own


class Outcome(NamedTuple):
    messages: list[Any]
    record: dict[str, Any]
    unmarked: tuple[Any, Any] | None  # the message with our breakpoint, and the same without
    own_ttl: str | None  # set if the other markers are ours to place too
    holds_back: bool  # whether nothing after our breakpoint should be cached
    has_hints: bool
    inspected: Any


class Engine:
    def __init__(
        self,
        options: Mapping[str, Any],
        recall: tuple[str, Footer] | None = None,
        *,
        may_be_fed_back: bool = False,
    ) -> None:
        """`may_be_fed_back`: the caller gets our copies, and may keep them or change them."""
        self._may_be_fed_back = may_be_fed_back
        self.options = settings = checked_options(options)
        self.stats = TokenSavingStats()
        self._memo = TranscriptMemo(Conversation)
        settings.recall_tool = recall[0] if recall else None
        self._footer = recall[1] if recall else None

        classifier = settings.perplexity_classifier
        settings.has_tiers = settings.enable_perplexity_compression and classifier is not None
        is_built_in = isinstance(classifier, HeuristicClassifier)
        settings.asks_classifier = settings.has_tiers and not is_built_in
        if is_built_in and classifier.ratio is not None:
            for name in ("perplexity_keep_ratio_mid", "perplexity_keep_ratio_old"):
                setattr(settings, name, min(getattr(settings, name), classifier.ratio))
        if settings.enable_perplexity_compression and classifier is None:
            logger().warning(
                "enable_perplexity_compression has no effect without a perplexity_classifier; "
                "make_heuristic_classifier() is free and local"
            )

    def describe(self, name: str, window: int | None = None) -> Model:
        model = describe_model(name, self.options.prices)
        return model._replace(window=self.options.context_window or window or model.window)

    def run(
        self,
        messages: list[Any],
        call: Call,
        head: tuple[int, float],
        inspect: Callable[[Conversation, list[Entry]], Any] | None = None,
    ) -> Outcome:
        """`inspect` sees the conversation while it is this caller's alone."""
        transcript = self._memo.take(messages)
        state, entries, messages = transcript.state, transcript.entries, transcript.messages
        rendering, observed = state.rendering, state.observed
        rendering.extend(messages, entries, transcript.watch, self._may_be_fed_back)
        fresh = transcript.unread()
        if state.new_masks and any(entry.role == REPLY for entry in fresh):
            state.new_masks = {}
        if recorded := observed.read(fresh, messages):
            self._use_masks(state, recorded)

        markers = tuple([ttl for _, ttl in rendering.markers]) if rendering.markers else ()
        reported = observed.caches.get(call.model.cache)
        if markers and call.own_ttl:  # the user places their own
            call = call._replace(own_ttl=None)
        if observed.refused_marker:
            call = call._replace(takes_markers=False)
        terms, has_room = terms_of(call, markers, reported, observed.thinking.get(call.name))
        plan = self._plan(transcript, fresh, terms, head)
        edits, unthought, breakpoint, holds_back, record, counts = plan
        if edits or unthought:
            rendering.edit(edits, unthought, entries, messages, self._footer)
        if counts:
            self.stats.add(**counts)
        if state.new_masks:
            record["masks"] = dict(state.new_masks)

        sent, unmarked = rendering.messages.copy(), None
        if breakpoint is not None and has_room:
            entry = entries[breakpoint]
            if ttl := marker_lifetime(call, *rendering.markers_around(entry), reported):
                plain, sent[entry.position] = sent[entry.position], rendering.marked(entry, ttl)
                unmarked = (sent[entry.position], plain)
        if rendering.has_gaps:
            sent = [message for message in sent if message is not None]
        if self._may_be_fed_back:
            transcript.sent = sent.copy()
        inspected = inspect(state, entries) if inspect else None
        self._memo.keep(transcript)
        holds_back = holds_back and unmarked is not None
        return Outcome(
            sent, record, unmarked, call.own_ttl, holds_back, observed.has_hints, inspected
        )

    def _plan(
        self,
        transcript: Transcript[Conversation],
        fresh: list[Entry],
        terms: Terms,
        head: tuple[int, float],
    ) -> tuple[Any, ...]:
        state = transcript.state
        history = state.history
        is_current = (
            history is not None
            and terms == state.terms
            and (head[1] == state.head_tokens or not history.has_derived)
        )
        state.terms, state.head_tokens = terms, head[1]
        plan = history.plan(fresh, head) if history and is_current else None
        if history is None or plan is None:
            history = state.history = History(
                self.options, terms, history.counted if history else 0
            )
            state.rendering.clear_edits(transcript.messages)
            _set_grades(history, state.observed.masks)
            plan = history.plan(transcript.entries, head)
        while isinstance(plan, list):
            self._grade(state, dict(plan))
            plan = history.plan((), head)
        if plan is None:  # grades can put off the moment at which a stale history shows
            state.terms = None
            return self._plan(transcript, fresh, terms, head)
        return plan

    def _grade(self, state: Conversation, texts: dict[int, str]) -> None:
        options = self.options
        ratios = (options.perplexity_keep_ratio_mid, options.perplexity_keep_ratio_old)
        masks, counts = grade_texts(
            list(texts.values()),
            options.perplexity_classifier,
            options.perplexity_window_words,
            ratios,
        )
        self.stats.add(**counts)
        by_key = {f"{key:x}": mask for key, mask in zip(texts, masks, strict=True)}
        state.new_masks |= by_key
        self._use_masks(state, by_key)

    @staticmethod
    def _use_masks(state: Conversation, masks: dict[str, str]) -> None:
        known = state.observed.masks
        if any(known.get(key, mask) != mask for key, mask in masks.items()):
            # Another process answered this call, and its masks are what was sent.
            state.terms = None
        known |= masks
        if state.history:
            _set_grades(state.history, masks)


def _set_grades(history: History, masks: Mapping[str, str]) -> None:
    for key, mask in masks.items():
        history.set_grades(int(key, 16), mask.encode().translate(DIGITS_TO_GRADES))
