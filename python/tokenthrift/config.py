"""One object that holds every option, and the middleware stack that it describes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal

from tokenthrift import checks
from tokenthrift.fsm import DifficultyFSM
from tokenthrift.models import Prices
from tokenthrift.monitors.early_exit import DEFAULT_EARLY_EXIT_TEXT, EarlyExit, SignalsFn
from tokenthrift.monitors.rules import Rules
from tokenthrift.state import TraceStateManager
from tokenthrift.steering.weights import PROFILES, checked_weights
from tokenthrift.token_saving.options import DEFAULTS, WordClassifier, checked_options

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.language_models import BaseChatModel

    from tokenthrift.steering.api import ReasonBlocksAPI


@dataclass(kw_only=True)
class ReasonBlocksConfig:
    """Every option of the stack. docs/steering.md explains the fields with no prefix.

    A `ts_` field is an option of `TokenSavingMiddleware`, and a `gm_` field one of
    `GeneralMonitorMiddleware`.
    """

    enable_e1: bool = True
    enable_e2: bool = True
    enable_e3: bool = True
    enable_monitor_steering: bool = True
    enable_general_monitor: bool = False
    enable_token_saving: bool = True
    enable_distillation: bool = True

    customer_id: str | None = None
    monitor_task_profile: str = "coding"
    monitor_weights: Mapping[str, float] | None = None

    gm_max_tool_calls: int = 30
    gm_cooldown: int = 8
    gm_verify_tools: Iterable[str] | None = None
    gm_submit_tools: Iterable[str] | None = None
    gm_disabled_rules: Iterable[str] = ()
    gm_limits: Mapping[str, int] | None = None

    ts_enable_early_exit: bool = True
    ts_early_exit_min_call_index: int = 40
    ts_early_exit_text: str = DEFAULT_EARLY_EXIT_TEXT
    ts_signals_fn: SignalsFn | None = None
    ts_recall_tool: bool = False
    ts_strategy: Literal["head_tail", "digest"] = DEFAULTS["strategy"]
    ts_enable_compression: bool = DEFAULTS["enable_compression"]
    ts_compress_threshold_chars: int = DEFAULTS["compress_threshold_chars"]
    ts_head_keep_chars: int = DEFAULTS["head_keep_chars"]
    ts_tail_keep_chars: int = DEFAULTS["tail_keep_chars"]
    ts_keep_recent_tool_messages: int = DEFAULTS["keep_recent_tool_messages"]
    ts_exclude_tools: Iterable[str] = DEFAULTS["exclude_tools"]
    ts_max_tool_result_chars: int = DEFAULTS["max_tool_result_chars"]
    ts_digest_strength: float = DEFAULTS["digest_strength"]
    ts_enable_perplexity_compression: bool = DEFAULTS["enable_perplexity_compression"]
    ts_perplexity_classifier: WordClassifier | None = DEFAULTS["perplexity_classifier"]
    ts_perplexity_recent_cutoff: int = DEFAULTS["perplexity_recent_cutoff"]
    ts_perplexity_mid_cutoff: int = DEFAULTS["perplexity_mid_cutoff"]
    ts_perplexity_keep_ratio_mid: float = DEFAULTS["perplexity_keep_ratio_mid"]
    ts_perplexity_keep_ratio_old: float = DEFAULTS["perplexity_keep_ratio_old"]
    ts_perplexity_window_words: int = DEFAULTS["perplexity_window_words"]
    ts_perplexity_min_content_words: int = DEFAULTS["perplexity_min_content_words"]
    ts_enable_prompt_caching: bool = DEFAULTS["enable_prompt_caching"]
    ts_prompt_caching_ttl: Literal["5m", "1h"] = DEFAULTS["prompt_caching_ttl"]
    ts_force_compression_on_auto_cache: bool = DEFAULTS["force_compression_on_auto_cache"]
    ts_prices: Mapping[str, Prices] | None = DEFAULTS["prices"]
    ts_context_window: int | None = DEFAULTS["context_window"]

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.name.startswith(("enable_", "ts_enable_", "ts_recall_")):
                checks.flag(field.name, getattr(self, field.name))
        if self.customer_id is not None:
            checks.text("customer_id", self.customer_id)
        checks.one_of("monitor_task_profile", self.monitor_task_profile, PROFILES)
        checked_weights(self.monitor_weights)
        Rules(**self.options("gm_"))
        checked_options({k: v for k, v in self.options("ts_").items() if k in DEFAULTS})
        EarlyExit(
            min_call_index=self.ts_early_exit_min_call_index,
            text=self.ts_early_exit_text,
            signals_fn=self.ts_signals_fn,
        )

    def options(self, prefix: str) -> dict[str, Any]:
        """The fields with this prefix that were changed, as one middleware's arguments."""
        return {
            field.name.removeprefix(prefix): value
            for field in fields(self)
            if field.name.startswith(prefix)
            and (value := getattr(self, field.name)) is not field.default
        }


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
        from tokenthrift.steering.middleware import ReasonBlocksMiddleware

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
        from tokenthrift.monitors.middleware import GeneralMonitorMiddleware

        stack.append(GeneralMonitorMiddleware(**config.options("gm_")))
    if config.enable_token_saving:
        from tokenthrift.token_saving.middleware import TokenSavingMiddleware

        stack.append(TokenSavingMiddleware(**config.options("ts_")))
    return stack
