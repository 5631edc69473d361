"""Steering, patterns, model routing and run metrics for LangChain agents."""

import weakref
from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from types import TracebackType
from typing import Any, NamedTuple, Self, TypeVar
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langgraph.config import get_config

from tokenthrift._core import step_difficulty
from tokenthrift.adapters.langchain.base import PipelineMiddleware, Started
from tokenthrift.core import checks
from tokenthrift.core.models import describe_model
from tokenthrift.core.pipeline import Pipeline
from tokenthrift.core.prices import Prices
from tokenthrift.core.record import Record
from tokenthrift.formats.langchain_request import (
    WATCHED_REQUESTS,
    Request,
    model_name,
    uses_llm_cache,
)
from tokenthrift.fsm import DifficultyFSM, FSMState
from tokenthrift.monitors.rules import Rules
from tokenthrift.state import TraceStateManager
from tokenthrift.steering.api import ReasonBlocksAPI
from tokenthrift.steering.config import ReasonBlocksConfig
from tokenthrift.steering.experiments import Assignment
from tokenthrift.steering.metrics import RunMetrics
from tokenthrift.steering.policy import Steering, SteeringStats
from tokenthrift.steering.progress import Progress
from tokenthrift.steering.routing import routed_models
from tokenthrift.steering.runs import Run
from tokenthrift.steering.weights import weights_for

Answer = TypeVar("Answer")

# Without the general monitor's options the agent's budget is unknown, so a long run is assumed.
_UNKNOWN_BUDGET = 250


class _Step(NamedTuple):
    """One call of a run, as it was routed."""

    request: Request
    run: Run
    prices: Prices
    state: FSMState
    scores: list[float]


class ReasonBlocksMiddleware(PipelineMiddleware):
    """Made by `ReasonBlocks.middleware`, `.ab_middleware` or `build_middleware`."""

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
        fsm = fsm or DifficultyFSM()
        new_progress = partial(Progress, rules.new_watcher, self._score_fn, fsm, weights)
        self._steering = Steering(config, self.api, self.stats, new_progress, self.arm != "off")
        self._pipeline = Pipeline([self._steering], self.stats)
        labels = dict(run_metadata or {}) if config.enable_distillation else None
        self._run_metrics = RunMetrics(self.api, config.customer_id, assignment, labels)
        self._save_when_gone()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._save_when_gone()

    def _save_when_gone(self) -> None:
        """A run that ends without a last reply, as at a recursion limit, still counts."""
        weakref.finalize(self, self._run_metrics.save_all)

    def _consult(self, request: Request, question: Callable[[Progress], Answer]) -> Answer:
        messages = WATCHED_REQUESTS.read(request).messages
        return self._pipeline.consult(WATCHED_REQUESTS, messages, self._steering, question)

    def _may_block(self, request: Request) -> bool:
        is_users = self._score_fn is not step_difficulty
        return is_users or self._consult(request, self._steering.may_block)

    def _start(self, request: Request) -> Started:
        step = self._pipeline.boundary.guarded(self._consult, request, partial(self._step, request))
        if step is None:
            return Started(self._pipeline.pass_through(WATCHED_REQUESTS, request))
        call = self._pipeline.prepare(WATCHED_REQUESTS, step.request)
        return Started(call, partial(self._end_step, step))

    def _step(self, request: Request, progress: Progress) -> _Step:
        config, steers = self._config, self._steering.steers
        if steers and (routed := self._routes.get(progress.state)):
            request = request.override(model=routed)
            self.stats.add(routed_calls=1)
        model = model_name(request)
        prices = describe_model(model, config.ts_prices).prices
        run = self._run_of(request, progress, prices)
        run.models.add(model)
        run.is_saved = False
        trajectory = progress.watcher.trajectory
        if steers and config.enable_distillation and config.customer_id is not None:
            run.note(trajectory.lessons(), still_failing=trajectory.last_failure(1))
        return _Step(request, run, prices, progress.state, progress.scores)

    def _run_of(self, request: Request, progress: Progress, prices: Prices) -> Run:
        given = get_config().get("configurable", {})
        # A state manager's id comes last, as it is most often made up.
        names = (given.get("run_id"), self._given_name, given.get("thread_id"), self.run_id)
        # LangGraph's name for the first call is unique, and the same if that call is retried.
        call = given.get("checkpoint_ns") or uuid4().hex
        previous, current = _call_ids(request, is_first=not progress.usages)
        key = self._run_metrics.key_of(progress.run_key, call, previous, current)
        known_as = [str(name) for name in names if name not in (None, "")]
        return self._run_metrics.run(key, known_as, progress.usages, prices, progress.began)

    def _end_step(self, step: _Step, record: Record, reply: AIMessage) -> None:
        request, run, totals = step.request, step.run, step.run.totals
        record.run, record.began = ("", None) if uses_llm_cache(request) else (run.key, run.began)
        totals.add(WATCHED_REQUESTS.usage(reply), step.prices)
        run.is_saved = False
        self.state_manager.show(step.state, step.scores, totals.input_tokens + totals.output_tokens)
        if _may_end_run(request, reply):
            self._run_metrics.save(run)

    def flush_session(self, *, outcome_status: str = "unknown", run_id: str | None = None) -> None:
        """Ends a run with "success" or "failure". It does not wait for the store."""
        outcomes = ("success", "failure", "unknown")
        self._conclude(checks.one_of("outcome_status", outcome_status, outcomes), "", run_id)

    def mark_failure(self, *, reason: str = "failure", run_id: str | None = None) -> None:
        self._conclude("failure", reason, run_id)

    def _conclude(self, outcome: str, reason: str, run_id: str | None) -> None:
        metrics = self._run_metrics
        to_all = self._serves_one_run or outcome == "unknown"
        runs = metrics.find(run_id, all_are_one=to_all)
        for run in runs or [metrics.elsewhere(run_id or self._given_name, self.run_id)]:
            if outcome != "unknown":
                run.outcome, run.reason, run.is_saved = outcome, reason, False
            metrics.save(run)

    def close(self, timeout: float = 1.0) -> None:
        """Records the unfinished runs, and waits briefly. Writes go on in the background."""
        self._run_metrics.save_all()
        self.api.close(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        is_open = self._serves_one_run and not self._run_metrics.is_decided()
        if is_open and kind and issubclass(kind, Exception):
            self.mark_failure(reason=kind.__name__)
        self._run_metrics.save_all()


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
