"""What a replay compares, and what it assumes where a log is silent."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tokenthrift.core.models import Model, describe_model
from tokenthrift.core.options import STRATEGIES

DEFAULT_MODEL = "claude-sonnet-4-6"
RECORDED = "recorded"


class Arm(NamedTuple):
    strategy: str  # or RECORDED
    cached: bool

    @property
    def setting(self) -> str:
        return "cached" if self.cached else "uncached"


class Settings(NamedTuple):
    model: str | None = None  # in the place of the logs' own
    strategies: tuple[str, ...] = STRATEGIES
    options: Mapping[str, Any] = {}
    preamble: int = 0  # the tokens that a log with no usage leaves out of each request
    max_tool_calls: int | None = None  # the monitor's budget, or None to leave the monitor out
    is_brief: bool = False  # a run whose log shows its cache is not also played without one

    def facts(self, name: str) -> Model:
        """A model with no listed price gets the default model's prices for input and output."""
        model = describe_model(name, self.options.get("prices"))
        if model.tiers:
            return model
        return model._replace(tiers=describe_model(DEFAULT_MODEL).tiers)

    def arms(self) -> list[Arm]:
        names = (RECORDED, *self.strategies)
        return [Arm(name, cached) for cached in (False, True) for name in names]
