"""The figures of one run, and their sums over many."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from tokenthrift.core.options import AUTOMATED
from tokenthrift.formats import read_entries
from tokenthrift.monitors import replay_hints
from tokenthrift.replay.logs.draft import Run
from tokenthrift.replay.player import Player, Trace
from tokenthrift.replay.quotes import Quote, find_quotes, was_shown
from tokenthrift.replay.settings import RECORDED, Arm, Settings

PLACES_KEPT = 3


class Firing(NamedTuple):
    call: int  # from 1: the hint would come before this call
    rule: str
    text: str


@dataclass
class Figures:
    """One arm's figures. All of them add up over runs but `worst_bill`."""

    tokens: int = 0
    bill: float = 0
    peak: int = 0
    edits: int = 0
    thinking_resets: int = 0
    quoted: Counter[str] = field(default_factory=Counter)  # by kind of quote
    shown: Counter[str] = field(default_factory=Counter)
    by_tool: Counter[str] = field(default_factory=Counter)  # its results' tokens over all calls
    worst_bill: float = 0  # of a run, as a share of its recorded bill

    def add(self, other: "Figures") -> None:
        for name, value in vars(other).items():
            mine = getattr(self, name)
            if isinstance(mine, Counter):
                mine.update(value)
            else:
                setattr(self, name, max(mine, value) if name == "worst_bill" else mine + value)


class Detail(NamedTuple):
    """What only the page needs."""

    run: Run
    traces: dict[Arm, Trace]


class RunReport(NamedTuple):
    name: str
    calls: int
    arms: dict[Arm, Figures]
    by_role: Counter[str]  # the tokens outside results, over all calls
    firings: list[Firing]
    detail: Detail | None


def measure(run: Run, settings: Settings, keep_detail: bool = False) -> RunReport:
    player, quotes = Player(run, settings), find_quotes(run)
    blocks = (block for message in run.messages for block in message["content"])
    tools = {block["id"]: block["name"] for block in blocks if block["type"] == "tool_use"}
    # The recorded requests are the same with and without a cache, and are played once.
    cached = player.play(Arm(RECORDED, True))
    recorded = {True: cached, False: cached._replace(bills=list(map(float, cached.tokens)))}
    traces = {
        arm: recorded[arm.cached] if arm.strategy == RECORDED else player.play(arm)
        for arm in settings.arms()
    }
    arms = {arm: _figures(trace, quotes, tools) for arm, trace in traces.items()}
    for arm, figures in arms.items():
        bill = arms[Arm(RECORDED, arm.cached)].bill
        figures.worst_bill = figures.bill / bill if bill else 1
    by_role: Counter[str] = Counter()
    for role, tokens in player.own_tokens():
        by_role[role] += tokens
    hints = replay_hints(read_entries(run.messages), max_tool_calls=settings.max_tool_calls)
    firings = [
        Firing(call + 1, hint.rule, hint.text.removeprefix(AUTOMATED).lstrip())
        for call, hint in hints
    ]
    detail = Detail(run, traces) if keep_detail else None
    return RunReport(run.name, len(cached.tokens), arms, by_role, firings, detail)


def _figures(trace: Trace, quotes: list[Quote], tools: dict[str, str]) -> Figures:
    figures = Figures(
        sum(trace.tokens),
        sum(trace.bills),
        max(trace.tokens),
        len(trace.edits),
        trace.thinking_resets,
        Counter(quote.kind for quote in quotes),
        Counter(quote.kind for quote in quotes if was_shown(quote, trace)),
    )
    for call_id, versions in trace.results.items():
        until = len(trace.tokens)
        for call, block in reversed(versions):
            figures.by_tool[tools[call_id]] += block.tokens * (until - call)
            until = call
    return figures


class Totals:
    """Takes the same memory for any number of runs."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.runs = self.calls = 0
        self.arms = {arm: Figures() for arm in settings.arms()}
        self.by_role: Counter[str] = Counter()
        self.firings: Counter[str] = Counter()  # by rule
        self.first_firings: dict[str, dict[str, list[int]]] = {}  # by rule and run, the calls

    def add(self, report: RunReport) -> None:
        self.runs += 1
        self.calls += report.calls
        self.by_role.update(report.by_role)
        for arm, figures in report.arms.items():
            self.arms[arm].add(figures)
        for firing in report.firings:
            self.firings[firing.rule] += 1
            places = self.first_firings.setdefault(firing.rule, {})
            if report.name in places or len(places) < PLACES_KEPT:
                places.setdefault(report.name, []).append(firing.call)
