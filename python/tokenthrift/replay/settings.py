"""What a replay compares, and for which model."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tokenthrift.core.models import Model, describe_model
from tokenthrift.core.options import STRATEGIES
from tokenthrift.monitors.watcher import DEFAULT_MAX_TOOL_CALLS

# One fixed default, so that a run's figures do not depend on whether its log names a model.
DEFAULT_MODEL = "claude-sonnet-4-6"
RECORDED = "recorded"


class Arm(NamedTuple):
    strategy: str  # or RECORDED
    cached: bool

    @property
    def setting(self) -> str:
        return "cached" if self.cached else "uncached"


class Settings(NamedTuple):
    model: str = DEFAULT_MODEL
    strategies: tuple[str, ...] = STRATEGIES
    options: Mapping[str, Any] = {}
    max_tool_calls: int = DEFAULT_MAX_TOOL_CALLS

    @property
    def facts(self) -> Model:
        return describe_model(self.model, self.options.get("prices"))

    @property
    def ttl(self) -> str:
        return str(self.options.get("prompt_caching_ttl", "5m"))

    @property
    def write_price(self) -> float:
        return self.facts.prices.write_for(self.ttl)

    def arms(self) -> list[Arm]:
        names = (RECORDED, *self.strategies)
        return [Arm(name, cached) for cached in (False, True) for name in names]
