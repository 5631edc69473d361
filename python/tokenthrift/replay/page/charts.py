"""The geometry of a run's charts. The template draws it."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from math import floor, log10
from typing import NamedTuple

from tokenthrift.replay.figures import Detail
from tokenthrift.replay.player import Trace
from tokenthrift.replay.summary import compact

LEFT, RIGHT, TOP, BOTTOM = 48, 352, 12, 160
_LEAST_STEP = 1e-4
Point = tuple[float, float]


class Line(NamedTuple):
    strategy: str
    points: list[Point]
    edits: list[tuple[int, Point]]  # with the number of the call
    folds: list[tuple[int, Point]]


class Pause(NamedTuple):
    call: int  # from 1: the one that follows it
    length: str


class Chart(NamedTuple):
    title: str
    lines: list[Line]
    x_ticks: list[tuple[int, float]]
    y_ticks: list[tuple[str, float]]
    frame: tuple[int, int, int, int] = (LEFT, RIGHT, TOP, BOTTOM)


def charts(detail: Detail, cached: bool) -> list[Chart]:
    chosen = {arm.strategy: trace for arm, trace in detail.traces.items() if arm.cached == cached}
    tokens = [trace.tokens for trace in chosen.values()]
    dollars = [trace.dollars for trace in chosen.values()]
    return [
        _chart("Context size, tokens", chosen, tokens, compact),
        _chart("Cost of each call", chosen, dollars, _price),
        _chart("Cost so far", chosen, [list(accumulate(each)) for each in dollars], _price),
    ]


def pauses(detail: Detail) -> list[Pause]:
    calls, first_sent = detail.layout.calls, detail.layout.first_sent
    return [
        Pause(first_sent[call.end], _duration(call.at - last.at))
        for last, call in pairwise(calls)
        if call.follows_pause and call.is_billed
    ]


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} hours"


def _price(dollars: float) -> str:
    return (
        f"${dollars:,.2f}" if round(dollars, 2) == dollars != round(dollars) else f"${dollars:,g}"
    )


def _chart(
    title: str,
    traces: dict[str, Trace],
    series: Sequence[Sequence[float]],
    label: Callable[[float], str],
) -> Chart:
    calls, highest = len(series[0]), max(map(max, series))
    y_step = _round_step(max(highest / 5, _LEAST_STEP))
    heights = [round(step * y_step, 4) for step in range(int(highest // y_step) + 2)]

    def x(call: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * call / max(calls - 1, 1), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / heights[-1], 1)

    lines = []
    for (strategy, trace), values in zip(traces.items(), series, strict=True):
        points = [(x(call), y(value)) for call, value in enumerate(values)]
        edits = [(call + 1, points[call]) for call in trace.edits]
        folds = [(fold.call + 1, points[fold.call]) for fold in trace.folds if fold.call < calls]
        lines.append(Line(strategy, points, edits, folds))
    x_step = int(_round_step(max(calls / 7, 1)))
    x_ticks = [(call, x(call - 1)) for call in sorted({1, *range(x_step, calls + 1, x_step)})]
    return Chart(title, lines, x_ticks, [(label(value), y(value)) for value in heights])


def _round_step(least: float) -> float:
    power: float = 10 ** floor(log10(least))
    return next(power * digit for digit in (1, 2, 5, 10, 20) if power * digit >= least)
