"""The report as JSON. docs/command.md describes it."""

import json
from typing import Any, TextIO

from tokenthrift.replay import answer
from tokenthrift.replay.basis import Basis
from tokenthrift.replay.figures import Figures, RunReport, Totals
from tokenthrift.replay.logs.files import Problem
from tokenthrift.replay.settings import RECORDED, Arm
from tokenthrift.replay.summary import change

VERSION = 1


class JsonWriter:
    """Writes each run as it comes, so that memory does not grow with their number."""

    def __init__(self, file: TextIO) -> None:
        self.problems: list[Problem] = []
        self._file = file
        self._before_run = f'{{"version": {VERSION}, "runs": [\n'

    def add(self, report: RunReport) -> None:
        hints = [firing._asdict() for firing in report.firings]
        run = {"name": report.name, "calls": report.calls, **_arms(report.arms), "hints": hints}
        run |= {"cost": _cost(report.cost()), **_basis(report.basis)}
        self._file.write(self._before_run + json.dumps(run))
        self._before_run = ",\n"

    def close(self, totals: Totals) -> None:
        total: dict[str, Any] = {"runs": totals.runs, "calls": totals.calls, **_arms(totals.arms)}
        total |= {"tokens_by_role": totals.by_role, "hints": totals.firings}
        total |= {"cost": _cost(totals.cost), **_basis(totals.basis)}
        rest = {
            "model": totals.basis.models.most_common(1)[0][0],
            "total": total,
            "best": answer.best_strategy(totals),
            "commands": [way.line for way in answer.ways(totals)],
            "notes": list(answer.notes(totals)),
            "problems": [problem._asdict() for problem in self.problems],
        }
        self._file.write(f"\n],{json.dumps(rest, indent=2).removeprefix('{')}\n")


def _cost(cost: dict[str, float]) -> dict[str, dict[str, float]]:
    return {strategy: _dollars(dollars, cost[RECORDED]) for strategy, dollars in cost.items()}


def _dollars(dollars: float, recorded: float) -> dict[str, float]:
    return {
        "dollars": round(dollars, 6),
        "dollars_saved": round(recorded - dollars, 6) or 0.0,
        "dollars_saved_percent": _percent(-change(dollars, recorded)),
    }


def _basis(basis: Basis) -> dict[str, Any]:
    counted = basis.with_usage
    return {
        "models": dict(basis.models.most_common()),
        "calls_with_usage": counted,
        "pauses": basis.after_pause,
        "preamble_tokens": round(basis.preamble_tokens / counted) if counted else None,
        "token_ratio": round(basis.token_ratios / counted, 3) if counted else None,
    }


def _arms(arms: dict[Arm, Figures]) -> dict[str, dict[str, Any]]:
    data: dict[str, dict[str, Any]] = {}
    for arm, figures in arms.items():
        recorded = arms[Arm(RECORDED, arm.cached)]
        data.setdefault(arm.setting, {})[arm.strategy] = _figures(figures, recorded)
    return data


def _figures(figures: Figures, recorded: Figures) -> dict[str, Any]:
    data: dict[str, Any] = {**_dollars(figures.dollars, recorded.dollars)}
    for name in ("tokens", "bill", "peak"):
        value = getattr(figures, name)
        data[name] = round(value)
        data[f"{name}_saved_percent"] = _percent(-change(value, getattr(recorded, name)))
    for kind in ("names", "lines"):
        quoted = data[f"{kind}_used"] = figures.quoted[kind]
        data[f"{kind}_shown_percent"] = _percent(figures.shown[kind] / quoted) if quoted else None
    return data | {
        "worst_run_bill_percent": _percent(figures.worst_bill),
        "pays": answer.pays(figures.bill, recorded.bill),
        "edits": figures.edits,
        "folds": figures.folds,
        "thinking_resets": figures.thinking_resets,
        "tokens_by_tool": dict(figures.by_tool.most_common()),
    }


def _percent(share: float) -> float:
    return round(100 * share, 2) or 0.0
