"""Steering, patterns, model routing and run metrics for LangChain agents."""

import weakref
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from types import TracebackType
from typing import Any, NamedTuple, Self
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langgraph.config import get_config

from tokenthrift import checks
from tokenthrift._core import step_difficulty
from tokenthrift.config import ReasonBlocksConfig
from tokenthrift.formats.memo import TranscriptMemo
from tokenthrift.fsm import DifficultyFSM, FSMState
from tokenthrift.hints import Hint, pending_hints
from tokenthrift.hooks import (
    Decision,
    Request,
    RequestMiddleware,
    changed,
    received_messages,
    uses_llm_cache,
    with_hints,
)
from tokenthrift.models import Prices, describe_model
from tokenthrift.monitors.rules import Rules
from tokenthrift.state import TraceStateManager
from tokenthrift.stats import Stats
from tokenthrift.steering.api import ReasonBlocksAPI
from tokenthrift.steering.experiments import Assignment
from tokenthrift.steering.ledger import Ledger
from tokenthrift.steering.policy import hint_for, needs_of, standing_rules
from tokenthrift.steering.progress import Progress
from tokenthrift.steering.routing import routed_models
from tokenthrift.steering.runs import Run
from tokenthrift.steering.weights import weights_for

# Without the general monitor's options the agent's budget is unknown, so a long run is assumed.
_UNKNOWN_BUDGET = 250


@dataclass
class SteeringStats(Stats):
    hints: int = 0
    by_rule: dict[str, int] = field(default_factory=dict)
    routed_calls: int = 0


class _Call(NamedTuple):
    run: Run
    prices: Prices
    hint: Hint | None
    state: FSMState
    scores: list[float]


