"""The geometry of a run's charts. The template draws it."""

from collections.abc import Sequence
from itertools import accumulate
from math import floor, log10
from typing import NamedTuple

from tokenthrift.replay.player import Trace
from tokenthrift.replay.settings import Arm

LEFT, RIGHT, TOP, BOTTOM = 44, 352, 12, 160
Point = tuple[float, float]


class Line(NamedTuple):
    strategy: str
    points: list[Point]
    edits: list[tuple[int, Point]]  # with the number of the call


class Chart(NamedTuple):
    title: str
    lines: list[Line]
    x_ticks: list[tuple[int, float]]
    y_ticks: list[tuple[int, float]]
    frame: tuple[int, int, int, int] = (LEFT, RIGHT, TOP, BOTTOM)


def charts(traces: dict[Arm, Trace], cached: bool) -> list[Chart]:
    chosen = {arm.strategy: trace for arm, trace in traces.items() if arm.cached == cached}
    bills = [trace.bills for trace in chosen.values()]
    return [
        _chart("Context size, tokens", chosen, [trace.tokens for trace in chosen.values()]),
        _chart("Cost of each call", chosen, bills),
        _chart("Cost so far", chosen, [list(accumulate(bill)) for bill in bills]),
    ]


def _chart(title: str, traces: dict[str, Trace], series: Sequence[Sequence[float]]) -> Chart:
    calls, highest = len(series[0]), max(map(max, series))
    y_step = _round_step(highest / 5)
    top = int(highest // y_step + 1) * y_step

    def x(call: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * call / max(calls - 1, 1), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / top, 1)

    lines = []
    for (strategy, trace), values in zip(traces.items(), series, strict=True):
        points = [(x(call), y(value)) for call, value in enumerate(values)]
        lines.append(Line(strategy, points, [(call + 1, points[call]) for call in trace.edits]))
    x_step = _round_step(calls / 7)
    x_ticks = [(call, x(call - 1)) for call in sorted({1, *range(x_step, calls + 1, x_step)})]
    return Chart(title, lines, x_ticks, [(value, y(value)) for value in range(0, top + 1, y_step)])


def _round_step(least: float) -> int:
    power: int = 10 ** floor(log10(max(least, 1)))
    return next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least)
