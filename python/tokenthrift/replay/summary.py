"""The totals in words and rows, which the terminal and the page lay out in their own ways."""

from collections.abc import Callable, Iterator
from functools import partial
from math import floor, log10
from typing import NamedTuple

from tokenthrift.replay.figures import Figures, Totals
from tokenthrift.replay.settings import RECORDED, Arm

TITLES = {True: "With a prompt cache", False: "Without a cache"}
_MODELS_NAMED = 2
_WINDOW_ROWS = 9
_ROLES = {
    "system": "system prompt and tools",
    "user": "user messages",
    "assistant": "replies and tool calls",
    "other": "thinking, and unlogged text",
}


class Cell(NamedTuple):
    text: str
    change: float | None = None  # against the recorded run

    @property
    def change_text(self) -> str:
        return "" if self.change is None else f"{self.change:+z.1%}"

    @property
    def tone(self) -> str:
        rounded = round(self.change or 0, 3)
        return "good" if rounded < 0 else "bad" if rounded > 0 else "muted"


class Row(NamedTuple):
    label: str
    cells: list[Cell]  # recorded, then each strategy


class Share(NamedTuple):
    """A part of the window: its share of the recorded tokens, then what each strategy leaves."""

    label: str
    shares: list[float]


def compact(number: float) -> str:
    for unit, size in (("B", 1e9), ("M", 1e6), ("K", 1e3)):
        if number >= size * 0.9995:
            return f"{float(f'{number / size:.3g}'):g}{unit}"
    return f"{number:.0f}"


def money(dollars: float, beside: float | None = None) -> str:
    """In cents, or finer if the amount that it stands beside is under a dollar."""
    return f"${dollars:,.{decimals(dollars if beside is None else beside)}f}"


def decimals(dollars: float) -> int:
    return min(2 - floor(log10(dollars)), 6) if 0 < dollars < 1 else 2


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def change(value: float, recorded: float) -> float:
    return value / recorded - 1 if recorded else 0


def headline(totals: Totals) -> str:
    runs, calls = plural(totals.runs, "run"), plural(totals.calls, "model call")
    models = [name for name, _ in totals.basis.models.most_common()]
    if len(models) > _MODELS_NAMED + 1:
        models[_MODELS_NAMED:] = [f"{len(models) - _MODELS_NAMED} other models"]
    return f"{runs}, {calls}, priced as {listed(models)}"


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def columns(totals: Totals, cached: bool) -> list[Figures]:
    return [totals.arms[Arm(name, cached)] for name in (RECORDED, *totals.settings.strategies)]


def comparison(totals: Totals, cached: bool) -> Iterator[Row]:
    recorded, *others = columns(totals, cached)

    def amounts(
        label: str, of: Callable[[Figures], float], write: Callable[[float], str] = compact
    ) -> Row:
        cells = (Cell(write(of(other)), change(of(other), of(recorded))) for other in others)
        return Row(label, [Cell(write(of(recorded))), *cells])

    def plain(label: str, of: Callable[[Figures], str]) -> Row:
        return Row(label, [Cell(of(figures)) for figures in (recorded, *others)])

    def shown(kind: str) -> Row:
        label, quoted = f"Used {kind} still shown", recorded.quoted[kind]
        return plain(label, lambda arm: f"{arm.shown[kind] / quoted:.1%}" if quoted else "n/a")

    yield amounts("Whole bill", lambda arm: arm.dollars, partial(money, beside=recorded.dollars))
    if cached:
        yield amounts("Input bill, in tokens", lambda arm: arm.bill)
    yield amounts("Input tokens", lambda arm: arm.tokens)
    peak = "Peak context" + ", mean" * (totals.runs > 1)
    yield amounts(peak, lambda arm: arm.peak / totals.runs)
    yield from map(shown, ("names", "lines"))
    if cached and totals.runs > 1:
        yield plain("Worst run's input bill", lambda arm: f"{arm.worst_bill:.1%}")
    if cached:
        yield plain("Batches of edits", lambda arm: f"{arm.edits:,}")
    if any(arm.folds for arm in others):
        yield plain("Folds", lambda arm: f"{arm.folds:,}")
    if any(arm.thinking_resets for arm in others):
        yield plain("Thinking resets", lambda arm: f"{arm.thinking_resets:,}")


def window(totals: Totals, cached: bool) -> list[Share]:
    """What fills the window, largest first."""
    arms = columns(totals, cached)
    whole = arms[0].tokens or 1
    left = [_outside_results(totals, arm) for arm in arms]
    parts = [Share(_ROLES[role], [one[role] / whole for one in left]) for role in totals.by_role]
    tools = [tool for tool, _ in arms[0].by_tool.most_common()]
    named = _WINDOW_ROWS - len(parts)
    groups = [(f"results of {tool}", [tool]) for tool in tools]
    if len(groups) > named:
        groups[named - 1 :] = [(f"results of {len(tools) - named + 1} others", tools[named - 1 :])]
    for label, group in groups:
        shares = [sum(arm.by_tool[tool] for tool in group) / whole for arm in arms]
        parts.append(Share(label, shares))
    return sorted(parts, key=lambda part: -part.shares[0])


def _outside_results(totals: Totals, arm: Figures) -> dict[str, int]:
    """Beside results, an arm leaves out only thinking and, where it folds, replies."""
    left = totals.by_role.copy()
    saved = max(left.total() + arm.by_tool.total() - arm.tokens, 0)
    thinking = min(saved, left["other"])
    left.subtract({"other": thinking, "assistant": min(saved - thinking, left["assistant"])})
    return left
