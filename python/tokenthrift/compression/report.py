"""Tells what a call's plan did: in the stats, in the log and on the current trace."""

import sys
from typing import Any

from tokenthrift._core import Plan
from tokenthrift.compression.stats import TokenSavingStats
from tokenthrift.compression.terms import Terms
from tokenthrift.core.log import logger
from tokenthrift.core.models import Model
from tokenthrift.core.policy import Decision
from tokenthrift.core.saving import saving_of
from tokenthrift.core.usage import Usage


class Report:
    """Made when the plan is, and called with the reply's usage."""

    __slots__ = ("_model", "_plan", "_span", "_stats", "_terms")

    def __init__(self, stats: TokenSavingStats, model: Model, terms: Terms, plan: Plan) -> None:
        self._stats, self._model, self._terms, self._plan = stats, model, terms, plan
        counts = plan.counts
        if counts:
            stats.add(**counts)
        if "batches" in counts:
            logger.debug(
                "Batch%s: %d texts shortened, %d steps folded, %d tokens of thinking left out. "
                "The request has about %d tokens, %d fewer than with no edits.",
                " to fit" if plan.relief else " after a pause" if plan.follows_pause else "",
                len(plan.edits),
                counts.get("steps_folded", 0),
                counts.get("thinking_tokens_dropped", 0),
                plan.size,
                plan.removed,
            )
        self._span = _recording_span()
        if self._span:
            self._span.set_attributes(
                {
                    "tokenthrift.tokens_removed": plan.removed,
                    "tokenthrift.batch": "batches" in counts,
                    "tokenthrift.after_pause": plan.follows_pause,
                    "tokenthrift.steps_folded": counts.get("steps_folded", 0),
                    "tokenthrift.results_asked_again": counts.get("results_asked_again", 0),
                }
            )

    def __call__(self, decision: Decision, reported: Usage | None) -> None:
        plan, record = self._plan, decision.record
        usage = reported if reported and reported.input else self._forecast()
        reads = (0, 0) if self._terms.cache == "none" else (plan.read, plan.bare_read)
        saving = saving_of(self._model, usage, plan.removed, *reads)
        decision.saving = saving._replace(asked_again=plan.counts.get("results_asked_again", 0))
        reported = reported or Usage()
        self._stats.add(
            input_tokens=reported.input,
            cache_read_tokens=reported.cache_read,
            cache_write_tokens=reported.written,
            estimated_tokens_saved=saving.tokens,
            estimated_net_tokens_saved=saving.net_tokens,
            estimated_dollars_saved=saving.dollars or 0,
            thinking_recoveries=record.recovered is not None,
            overflow_recoveries=record.limit is not None,
        )
        if self._span and self._span.is_recording():
            self._span.set_attribute("tokenthrift.estimated_net_tokens_saved", saving.net_tokens)
            if saving.dollars is not None:
                self._span.set_attribute("tokenthrift.estimated_dollars_saved", saving.dollars)

    def _forecast(self) -> Usage:
        """What the usage should have been, where we get none."""
        plan, terms = self._plan, self._terms
        if terms.cache == "none":
            return Usage(plan.size)
        read = min(plan.read, plan.size)
        written = plan.size - read
        hour = written if terms.write > self._model.prices.write else 0
        return Usage(plan.size, 0, read, written - hour, hour)


def _recording_span() -> Any:
    # A program that traces has imported this, and others need not pay for it.
    trace = sys.modules.get("opentelemetry.trace")
    span = trace.get_current_span() if trace else None
    return span if span and span.is_recording() else None
