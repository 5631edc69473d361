"""Asks the planner what a live run would have changed at each call."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

from tokenthrift.compression.breakpoints import Breakpoints
from tokenthrift.compression.keeping import Keeping
from tokenthrift.compression.planning import Planning, record_plan
from tokenthrift.compression.provider import Provider
from tokenthrift.compression.settings import settings_of
from tokenthrift.compression.terms import Outlook, Terms, terms_of
from tokenthrift.core.options import Options
from tokenthrift.core.prompt import Markers, Prompt
from tokenthrift.core.record import Record
from tokenthrift.core.usage import Usage
from tokenthrift.replay.calls import ModelCall
from tokenthrift.replay.layout import Layout
from tokenthrift.replay.settings import Arm, Settings


class Change(NamedTuple):
    """What one call does to the parts, which are known by their indices."""

    texts: Mapping[int, str] = {}
    imageless: Sequence[int] = ()
    unthought: Sequence[int] = ()
    folded: Sequence[int] = ()
    note: str = ""  # of the fold
    anchor: int | None = None  # the prefix that ends on our breakpoint
    holds_back: bool = False  # nothing after it is cached


class Compression:
    """One arm's. It leaves its usage and records on the layout's entries, as a live run would."""

    def __init__(self, layout: Layout, arm: Arm, settings: Settings) -> None:
        options = Options.of({**settings.options, "strategy": arm.strategy})
        self._entries, self._sent = layout.entries, 0
        self._planning = Planning(options, settings_of(options))
        kinds = {(call.name, call.ttl): call for call in layout.calls}
        self._terms = {kind: _terms(layout, call, arm, options) for kind, call in kinds.items()}
        self._left_out: set[tuple[str, int]] = set()
        Keeping(options, has_recall=False).apply(self._entries)

    def change(self, call: ModelCall) -> Change:
        entries, terms = self._entries, self._terms[call.name, call.ttl]
        self._planning.read(entries[self._sent : call.end])
        self._sent = call.end
        plan = self._planning.make_plan(
            terms, lambda start: entries[start : call.end], 0, int(call.at), None
        )
        # Under other terms the history is read afresh, and its records keep it as it was sent.
        is_mixed = len(self._terms) > 1
        entries[call.end].record = record_plan(plan, int(call.at), Record()) if is_mixed else None
        anchor = plan.breakpoint
        return Change(
            {edit.entry: edit.text for edit in plan.edits},
            self._news("images", plan.unpictured),
            self._news("thinking", plan.unthought),
            self._news("step", plan.folded),
            plan.note or "",
            None if anchor is None else anchor + 1,
            plan.holds_back,
        )

    def replied(self, call: ModelCall, usage: Usage) -> None:
        self._entries[call.end].usage = usage

    def _news(self, kind: str, indices: list[int]) -> list[int]:
        """A plan that is made afresh lists all that was ever left out."""
        if indices:
            indices = [index for index in indices if (kind, index) not in self._left_out]
            self._left_out.update((kind, index) for index in indices)
        return indices


def _terms(layout: Layout, call: ModelCall, arm: Arm, options: Options) -> Terms:
    """The caller marks the preamble and the end, as agents do, unless we are to place them all."""
    places_all = options.enable_prompt_caching and not any(one.follows_log for one in layout.calls)
    markers = Markers(are_allowed=True)
    if not places_all:
        markers = markers._replace(on_preamble=(call.ttl,), last=call.ttl)
    breakpoints = Breakpoints(markers, (), None, call.ttl if places_all else None)
    outlook, prompt = Outlook(has_cache=arm.cached), Prompt((), call.name)
    terms = terms_of(options, outlook, call.model, prompt, breakpoints, Provider(), None)
    sizes = layout.sizes
    # The run shows that it had a larger window than the listed one, so no fold was needed.
    if not options.context_window and max(one.tokens for one in sizes.requests) > terms.window:
        terms = terms._replace(window=inf)
    return terms._replace(preamble_tokens=sizes.preamble / sizes.ratio)
