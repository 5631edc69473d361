"""How hard a run is going, from the scores of its steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from tokenthrift.core import checks


class FSMState(StrEnum):
    INIT = "INIT"
    FAST = "FAST"
    NORMAL = "NORMAL"
    SLOW = "SLOW"
    SKIP = "SKIP"


@dataclass(frozen=True)
class DifficultyFSM:
    """The rules of the state machine. It holds no state, so many runs may share it."""

    fast_threshold: float = 0.2
    slow_threshold: float = 0.6
    skip_threshold: float = 0.85
    hysteresis_margin: float = 0.1
    fast_window: int = 6
    slow_window: int = 5
    skip_window: int = 35

    def __post_init__(self) -> None:
        fast = checks.number("fast_threshold", self.fast_threshold, most=1)
        checks.number("slow_threshold", self.slow_threshold, least=fast, most=1)
        checks.number("skip_threshold", self.skip_threshold, most=1)
        checks.number("hysteresis_margin", self.hysteresis_margin, most=1)
        for name in ("fast_window", "slow_window", "skip_window"):
            checks.whole_number(name, getattr(self, name), least=1)

    def transition(self, current: FSMState, score: float, history: Sequence[float]) -> FSMState:
        """The state after a step. `history` is the run's scores, ending with `score`."""

        def lowest(window: int) -> float:
            return min(history[-window:]) if len(history) >= window else 0

        margin = self.hysteresis_margin
        match current:
            case FSMState.NORMAL:
                window = history[-self.fast_window :]
                if len(window) == self.fast_window and max(window) < self.fast_threshold:
                    return FSMState.FAST
                if lowest(self.slow_window) > self.slow_threshold:
                    return FSMState.SLOW
            case FSMState.FAST if score <= self.fast_threshold + margin:
                return FSMState.FAST
            case FSMState.SLOW | FSMState.SKIP if score >= self.slow_threshold - margin:
                stays = current == FSMState.SKIP and score >= self.skip_threshold - margin
                enters = lowest(self.skip_window) > self.skip_threshold
                return FSMState.SKIP if stays or enters else FSMState.SLOW
        return FSMState.NORMAL
