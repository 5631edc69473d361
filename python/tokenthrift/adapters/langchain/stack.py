"""The middleware stack that a config describes."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from tokenthrift.fsm import DifficultyFSM
from tokenthrift.state import TraceStateManager
from tokenthrift.steering.config import ReasonBlocksConfig

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.language_models import BaseChatModel

    from tokenthrift.steering.api import ReasonBlocksAPI


def build_middleware(
    config: ReasonBlocksConfig,
    api: "ReasonBlocksAPI | None" = None,
    *,
    score_fn: Callable[[str], float] | None = None,
    fsm: DifficultyFSM | None = None,
    state_manager: TraceStateManager | None = None,
    model_routing: "Mapping[str, str | BaseChatModel] | None" = None,
    run_id: str = "",
    run_metadata: Mapping[str, Any] | None = None,
) -> "list[AgentMiddleware[Any, Any]]":
    """Steering, the general monitor and token saving, in that order, each if it has work to do.

    The stack may serve many runs, also at once.
    """
    if not isinstance(config, ReasonBlocksConfig):
        raise TypeError(f"config must be a ReasonBlocksConfig, not {config!r:.80}")
    stack: list[AgentMiddleware[Any, Any]] = []
    has_patterns = config.enable_e1 or config.enable_e2 or config.enable_e3
    watches = config.enable_monitor_steering or config.enable_distillation
    if has_patterns or watches or model_routing or state_manager or run_id:
        from tokenthrift.adapters.langchain.steering import ReasonBlocksMiddleware

        stack.append(
            ReasonBlocksMiddleware(
                config,
                api,
                score_fn=score_fn,
                fsm=fsm,
                state_manager=state_manager,
                model_routing=model_routing,
                run_id=run_id,
                run_metadata=run_metadata,
            )
        )
    if config.enable_general_monitor:
        from tokenthrift.adapters.langchain.monitor import GeneralMonitorMiddleware

        stack.append(GeneralMonitorMiddleware(**config.options("gm_")))
    if config.enable_token_saving:
        from tokenthrift.adapters.langchain.token_saving import TokenSavingMiddleware

        stack.append(TokenSavingMiddleware(**config.options("ts_")))
    return stack
