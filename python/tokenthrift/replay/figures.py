"""The figures of one run, and their sums over many."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from tokenthrift.core.options import AUTOMATED
from tokenthrift.core.prompt import REPLY, RESULT
from tokenthrift.monitors import replay_hints
from tokenthrift.replay.basis import Basis, basis_of
from tokenthrift.replay.calls import ran_without_cache
from tokenthrift.replay.layout import Layout, lay_out
from tokenthrift.replay.logs.draft import Agent
from tokenthrift.replay.logs.run import Run
from tokenthrift.replay.player import Trace, original, play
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
    dollars: float = 0
    peak: int = 0
    edits: int = 0
    folds: int = 0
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

    layout: Layout
    traces: dict[Arm, Trace]


class RunReport(NamedTuple):
    name: str
    agent: Agent
    calls: int
    had_cache: bool  # unless its usage shows that it had none
    arms: dict[Arm, Figures]
    by_role: Counter[str]  # the tokens outside results, over all calls
    basis: Basis
    firings: list[Firing]
    detail: Detail | None

    def cost(self) -> dict[str, float]:
        """In dollars, by strategy, with a cache or without as the run was."""
        arms = self.arms.items()
        return {arm.strategy: one.dollars for arm, one in arms if arm.cached == self.had_cache}


def measure(run: Run, settings: Settings, keep_detail: bool = False) -> RunReport:
    layout = lay_out(run, settings)
    quotes, spans = find_quotes(layout), _result_spans(layout)
    firings = _firings(layout, settings.max_tool_calls) if settings.max_tool_calls else []
    only_cached = settings.is_brief and any(call.follows_log for call in layout.calls)
    played = [arm for arm in settings.arms() if arm.cached or not only_cached]
    traces = {arm: play(layout, arm, settings) for arm in played}
    by_tool = _tokens_by_tool(layout, spans)
    arms = {arm: _figures(trace, quotes) for arm, trace in traces.items()}
    for arm, figures in arms.items():
        bill = arms[Arm(RECORDED, arm.cached)].bill
        figures.worst_bill = figures.bill / bill if bill else 1
        figures.by_tool.update(by_tool)
        figures.by_tool.subtract(_saved_by_tool(layout, spans, traces[arm]))
    recorded = arms[Arm(RECORDED, True)]
    return RunReport(
        name=run.name,
        agent=run.agent,
        calls=layout.first_sent[-1],
        had_cache=not ran_without_cache(run),
        arms=arms,
        by_role=_tokens_by_role(layout, recorded.tokens - by_tool.total()),
        basis=basis_of(run, layout),
        firings=firings,
        detail=Detail(layout, traces) if keep_detail else None,
    )


def _figures(trace: Trace, quotes: list[Quote]) -> Figures:
    return Figures(
        tokens=sum(trace.tokens),
        bill=sum(trace.bills),
        dollars=sum(trace.dollars),
        peak=max(trace.tokens),
        edits=len(trace.edits),
        folds=len(trace.folds),
        thinking_resets=trace.thinking_resets,
        quoted=Counter(quote.kind for quote in quotes),
        shown=Counter(quote.kind for quote in quotes if was_shown(quote, trace)),
    )


def _result_spans(layout: Layout) -> dict[int, range]:
    """For each result, the calls that send it."""
    requests = zip(layout.calls, layout.sizes.requests, strict=True)
    cleared = [request.results_from for call, request in requests if call.is_billed]
    return {
        index: range(layout.first_sent[index], bisect_right(cleared, index))
        for index, part in enumerate(layout.parts)
        if part.role == RESULT
    }


def _tokens_by_tool(layout: Layout, spans: dict[int, range]) -> Counter[str]:
    tokens: Counter[str] = Counter()
    for index, span in spans.items():
        tokens[layout.parts[index].calls[0].name] += round(
            original(layout, index).tokens * len(span)
        )
    return tokens


def _saved_by_tool(layout: Layout, spans: dict[int, range], trace: Trace) -> Counter[str]:
    saved: Counter[str] = Counter()
    for index, versions in trace.versions.items():
        whole, until, tokens = original(layout, index).tokens, spans[index].stop, 0.0
        for version in reversed(versions):
            tokens += (whole - version.tokens) * max(until - version.call, 0)
            until = min(until, version.call)
        saved[layout.parts[index].calls[0].name] += round(tokens)
    return saved


def _tokens_by_role(layout: Layout, outside_results: int) -> Counter[str]:
    calls = layout.first_sent[-1]
    tokens = Counter(system=round(layout.sizes.preamble * calls))
    for index, part in enumerate(layout.parts):
        if part.role != RESULT:
            first, _, size = original(layout, index)
            tokens["assistant" if part.role == REPLY else "user"] += round(size * (calls - first))
    tokens["other"] = outside_results - tokens.total()
    return +tokens


def _firings(layout: Layout, max_tool_calls: int) -> list[Firing]:
    return [
        Firing(layout.first_sent[call.end], hint.rule, hint.text.removeprefix(AUTOMATED).lstrip())
        for number, hint in replay_hints(layout.entries, max_tool_calls=max_tool_calls)
        if (call := layout.calls[number]).is_billed
    ]


class Totals:
    """Takes the same memory for any number of runs."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.runs = self.calls = self.runs_without_cache = 0
        self.arms = {arm: Figures() for arm in settings.arms()}
        self.cost = dict.fromkeys((RECORDED, *settings.strategies), 0.0)
        self.agents: Counter[Agent] = Counter()  # in calls
        self.by_role: Counter[str] = Counter()
        self.basis = Basis()
        self.firings: Counter[str] = Counter()  # by rule
        self.first_firings: dict[str, dict[str, list[int]]] = {}  # by rule and run, the calls

    def add(self, report: RunReport) -> None:
        self.runs += 1
        self.calls += report.calls
        self.runs_without_cache += not report.had_cache
        self.agents[report.agent] += report.calls
        self.by_role.update(report.by_role)
        self.basis.add(report.basis)
        for strategy, dollars in report.cost().items():
            self.cost[strategy] += dollars
        for arm, figures in report.arms.items():
            self.arms[arm].add(figures)
        for firing in report.firings:
            self.firings[firing.rule] += 1
            places = self.first_firings.setdefault(firing.rule, {})
            if report.name in places or len(places) < PLACES_KEPT:
                places.setdefault(report.name, []).append(firing.call)
