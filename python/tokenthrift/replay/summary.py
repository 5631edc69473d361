"""The totals in words and rows, which the terminal and the page lay out in their own ways."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tokenthrift.replay.figures import Figures, Totals
from tokenthrift.replay.settings import RECORDED, Arm

TITLES = {True: "With a prompt cache", False: "Without a cache"}
CAVEAT = (
    "Replies are the recorded ones and the cache is simulated, so this shows what would be sent, "
    "not how a model would react. Tokens are o200k counts, without tool definitions, images or "
    "thinking. A bill is for input only, in tokens at the full price."
)
_WORTHWHILE = 0.01  # of the bill
_WINDOW_ROWS = 8
_ROLES = {"system": "system prompt", "user": "user messages", "assistant": "replies and tool calls"}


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


class Part(NamedTuple):
    """A part of the window: its share of the recorded tokens, then what each strategy leaves."""

    label: str
    shares: list[float]


def compact(number: float) -> str:
    for unit, size in (("B", 1e9), ("M", 1e6), ("K", 1e3)):
        if number >= size * 0.9995:
            return f"{float(f'{number / size:.3g}'):g}{unit}"
    return f"{number:.0f}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def change(value: float, recorded: float) -> float:
    return value / recorded - 1 if recorded else 0


def headline(totals: Totals) -> str:
    runs, calls = plural(totals.runs, "run"), plural(totals.calls, "model call")
    return f"{runs}, {calls}, priced as {totals.settings.model}"


def columns(totals: Totals, cached: bool) -> list[Figures]:
    return [totals.arms[Arm(name, cached)] for name in (RECORDED, *totals.settings.strategies)]


def comparison(totals: Totals, cached: bool) -> Iterator[Row]:
    recorded, *others = columns(totals, cached)

    def amounts(label: str, of: Callable[[Figures], float]) -> Row:
        cells = (Cell(compact(of(other)), change(of(other), of(recorded))) for other in others)
        return Row(label, [Cell(compact(of(recorded))), *cells])

    def plain(label: str, of: Callable[[Figures], str]) -> Row:
        return Row(label, [Cell(of(figures)) for figures in (recorded, *others)])

    def shown(kind: str) -> Row:
        label, quoted = f"Used {kind} still shown", recorded.quoted[kind]
        return plain(label, lambda arm: f"{arm.shown[kind] / quoted:.1%}" if quoted else "n/a")

    yield amounts("Input tokens", lambda arm: arm.tokens)
    yield amounts("Input bill", lambda arm: arm.bill)
    peak = "Peak context" + ", mean" * (totals.runs > 1)
    yield amounts(peak, lambda arm: arm.peak / totals.runs)
    yield from map(shown, ("names", "lines"))
    if cached and totals.runs > 1:
        yield plain("Worst run's bill", lambda arm: f"{arm.worst_bill:.1%}")
    if cached:
        yield plain("Batches of edits", lambda arm: f"{arm.edits:,}")
    if totals.settings.facts.thinking == "bound":
        yield plain("Thinking resets", lambda arm: f"{arm.thinking_resets:,}")


def window(totals: Totals, cached: bool) -> list[Part]:
    """What fills the window, largest first."""
    arms = columns(totals, cached)
    whole = arms[0].tokens or 1
    parts = [
        Part(_ROLES[role], [tokens / whole] * len(arms)) for role, tokens in totals.by_role.items()
    ]
    tools = [tool for tool, _ in arms[0].by_tool.most_common()]
    named = _WINDOW_ROWS - len(parts)
    groups = [(f"results of {tool}", [tool]) for tool in tools]
    if len(groups) > named:
        groups[named - 1 :] = [(f"results of {len(tools) - named + 1} others", tools[named - 1 :])]
    for label, group in groups:
        shares = [sum(arm.by_tool[tool] for tool in group) / whole for arm in arms]
        parts.append(Part(label, shares))
    return sorted(parts, key=lambda part: -part.shares[0])


def verdict(totals: Totals, cached: bool) -> str:
    recorded, *others = columns(totals, cached)
    names = totals.settings.strategies
    changes = {
        name: change(arm.bill, recorded.bill) for name, arm in zip(names, others, strict=True)
    }
    paying = [(name, -by) for name, by in changes.items() if by <= -_WORTHWHILE]
    losing = {name: f"{by:+z.1%}" for name, by in changes.items() if by > -_WORTHWHILE}
    if not paying:
        bills = " and ".join(f"{by} with {name}" for name, by in losing.items())
        return f"{TITLES[cached]}, compression would not pay: the input bill moves {bills}."
    savings = " and ".join(
        f"{name} {'' if index else 'cuts the input bill '}by {by:.1%}"
        for index, (name, by) in enumerate(sorted(paying, key=lambda saving: -saving[1]))
    )
    rest = "".join(f"; {name} would not pay ({by})" for name, by in losing.items())
    return f"{TITLES[cached]}, {savings}{rest}."


def pays(figures: Figures, recorded: Figures) -> bool:
    return change(figures.bill, recorded.bill) <= -_WORTHWHILE
