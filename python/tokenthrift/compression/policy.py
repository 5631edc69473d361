"""Compression as a policy of the pipeline."""

from tokenthrift._core import Plan
from tokenthrift.compression.breakpoints import Breakpoints
from tokenthrift.compression.keeping import Keeping
from tokenthrift.compression.planning import Planning, record_plan
from tokenthrift.compression.report import Report
from tokenthrift.compression.settings import settings_of
from tokenthrift.compression.stats import TokenSavingStats
from tokenthrift.compression.terms import Outlook, Terms, terms_of
from tokenthrift.core.format import Refusal
from tokenthrift.core.models import describe_model
from tokenthrift.core.options import Options
from tokenthrift.core.policy import Decision, Reading
from tokenthrift.core.prompt import Entry, Prompt

_LONG_MESSAGES_WITHOUT_RESULTS = 8
_REMOTE = (
    "The provider holds this conversation (`previous_response_id`, `conversation` or a thread), so "
    "old results are not sent and nothing can be saved on them. To save, send the whole history."
)
_UNNAMED = (
    "This history holds Claude's thinking, and it depends on the model whether an edit would get "
    "it refused. So it is left as it is. To have it shortened, name the model, as in "
    "Compressor(model='claude-sonnet-4-6')."
)
_NO_RESULTS = (
    "This history has no tool results, so nothing is shortened. If tool output comes in user "
    "messages, mark those with the option `is_tool_output`."
)


class Compression:
    def __init__(
        self,
        options: Options,
        stats: TokenSavingStats,
        outlook: Outlook = Outlook(),
        *,
        has_recall: bool = False,
    ) -> None:
        self._options, self._stats, self._outlook = options, stats, outlook
        self._settings = settings_of(options)
        self._keeping = Keeping(options, has_recall)

    @property
    def may_block(self) -> bool:
        """Whether a decision may wait on a classifier."""
        return bool(self._settings.tiers and self._settings.tiers.is_graded)

    def new_state(self) -> Planning:
        return Planning(self._options, self._settings)

    def read(self, state: Planning, entries: list[Entry]) -> None:
        self._keeping.apply(entries)
        state.read(entries)

    def bytes_held(self, state: Planning) -> int:
        return state.bytes

    def decide(self, state: Planning, reading: Reading, decision: Decision) -> None:
        options, prompt, provider = self._options, reading.prompt, state.provider
        model = describe_model(prompt.model, options.prices)
        if model.cache == "unknown":
            model = model._replace(cache=prompt.cache)
        refusals = {refusal.cause: refusal for refusal in reading.refusals}
        markers, too_long = prompt.markers, refusals.get("too long")
        if provider.refused_marker or "markers" in refusals or model.cache == "automatic":
            markers = markers._replace(are_allowed=False)
        wished_ttl = options.prompt_caching_ttl if options.enable_prompt_caching else None
        reported = provider.caches.get(model.cache) or provider.caches.get("unknown")
        breakpoints = Breakpoints(markers, reading.markers, reported, wished_ttl)
        limit = (too_long and _limit_for_prompt(too_long, prompt)) or provider.limit
        terms = terms_of(options, self._outlook, model, prompt, breakpoints, provider, limit)

        def entries_from(start: int) -> list[Entry]:
            entries = reading.entries_from(start)
            self._keeping.apply(entries)
            return entries

        refused_at = (too_long.size or 0) if too_long else None
        plan = state.make_plan(terms, entries_from, prompt.preamble.key, reading.now, refused_at)
        if state.counts:
            self._stats.add(**state.counts)
            state.counts.clear()
        self._tell(state, terms, plan, reading)
        self._patch(state, plan, breakpoints, decision)
        decision.patch.asks_to_drop_thinking = (
            plan.has_unvouched and terms.thinking == "bound" and not self._outlook.sees_replies
        )
        record = record_plan(plan, reading.now, decision.record)
        record.masks = dict(state.new_masks)
        record.unmarked = "markers" in refusals
        if too_long:
            record.limit = _limit_for_prompt(too_long, prompt) or plan.limit
        decision.on_reply.append(Report(self._stats, model, terms, plan))

    @staticmethod
    def _patch(state: Planning, plan: Plan, breakpoints: Breakpoints, decision: Decision) -> None:
        edits, entry = state.edits, plan.breakpoint
        patch = decision.patch = edits.patch()
        decision.moves_blocks = edits.moves_blocks
        if entry is not None and (ttl := breakpoints.lifetime_at(edits.position(entry))):
            patch.mark = edits.mark(entry, ttl)
        patch.preamble_ttl = breakpoints.own_ttl
        patch.end_ttl = None if plan.holds_back and patch.mark else breakpoints.own_ttl

    def _tell(self, state: Planning, terms: Terms, plan: Plan, reading: Reading) -> None:
        """Says once where nothing can be saved, and what to do about it."""
        if not self._settings.is_on:
            return
        provider, give = state.provider, reading.notices.give
        if terms.cache == "remote":
            give(_REMOTE)
        elif plan.overflows:
            give(
                f"A request does not fit the window of {terms.window:,.0f} tokens, and cannot be "
                "made to: the system prompt, the tools, the user's messages, instructions, kept "
                "results and the latest step are larger than that. Raise `context_window`, or "
                "shorten those."
            )
        if terms.thinking == "unknown":
            give(_UNNAMED)
        if not provider.results and provider.long_user_messages >= _LONG_MESSAGES_WITHOUT_RESULTS:
            give(_NO_RESULTS)


def _limit_for_prompt(refusal: Refusal, prompt: Prompt) -> int | None:
    if refusal.limit and refusal.counts_output:
        return max(refusal.limit - prompt.max_output, refusal.limit // 8)
    return refusal.limit
