"""A window on a run in progress."""

from collections.abc import Sequence
from uuid import uuid4

from tokenthrift.core import checks
from tokenthrift.fsm import FSMState


class TraceStateManager:
    """Shows the run that made the latest model call.

    The middleware writes to it and decides nothing from it, so runs that share one cannot
    affect each other.
    """

    def __init__(self, trace_id: str | None = None, token_budget: int | None = None) -> None:
        self.trace_id = uuid4().hex if trace_id is None else checks.text("trace_id", trace_id)
        if token_budget is not None:
            checks.whole_number("token_budget", token_budget, least=1)
        self.token_budget = token_budget
        self.show(FSMState.INIT, (), 0)

    def show(self, state: FSMState, scores: Sequence[float], tokens: int) -> None:
        self.current_state, self._scores, self.total_tokens = state, scores, tokens

    def get_difficulty_history(self, n: int | None = None) -> list[float]:
        """The scores of the last `n` steps, or of all."""
        scores = list(self._scores)
        return scores if n is None else scores[max(0, len(scores) - n) :]

    def get_budget_used(self) -> float:
        """The share of `token_budget` that is spent, up to 1; 0 with no budget."""
        return min(1.0, self.total_tokens / self.token_budget) if self.token_budget else 0.0
