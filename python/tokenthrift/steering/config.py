"""One object that holds every option of the stack."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, make_dataclass
from typing import Any

from tokenthrift.core import checks
from tokenthrift.core.options import MiddlewareOptions
from tokenthrift.monitors.rules import Rules
from tokenthrift.steering.weights import PROFILES, checked_weights

_TokenSavingFields: Any = make_dataclass(
    "_TokenSavingFields",
    [(f"ts_{one.name}", one.type, field(default=one.default)) for one in fields(MiddlewareOptions)],
    kw_only=True,
)


@dataclass(kw_only=True)
class ReasonBlocksConfig(_TokenSavingFields):  # type: ignore[misc]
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

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name.startswith("enable_"):
                checks.flag(name, value)
            elif isinstance(value, Iterator):  # checking it would use it up
                setattr(self, name, tuple(value))
        if self.customer_id is not None:
            checks.text("customer_id", self.customer_id)
        checks.one_of("monitor_task_profile", self.monitor_task_profile, PROFILES)
        checked_weights(self.monitor_weights)
        Rules(**self.options("gm_"))
        MiddlewareOptions(**self.options("ts_"))

    def options(self, prefix: str) -> dict[str, Any]:
        """The fields with this prefix, as one middleware's arguments."""
        names = (one.name for one in fields(self) if one.name.startswith(prefix))
        return {name.removeprefix(prefix): getattr(self, name) for name in names}
