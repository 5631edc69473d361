"""Makes the steering middleware for one run at a time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypedDict, Unpack
from uuid import uuid4

from tokenthrift._core import step_difficulty
from tokenthrift.config import ReasonBlocksConfig
from tokenthrift.core import checks
from tokenthrift.fsm import DifficultyFSM
from tokenthrift.state import TraceStateManager
from tokenthrift.steering.api import ReasonBlocksAPI
from tokenthrift.steering.experiments import Assignment, assign_arm
from tokenthrift.steering.routing import routed_models

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel

    from tokenthrift.adapters.langchain.steering import ReasonBlocksMiddleware
    from tokenthrift.store import Location

__all__ = ["ReasonBlocks", "ReasonBlocksAPI"]


class RunOptions(TypedDict, total=False):
    """`customer_id`, or else `org_id`, is the scope of patterns. The rest label the run."""

    run_id: str | None
    customer_id: str | None
    org_id: str
    agent_name: str
    task: str
    model: str
    framework: str
    codebase_id: str
    project_id: str
    metadata: Mapping[str, Any] | None


class ReasonBlocks:
    """Holds what many runs share. `api_key` is accepted and never used."""

    def __init__(
        self,
        api_key: str | None = None,
        *,
        store: "Location" = None,
        token_budget: int | None = None,
        fsm_thresholds: Mapping[str, Any] | None = None,
        model_routing: "Mapping[str, str | BaseChatModel] | None" = None,
        e_traces_enabled: bool = True,
        task_profile: str = "coding",
        enable_distillation: bool = True,
        embeddings: "Embeddings | None" = None,
        distillation_model: "BaseChatModel | None" = None,
    ) -> None:
        self.api = ReasonBlocksAPI(
            store=store, embeddings=embeddings, distillation_model=distillation_model
        )
        patterns = checks.flag("e_traces_enabled", e_traces_enabled)
        self._config = ReasonBlocksConfig(
            enable_e1=patterns,
            enable_e2=patterns,
            enable_e3=patterns,
            enable_distillation=checks.flag("enable_distillation", enable_distillation)
            and patterns,
            monitor_task_profile=task_profile,
        )
        self._token_budget = TraceStateManager(token_budget=token_budget).token_budget
        self._fsm = DifficultyFSM(**(fsm_thresholds or {}))
        self._routes = routed_models(model_routing)

    score_step = staticmethod(step_difficulty)

    def middleware(self, **options: Unpack[RunOptions]) -> "ReasonBlocksMiddleware":
        """The handle for one run."""
        return self._handle(None, options)

    def ab_middleware(
        self,
        *,
        experiment_id: str,
        unit_id: object = None,
        on_fraction: float = 0.5,
        **options: Unpack[RunOptions],
    ) -> "ReasonBlocksMiddleware":
        """The handle for one run of an experiment. On the "off" arm it only measures."""
        unit = str((options.get("run_id") or uuid4()) if unit_id is None else unit_id)
        arm = assign_arm(experiment_id, unit, on_fraction=on_fraction)
        return self._handle(Assignment(experiment_id, unit, arm, float(on_fraction)), options)

    def _handle(
        self, assignment: Assignment | None, options: RunOptions
    ) -> "ReasonBlocksMiddleware":
        from tokenthrift.adapters.langchain.steering import ReasonBlocksMiddleware

        for name in options:
            checks.one_of("each option of a run", name, RunOptions.__annotations__)
        labels: dict[str, Any] = dict(options)
        run_id, metadata = labels.pop("run_id", None), labels.pop("metadata", None)
        customer, org = labels.pop("customer_id", None), labels.pop("org_id", "default")
        if org != "default":
            if customer not in (None, org):
                raise ValueError("org_id and customer_id both name the scope of patterns; give one")
            customer = checks.text("org_id", org)
        return ReasonBlocksMiddleware(
            replace(self._config, customer_id=customer),
            self.api,
            fsm=self._fsm,
            state_manager=TraceStateManager(run_id or None, self._token_budget),
            model_routing=self._routes,
            run_id=run_id or "",
            run_metadata={**(metadata or {}), **labels},
            assignment=assignment,
            serves_one_run=True,
        )