class ReasonBlocksMiddleware(RequestMiddleware):
    """Made by `ReasonBlocks.middleware`, `.ab_middleware` or `build_middleware`."""

    stats: SteeringStats

    def __init__(
        self,
        config: ReasonBlocksConfig | None = None,
        api: ReasonBlocksAPI | None = None,
        *,
        score_fn: Callable[[str], float] | None = None,
        fsm: DifficultyFSM | None = None,
        state_manager: TraceStateManager | None = None,
        model_routing: Mapping[str, str | BaseChatModel] | None = None,
        run_id: str = "",
        run_metadata: Mapping[str, Any] | None = None,
        assignment: Assignment | None = None,
        serves_one_run: bool = False,
    ) -> None:
        for name, given, kind in (
            ("api", api, ReasonBlocksAPI),
            ("fsm", fsm, DifficultyFSM),
            ("state_manager", state_manager, TraceStateManager),
            ("run_id", run_id, str),
            ("run_metadata", run_metadata, Mapping),
        ):
            if given is not None and not isinstance(given, kind):
                raise TypeError(f"{name} must be a {kind.__name__}, not {given!r:.80}")
        self._config = config = copy(config) or ReasonBlocksConfig()
        self.api = api or ReasonBlocksAPI()
        self.arm = assignment.arm if assignment else ""
        self.state_manager = state_manager or TraceStateManager()
        self.run_id = run_id or (state_manager.trace_id if state_manager else "")
        self._given_name = run_id
        self.stats = SteeringStats()
        self._serves_one_run = serves_one_run
        self._routes = routed_models(model_routing)
        self._score_fn = checks.callable_or_none("score_fn", score_fn) or step_difficulty
        if config.enable_general_monitor:
            rules = Rules(**config.options("gm_"))
        else:
            rules = Rules(max_tool_calls=_UNKNOWN_BUDGET)
        weights = weights_for(config.monitor_task_profile, config.monitor_weights)
        self._memo = TranscriptMemo(
            partial(Progress, rules.new_watcher, self._score_fn, fsm or DifficultyFSM(), weights)
        )
        labels = dict(run_metadata or {}) if config.enable_distillation else None
        self._ledger = Ledger(self.api, config.customer_id, assignment, labels)
        self._save_when_gone()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._save_when_gone()

    def _save_when_gone(self) -> None:
        """A run that ends without a last reply, as at a recursion limit, still counts."""
        weakref.finalize(self, self._ledger.save_all)

    def may_block(self, request: Request) -> bool:
        if self._score_fn is not step_difficulty:
            return True
        transcript = self._memo.take(received_messages(request))
        transcript.state.read(transcript.unread())
        needs = needs_of(transcript.state, self._config)
        self._memo.keep(transcript)
        wants_rules = needs.starts_run or needs.lacks_rules
        loads = wants_rules and not self.api.library.is_ready(self._config.customer_id)
        return loads or needs.lesson or needs.family_guidance

    def decide(self, request: Request) -> Decision:
        transcript = self._memo.take(received_messages(request))
        progress, steers = transcript.state, self.arm != "off"
        progress.read(transcript.unread())
        hint = self.guarded(self._hint, progress, request) if steers else None
        if steers and (routed := self._routes.get(progress.state)):
            request = changed(request, model=routed)
            self.stats.add(routed_calls=1)
        model = _name_of(request.model)
        prices = describe_model(model, self._config.ts_prices).prices
        run = self._run_of(request, progress, prices)
        run.models.add(model)
        run.is_saved = False
        trajectory = progress.watcher.trajectory
        if steers and self._config.enable_distillation and self._config.customer_id is not None:
            run.note(trajectory.lessons(), still_failing=trajectory.last_failure(1))
        call = _Call(run, prices, hint, progress.state, progress.scores)
        record: dict[str, Any] = {"run": "", "tool_calls": trajectory.tool_calls}
        if not uses_llm_cache(request):
            record |= {"run": run.key, "began": run.began}
        if steered := progress.steered + bool(hint and hint.rule != "e3"):
            record["steered"] = steered
        decision = Decision(request, record, call)
        has_hints = steers and bool(hint or progress.watcher.given)
        self._memo.keep(transcript)
        return with_hints(decision, [hint] if hint else []) if has_hints else decision

    def _hint(self, progress: Progress, request: Request) -> Hint | None:
        needs = needs_of(progress, self._config)
        if not any(needs) or pending_hints(request.messages):
            return None
        config, library, hint = self._config, self.api.library, None
        if not (needs.starts_run or needs.lacks_rules):
            return hint_for(needs, progress, config, library)
        if config.enable_e3:
            hint = standing_rules(progress, library, config.customer_id)
        if config.enable_e1:
            library.warm(config.customer_id)
        return hint

    def _run_of(self, request: Request, progress: Progress, prices: Prices) -> Run:
        given = get_config().get("configurable", {})
        # A state manager's id comes last, as it is most often made up.
        names = (given.get("run_id"), self._given_name, given.get("thread_id"), self.run_id)
        # LangGraph's name for the first call is unique, and the same if that call is retried.
        call = given.get("checkpoint_ns") or uuid4().hex
        previous, current = _call_ids(request, is_first=not progress.usages)
        key = self._ledger.key_of(progress.run_key, call, previous, current)
        known_as = [str(name) for name in names if name not in (None, "")]
        return self._ledger.run(key, known_as, progress.usages, prices, progress.began)

    def observe(self, decision: Decision, reply: AIMessage) -> None:
        run, prices, hint, state, scores = decision.notes
        run.totals.add(reply.usage_metadata, prices)
        run.is_saved = False
        self.state_manager.show(state, scores, run.totals.input_tokens + run.totals.output_tokens)
        if hint:
            self.stats.add(hints=1)
            self.stats.tally(self.stats.by_rule, hint.rule)
        if _may_end_run(decision.request, reply):
            self._ledger.save(run)

    def flush_session(self, *, outcome_status: str = "unknown", run_id: str | None = None) -> None:
        """Ends a run with "success" or "failure". It does not wait for the store."""
        outcomes = ("success", "failure", "unknown")
        self._conclude(checks.one_of("outcome_status", outcome_status, outcomes), "", run_id)

    def mark_failure(self, *, reason: str = "failure", run_id: str | None = None) -> None:
        self._conclude("failure", reason, run_id)

    def _conclude(self, outcome: str, reason: str, run_id: str | None) -> None:
        ledger = self._ledger
        to_all = self._serves_one_run or outcome == "unknown"
        runs = ledger.find(run_id, all_are_one=to_all)
        for run in runs or [ledger.elsewhere(run_id or self._given_name, self.run_id)]:
            if outcome != "unknown":
                run.outcome, run.reason, run.is_saved = outcome, reason, False
            ledger.save(run)

    def close(self, timeout: float = 1.0) -> None:
        """Records the unfinished runs, and waits briefly. Writes go on in the background."""
        self._ledger.save_all()
        self.api.close(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        is_open = self._serves_one_run and not self._ledger.is_decided()
        if is_open and kind and issubclass(kind, Exception):
            self.mark_failure(reason=kind.__name__)
        self._ledger.save_all()


def _call_ids(request: Request, *, is_first: bool) -> tuple[str | None, str | None]:
    """The ids of the saved messages that the run's previous call and this one came after."""
    saved = request.state.get("messages") or request.messages
    replies = (n for n in range(len(saved) - 1, 0, -1) if saved[n].type == "ai")
    reply = None if is_first else next(replies, None)
    return saved[reply - 1].id if reply else None, saved[-1].id if saved else None


def _may_end_run(request: Request, reply: AIMessage) -> bool:
    """Whether it calls no tool, only tools that return directly, or the one that is its answer."""
    if not reply.tool_calls:
        return True
    tools = {getattr(tool, "name", None): tool for tool in request.tools}
    called = [tools.get(call["name"]) for call in reply.tool_calls]
    if request.response_format is not None and any(tool is None for tool in called):
        return True
    return all(getattr(tool, "return_direct", False) for tool in called)


def _name_of(model: object) -> str:
    names = (getattr(model, attribute, None) for attribute in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str)), "")
