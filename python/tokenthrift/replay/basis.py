"""What the figures rest on: how much of them the logs gave, and how much was assumed."""

from collections import Counter
from dataclasses import dataclass, field

from tokenthrift.core.models import describe_model
from tokenthrift.core.prompt import RESULT
from tokenthrift.replay.layout import Layout
from tokenthrift.replay.logs.run import Run


@dataclass
class Basis:
    """Counts of billed calls, but for `results`. All of them add up over runs."""

    with_usage: int = 0
    with_logged_cache: int = 0
    with_time: int = 0
    with_model: int = 0
    with_estimated_output: int = 0
    after_pause: int = 0
    results: int = 0
    models: Counter[str] = field(default_factory=Counter)
    # Summed over the calls with usage, so as to give their means.
    preamble_tokens: float = 0
    token_ratios: float = 0

    def add(self, other: "Basis") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)

    def unpriced_models(self) -> list[str]:
        return [name for name in self.models if not describe_model(name).tiers]


def basis_of(run: Run, layout: Layout) -> Basis:
    calls = [call for call in layout.calls if call.is_billed]
    with_usage = sum(call.usage is not None for call in calls)
    return Basis(
        with_usage=with_usage,
        with_logged_cache=sum(call.follows_log for call in calls),
        with_time=sum(reply.at is not None and not reply.is_repeat for reply in run.replies),
        with_model=len(calls) * any(reply.model for reply in run.replies),
        with_estimated_output=sum(call.is_partial for call in calls),
        after_pause=sum(call.follows_pause for call in calls),
        results=sum(part.role == RESULT for part in layout.parts),
        models=Counter(call.name for call in calls),
        preamble_tokens=layout.sizes.preamble * with_usage,
        token_ratios=layout.sizes.ratio * with_usage,
    )
